// syrk, herk, syr2k and her2k. X' is the adjoint if C is Hermitian, and otherwise the transpose.
#pragma once

#include "ops/dense/sequence.hpp"

namespace hetero::detail {

// C = alpha * A * A' + beta * C.
void rank_k_update(Sequence& steps, Scalar alpha, const Block& a, Scalar beta, const Block& c);

// C = alpha * A * B' + (alpha * A * B')' + beta * C.
void rank_2k_update(Sequence& steps, Scalar alpha, const Block& a, const Block& b, Scalar beta,
                    const Block& c);

}  // namespace hetero::detail
