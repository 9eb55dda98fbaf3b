// Cholesky's factorisation, and what is done with its factor. Each takes a lower triangle, and those that
// write it take one that is not conjugated.
#pragma once

#include "ops/dense/backend.hpp"

namespace hetero::detail {

void cholesky(Backend& backend, const Block& lower);
void cholesky_solve(Backend& backend, const Block& l, const Block& b);
// Rounding may leave imaginary parts on the inverse's diagonal.
void cholesky_invert(Backend& backend, const Block& l);

}  // namespace hetero::detail
