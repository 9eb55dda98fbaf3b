// trsm and trmm, from the left.
#pragma once

#include "ops/dense/sequence.hpp"

namespace hetero::detail {

// B = inverse(T) * B. If T and B are both lower triangles, B's zeros must be there, and are passed over.
void solve_triangular(Sequence& steps, const Block& t, const Block& b);

// B = T * B.
void multiply_triangular(Sequence& steps, const Block& t, const Block& b);

}  // namespace hetero::detail
