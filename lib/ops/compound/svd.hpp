// The singular value decomposition, and least squares by it. Both keep A, unless a result is its own memory.
#pragma once

#include "ops/compound/stages.hpp"

namespace hetero::detail::compounds {

// A = U * diag(values) * adjoint(V). Each of U and V is thin, full or empty.
Compound svd(const Block& a, const Block& values, const Block& u, const Block& v, Deflation deflation);

// As gelsd. Its info is the rank, or -1 if A is not finite.
Compound least_squares(const Block& a, const Block& b, const Block& values, double cutoff);

}  // namespace hetero::detail::compounds
