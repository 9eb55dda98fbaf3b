// Threads for the fronts' own copies and scans. They are not oneTBB's, and are gone when a loop returns, so
// nothing of them is left to disturb a call, or to be missed by a forked child.
#pragma once

#include <algorithm>
#include <cstdint>
#include <system_error>
#include <thread>
#include <vector>

#include "platform/thread.hpp"

namespace hetero::detail {

// Calls body(begin, end) on disjoint ranges that cover [0, count), where an index stands for so many bytes.
// Small loops stay on the calling thread. `body` must not throw.
template <class Body>
void in_parallel(std::int64_t count, std::int64_t bytes_each, int most_threads, const Body& body) {
  // Starting a thread takes a small part of the time that it needs for so much.
  constexpr std::int64_t bytes_per_thread = 2 << 20;
  std::int64_t parts = std::min<std::int64_t>({most_threads, count, count * bytes_each / bytes_per_thread});
  parts = parts > 1 ? std::min<std::int64_t>(parts, 1 + affordable_threads()) : 1;
  std::vector<std::jthread> threads;
  for (std::int64_t part = 1; part < parts; ++part) {
    const auto work = [&, part] { body(count * part / parts, count * (part + 1) / parts); };
    try {
      threads.emplace_back(work);
    } catch (const std::system_error&) {
      work();
    }
  }
  body(0, count / parts);
}

}  // namespace hetero::detail
