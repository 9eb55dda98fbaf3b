// trsm or trmm from the left. Each column of B is a right-hand side, and is independent of the others.
#pragma once

#include "core/block.hpp"
#include "ops/triangle/blocking.hpp"

namespace hetero::detail {

inline constexpr Index largest_diagonal_block = 256;

// Whether the diagonal lies outside the triangle, and so counts as ones.
inline bool is_unit(const Block& triangle) { return triangle.triangle.diagonal != 0; }

// B = inverse(T) * B, or B = T * B. If B is a lower triangle, its zeros must be there.
struct TriangleProblem {
  enum Way { solves, multiplies };

  Way way;
  Block t;
  Block b;

  [[nodiscard]] Index order() const { return t.rows; }
  [[nodiscard]] bool is_lower() const { return t.triangle.side == Triangle::lower; }
  [[nodiscard]] const char* name() const { return way == solves ? "trsm" : "trmm"; }
  [[nodiscard]] double flops_per_column() const {
    return flops_per_point(t.type) / 2 * double(order()) * double(order());
  }
  [[nodiscard]] double flops() const { return flops_per_column() * double(b.cols); }
  [[nodiscard]] TriangleProblem columns(Range cols) const { return {way, t, b.columns(cols)}; }

  // Substitution takes an upper triangle's steps from its last row to its first.
  [[nodiscard]] Range rows_of(Range steps) const {
    return is_lower() ? steps : Range{order() - steps.end, order() - steps.begin};
  }

  // A diagonal block, or a general one off the diagonal.
  [[nodiscard]] Block part_of_t(Range row_steps, Range col_steps) const {
    const Block part = t.part(rows_of(row_steps), rows_of(col_steps));
    return row_steps == col_steps ? part : part.only({});
  }

  // Does it by diagonal(problem) for each diagonal block, and add(alpha, A, X, Y) for each Y += alpha * A * X
  // between them. Multiplying by T undoes the steps of solving with it, last first.
  template <class Diagonal, class Add>
  void in_blocks(Index size, const Diagonal& diagonal, const Add& add) const {
    // A triangular B has only zeros to the right of the rows that are finished.
    const auto part_of_b = [&](Range steps, Range finished) {
      return b.only({}).part(rows_of(steps), {0, b.triangle ? std::min(b.cols, finished.end) : b.cols});
    };
    const Blocking blocking{order(), size, Blocking::recursive};
    for (Index turn = 0; turn < blocking.count(); ++turn) {
      const Index index = way == solves ? turn : blocking.count() - 1 - turn;
      const Range block = blocking.block(index);
      diagonal(TriangleProblem{way, part_of_t(block, block), part_of_b(block, block)});
      const auto [target, source] = blocking.before(way == solves ? index + 1 : index);
      if (target.size() > 0)
        add(way == solves ? -1 : 1, part_of_t(target, source), part_of_b(source, source),
            part_of_b(target, source));
    }
  }
};

}  // namespace hetero::detail
