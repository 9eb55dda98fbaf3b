// syrk and herk on top of gemm. The triangle is halved again and again: each square off the diagonal is
// one gemm, and a small triangle is multiplied out in full beside C, since its other half is not ours.
#pragma once

#include <algorithm>
#include <vector>

#include "engine/multiplier.hpp"

namespace hetero::blas {

// C = alpha * A * A' + beta * C, on or below the diagonal; A' is the adjoint if `hermitian`.
template <class T>
class LowerRankUpdate {
 public:
  LowerRankUpdate(Multiplier& multiplier, T alpha, T beta, bool hermitian)
      : multiplier_(multiplier), alpha_(alpha), beta_(beta), hermitian_(hermitian) {}

  void operator()(MatrixView<const T> a, MatrixView<T> c) {
    if ((alpha_ == T{0} || a.cols() == 0) && beta_ == T{1}) return;
    // Triangles of an eighth waste an eighth of the flops, and keep the gemms large.
    const std::int64_t small = std::clamp<std::int64_t>((c.rows() + 7) / 8, 32, 1024);
    square_.resize(small * small);
    update(a, c, small);
  }

 private:
  [[nodiscard]] MatrixView<const T> mirrored(MatrixView<const T> a) const {
    return hermitian_ ? a.adjoint() : a.transposed();
  }

  void update(MatrixView<const T> a, MatrixView<T> c, std::int64_t small) {
    if (c.rows() <= small) return update_small(a, c);
    const std::int64_t top = c.rows() / 2;
    const std::int64_t rest = c.rows() - top;
    update(rows_of(a, 0, top), c.block(0, 0, top, top), small);
    multiplier_.gemm(alpha_, rows_of(a, top, rest), mirrored(rows_of(a, 0, top)), beta_,
                     c.block(top, 0, rest, top));
    update(rows_of(a, top, rest), c.block(top, top, rest, rest), small);
  }

  void update_small(MatrixView<const T> a, MatrixView<T> c) {
    const std::int64_t n = c.rows();
    const MatrixView<T> product(square_.data(), n, n, n, c.layout());
    multiplier_.gemm(alpha_, a, mirrored(a), T{0}, product);
    if (beta_ != T{0}) multiplier_.commit();
    const bool by_columns = c.layout() == Layout::col_major;
    for (std::int64_t line = 0; line < n; ++line) {
      T* to = c.data() + line * c.ld();
      const T* from = product.data() + line * n;
      if (hermitian_) to[line] = std::real(to[line]);  // the imaginary part need not have been set
      for (std::int64_t i = by_columns ? line : 0; i < (by_columns ? n : line + 1); ++i) {
        to[i] = beta_ == T{0} ? from[i] : from[i] + (beta_ == T{1} ? to[i] : beta_ * to[i]);
      }
      if (hermitian_) to[line] = std::real(to[line]);
    }
  }

  Multiplier& multiplier_;
  T alpha_;
  T beta_;
  bool hermitian_;
  std::vector<T> square_;
};

}  // namespace hetero::blas
