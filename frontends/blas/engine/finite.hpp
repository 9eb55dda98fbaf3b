// Looks for infinities and NaNs in a matrix before Cholesky overwrites it.
#pragma once

#include "call.hpp"

namespace hetero::blas {

// True too if the call is not potrf, potri or posv. The arguments must have been checked.
bool has_finite_cholesky_input(const Call& call, int most_threads);

}  // namespace hetero::blas
