// The two ways in which C is written other than by a CPU kernel.
#pragma once

#include "core/problem.hpp"

namespace hetero::detail {

// C = beta * C. With beta == 0, C is not read.
void scale(const Problem& problem);

// C = alpha * product + beta * C, where `product` is m x n and column-major. With beta == 0, C is not read.
// A device has no flags, so any result that is not finite raises this thread's invalid flag, for flags_due().
void merge(const Problem& problem, const std::byte* product, Index ld);

// Writes `count` numbers of sum_type(type) as `type`.
inline void store_as(Type type, const std::byte* sums, Index count, std::byte* to) {
  merge({.type = sum_type(type), .m = count, .n = 1, .c = to, .ldc = count, .narrow_c = narrow_of(type)},
        sums, count);
}

}  // namespace hetero::detail
