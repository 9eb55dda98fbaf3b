#include "base/parallel.hpp"

#include <algorithm>
#include <thread>

#include "base/interrupt.hpp"
#include "platform/parallel.hpp"

namespace hetero::cli {

void parallel_ranges(std::int64_t count, std::int64_t elements_each,
                     const std::function<void(std::int64_t, std::int64_t)>& body) {
  constexpr unsigned threads_to_saturate_memory = 32;
  static const auto cores =
      int(std::clamp(std::thread::hardware_concurrency(), 1U, threads_to_saturate_memory));
  throw_if_interrupted();
  detail::in_parallel(count, elements_each * std::int64_t{sizeof(double)}, cores, body);
}

}  // namespace hetero::cli
