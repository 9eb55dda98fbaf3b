#pragma once

#include "ops/dense/row_swaps.hpp"
#include "ops/dense/sequence.hpp"

namespace hetero::detail {

// Factors in place, with partial pivoting, and returns LAPACK's info.
Index lu(Sequence& steps, const Block& matrix, Pivots pivots);

// Solves A * X = B from the left, or X * A = B from the right.
void lu_solve(Sequence& steps, Side side, const Block& factors, Pivots pivots, const Block& b);

}  // namespace hetero::detail
