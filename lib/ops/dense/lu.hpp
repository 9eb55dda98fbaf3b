// LU with partial pivoting, and what is done with its factors.
#pragma once

#include "ops/dense/backend.hpp"

namespace hetero::detail {

// The two parts of m x n factors.
Block lower_factor(const Block& factors);
Block upper_factor(const Block& factors);

// The first column with a zero on the diagonal, counted from 1; or 0. The factors are in the host's memory.
Index first_zero_pivot(const Block& factors);

void lu(Backend& backend, const Block& matrix);

// These overwrite B with the X of A * X = B, and of transpose(A) * X = B.
void lu_solve(Backend& backend, const Block& factors, const Block& b);
void lu_solve_transposed(Backend& backend, const Block& factors, const Block& b);

// These two leave a singular matrix factored, and do no more.
void solve(Backend& backend, const Block& matrix, const Block& b);
void invert(Backend& backend, const Block& matrix);

void invert_factors(Backend& backend, const Block& factors);

}  // namespace hetero::detail
