// trsm and trmm from the left.
#pragma once

#include "ops/dense/backend.hpp"

namespace hetero::detail {

inline void apply_triangle(Backend& backend, const TriangleProblem& problem) {
  if (problem.t.empty() || problem.b.empty()) return;
  problem.in_blocks(
      backend.blocking(problem), [&](const TriangleProblem& block) { backend.substitute(block); },
      [&](const Product& product) { backend.multiply(product); });
}

// B = inverse(T) * B.
inline void solve_triangular(Backend& backend, const Block& t, const Block& b) {
  apply_triangle(backend, {TriangleProblem::solves, t, b});
}

}  // namespace hetero::detail
