// The two ways in which C is written other than by a CPU kernel.
#pragma once

#include "core/problem.hpp"

namespace hetero::detail {

// C = beta * C. With beta == 0, C is not read.
void scale(const Problem& problem);

// C = alpha * product + beta * C, where `product` is m x n and column-major. With beta == 0, C is not read.
void merge(const Problem& problem, const std::byte* product, Index ld);

}  // namespace hetero::detail
