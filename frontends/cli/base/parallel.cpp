#include "base/parallel.hpp"

#include <algorithm>
#include <thread>
#include <vector>

#include "base/interrupt.hpp"

namespace hetero::cli {

void parallel_ranges(std::int64_t count, std::int64_t elements_each,
                     const std::function<void(std::int64_t, std::int64_t)>& body) {
  constexpr std::int64_t elements_worth_a_thread = 1 << 18;
  constexpr unsigned threads_to_saturate_memory = 32;
  static const std::int64_t cores =
      std::clamp(std::thread::hardware_concurrency(), 1U, threads_to_saturate_memory);
  throw_if_interrupted();
  const std::int64_t parts =
      std::max<std::int64_t>(1, std::min({cores, count, count * elements_each / elements_worth_a_thread}));
  std::vector<std::jthread> threads;
  for (std::int64_t part = 1; part < parts; ++part) {
    threads.emplace_back([&, part] { body(count * part / parts, count * (part + 1) / parts); });
  }
  body(0, count / parts);
}

}  // namespace hetero::cli
