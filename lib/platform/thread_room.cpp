#include <algorithm>
#include <future>
#include <system_error>
#include <thread>
#include <vector>

#include "platform/memory.hpp"
#include "platform/thread.hpp"

namespace hetero::detail {

bool has_room_for_threads(int count) {
  std::vector<std::jthread> threads;
  std::promise<void> counted;
  try {
    for (const auto end = counted.get_future().share(); std::ssize(threads) < count;)
      threads.emplace_back([end] { end.wait(); });
  } catch (const std::system_error&) {
    // The count tells.
  }
  counted.set_value();
  return std::ssize(threads) == count;
}

int affordable_threads() {
  constexpr double bytes_each = 80 << 20;  // a stack, and the 64 MiB that malloc reserves for a thread
  constexpr double plenty = 1 << 20;
  return int(std::min(spare_address_space() / bytes_each, plenty));
}

}  // namespace hetero::detail
