#include "ops/dense/rank_update.hpp"

namespace hetero::detail {
namespace {

Block mirrored(const Block& a, const Block& c) { return c.hermitian ? a.adjoint() : a.transposed(); }

// As BLAS does, unless there was nothing to do.
void finish_diagonal(Scalar alpha, Index depth, Scalar beta, const Block& c) {
  if (!c.hermitian || ((alpha == 0.0 || depth == 0) && beta == 1.0)) return;
  for (Index i = 0; i < c.rows; ++i) make_real(c, i, i);
}

}  // namespace

void rank_k_update(Sequence& steps, Scalar alpha, const Block& a, Scalar beta, const Block& c) {
  const Block kept = steps.keep(a);
  steps.multiply(alpha, kept, mirrored(kept, c), beta, c);
  finish_diagonal(alpha, a.cols, beta, c);
}

void rank_2k_update(Sequence& steps, Scalar alpha, const Block& a, const Block& b, Scalar beta,
                    const Block& c) {
  const Block kept_a = steps.keep(a);
  const Block kept_b = steps.keep(b);
  steps.multiply(alpha, kept_a, mirrored(kept_b, c), beta, c);
  steps.multiply(c.hermitian ? std::conj(alpha) : alpha, kept_b, mirrored(kept_a, c), 1, c);
  finish_diagonal(alpha, a.cols, beta, c);
}

}  // namespace hetero::detail
