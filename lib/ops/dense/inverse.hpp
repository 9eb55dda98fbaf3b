#pragma once

#include "ops/dense/row_swaps.hpp"
#include "ops/dense/sequence.hpp"

namespace hetero::detail {

// Both return LAPACK's info, and leave the LU factors in place unless that is 0.
Index invert(Sequence& steps, const Block& matrix);
Index invert_factors(Sequence& steps, const Block& factors, Pivots pivots);

}  // namespace hetero::detail
