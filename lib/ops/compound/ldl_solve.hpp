// Solves with the factors that ldl() makes.
#pragma once

#include "ops/compound/stages.hpp"

namespace hetero::detail::compounds {

Compound ldl_solve(const Block& triangle, bool hermitian, Pivots pivots, const Block& b);

}  // namespace hetero::detail::compounds
