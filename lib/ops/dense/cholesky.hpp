#pragma once

#include "ops/dense/sequence.hpp"

namespace hetero::detail {

// Factors a triangle in place, and returns LAPACK's info.
Index cholesky(Sequence& steps, const Block& triangle);

void cholesky_solve(Sequence& steps, const Block& factor, const Block& b);

}  // namespace hetero::detail
