// Threads for the work around a multiply.
#pragma once

#include <cstdint>
#include <functional>

namespace hetero::cli {

// Calls body(begin, end) on disjoint ranges that cover [0, count). `elements_each` says how many matrix
// elements one index stands for; small loops stay on the calling thread. `body` must not throw.
void parallel_ranges(std::int64_t count, std::int64_t elements_each,
                     const std::function<void(std::int64_t, std::int64_t)>& body);

}  // namespace hetero::cli
