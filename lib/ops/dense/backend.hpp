// What a factorisation or a solve is made of. Each is written once, in these operations. One backend does
// them in the host's memory, and another records them for a device.
#pragma once

#include <span>

#include "ops/dense/triangle_problem.hpp"

namespace hetero::detail {

// In LAPACK's format: row i was swapped with row pivots[i] - 1, for i = 0, 1 and so on.
using Pivots = std::span<std::int64_t>;

enum class Direction { forwards, backwards };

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

// A backend holds the routine's pivots, and its `info`: the first column whose pivot was bad.
class Backend {
 public:
  virtual ~Backend() = default;

  // How many of this matrix's columns it factors at once, from `col` on.
  [[nodiscard]] virtual Index lu_panel_width(const Block& matrix, Index col) const = 0;
  [[nodiscard]] virtual Index cholesky_panel_width() const = 0;
  // Whether a product can get on while it factors a panel.
  [[nodiscard]] virtual bool looks_ahead() const = 0;
  // Into diagonal blocks that substitute() takes.
  [[nodiscard]] virtual Blocking blocking(const TriangleProblem& problem) const = 0;

  // A general square matrix of this one's size, which lasts as long as the backend. Ask before the first
  // write.
  virtual Block temporary(const Block& like) = 0;

  // Its alpha is 1 or -1, and its beta 0 or 1.
  virtual void multiply(const Product& product) = 0;
  virtual void substitute(const TriangleProblem& problem) = 0;
  // Applies the pivots of these rows.
  virtual void swap_rows(const Block& block, Range rows, Direction direction) = 0;
  virtual void scale(Scalar factor, const Block& block) = 0;
  // From a temporary to the matrix that it is like.
  virtual void copy(const Block& from, const Block& to) = 0;
  virtual void set_identity(const Block& block) = 0;

  // These factor the matrix's `cols` from the diagonal down. They also do `beside`, which is independent of
  // that.
  virtual void factor_lu_panel(const Block& matrix, Range cols, const Product& beside) = 0;
  virtual void factor_cholesky_panel(const Block& lower, Range cols, const Product& beside) = 0;

  // If a pivot so far was bad, nothing more may be written. True if the caller has to see to that; a backend
  // that does not know yet sees to it itself.
  [[nodiscard]] virtual bool stop_if_pivot_was_bad() = 0;
};

}  // namespace hetero::detail
