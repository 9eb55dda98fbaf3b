// Eigenvalues and eigenvectors of a Hermitian matrix, given by either triangle. They keep it, unless the
// vectors are its own memory. Empty vectors are skipped.
#pragma once

#include <hetero/hetero.hpp>

#include "ops/compound/stages.hpp"

namespace hetero::detail::compounds {

// It leaves in `subset` the ranks that it found. The values and the vectors begin with the first of those.
Compound eigh(const Block& a, const Block& values, const Block& vectors, Subset& subset, Deflation deflation);

// B, a triangle too, becomes its Cholesky factor.
Compound generalised_eigh(Pencil pencil, const Block& a, const Block& b, const Block& values,
                          const Block& vectors, Deflation deflation);

}  // namespace hetero::detail::compounds
