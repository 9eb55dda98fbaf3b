// What a factorisation or a solve is made of. Each is written once, in these operations. One backend does
// them in the host's memory, and another records them for a device.
#pragma once

#include <span>

#include "ops/dense/triangle_problem.hpp"

namespace hetero::detail {

// In LAPACK's format. For LU, row i was swapped with row pivots[i] - 1, for i = 0, 1 and so on.
using Pivots = std::span<std::int64_t>;

enum class Direction { forwards, backwards };

enum class Panel { lu, cholesky, qr, ldl, reduction };

inline double lu_flops(const Block& matrix) {
  const auto k = double(std::min(matrix.rows, matrix.cols));
  return flops_per_point(matrix.type) * (double(matrix.rows) * double(matrix.cols) * k / 2 - k * k * k / 6);
}

// What is left of a Cholesky panel once its diagonal block is factored. X * adjoint(L) = A is
// conjugate(L) * transpose(X) = transpose(A).
inline TriangleProblem below_cholesky_block(const Block& lower, Range cols) {
  return {TriangleProblem::solves, lower.part(cols, cols).conjugate(),
          lower.only({}).part({cols.end, lower.rows}, cols).transposed()};
}

// Some columns of an LDL' factorisation. What they leave of the trailing matrix is A - V * transpose(W).
struct LdlPanel {
  Block a;  // the lower triangle from the first of them on
  Index width;
  // These have A's rows, and one column more than `width`, for a 2 x 2 pivot that reaches into the next
  // panel.
  Block v;
  Block w;
  Block candidates;  // two columns of scratch
  bool hermitian;
  bool reversed;  // A is an upper triangle read backwards, and the pivots and the info are that one's
};

// Some columns of a reduction to tridiagonal form, if A is a lower triangle, or else to bidiagonal form. What
// they leave of the trailing matrix is A - left * adjoint(right). For each reflector, one of those two has a
// column with its vector, and the other has the same column with what A makes of that vector.
struct ReductionPanel {
  static constexpr Index widest = 32;

  Block a;    // from the first of them on
  Block tau;  // a row for each; for a bidiagonal form, a second column has the rows' reflectors
  Block left;
  Block right;

  [[nodiscard]] Index width() const { return tau.rows; }
  // The last row has nothing to reflect.
  [[nodiscard]] Index reflectors() const {
    return a.triangle ? width() : 2 * width() - (width() == a.cols ? 1 : 0);
  }
  // Each reflector reads all of it.
  [[nodiscard]] double entries_read() const {
    return double(a.rows) * double(a.cols) * double(reflectors()) / (a.triangle ? 2 : 1);
  }
  [[nodiscard]] double flops() const {
    return flops_per_point(a.type) * entries_read() * (a.triangle ? 2 : 1);
  }
};

// A backend holds the routine's pivots, and its `info`: the first column whose pivot was bad.
class Backend {
 public:
  virtual ~Backend() = default;

  // How many of this matrix's columns it factors at once, from `col` on.
  [[nodiscard]] virtual Index panel_width(Panel kind, const Block& matrix, Index col) const = 0;
  // How many of so many reflectors it applies at once.
  [[nodiscard]] virtual Index reflectors_per_block(Index count) const = 0;
  // Whether a product can get on while it factors a panel.
  [[nodiscard]] virtual bool looks_ahead() const = 0;
  // Into diagonal blocks that substitute() takes.
  [[nodiscard]] virtual Blocking blocking(const TriangleProblem& problem) const = 0;

  // A general matrix of this one's size, which lasts as long as the algorithm. Ask before the first write.
  virtual Block temporary(const Block& like) = 0;

  // Its alpha is 1 or -1, and its beta 0 or 1.
  virtual void multiply(const Product& product) = 0;
  virtual void substitute(const TriangleProblem& problem) = 0;
  // Applies the pivots of these rows.
  virtual void swap_rows(const Block& block, Range rows, Direction direction) = 0;
  virtual void scale(Scalar factor, const Block& block) = 0;
  // Fills the triangle of `to`. Backwards, its first row and column are the last ones of `from`.
  virtual void copy(const Block& from, const Block& to, Direction direction) = 0;
  // Zeros, but for the diagonal that begins in this row.
  virtual void set_identity(const Block& block, Index first_row) = 0;
  void set_zero(const Block& block) { set_identity(block, block.rows); }
  // `factors` has reflectors as geqrf leaves them, in the part of it below some diagonal. They become whole
  // columns of `v`, and the diagonal of the square `s` becomes 1 / tau. Where tau is 0, those get 0 and 1.
  virtual void unpack_reflectors(const Block& factors, const Block& tau, const Block& v, const Block& s) = 0;

  // These factor the matrix's `cols` from the diagonal down. They also do `beside`, which is independent of
  // that.
  virtual void factor_lu_panel(const Block& matrix, Range cols, const Product& beside) = 0;
  virtual void factor_cholesky_panel(const Block& lower, Range cols, const Product& beside) = 0;
  virtual void factor_qr_panel(const Block& panel, const Block& tau, const Product& beside) = 0;
  virtual void factor_ldl_panel(const LdlPanel& panel) = 0;
  virtual void reduce_panel(const ReductionPanel& panel) = 0;

  // If a pivot so far was bad, nothing more may be written. True if the caller has to see to that; a backend
  // that does not know yet sees to it itself.
  [[nodiscard]] virtual bool stop_if_pivot_was_bad() = 0;
};

}  // namespace hetero::detail
