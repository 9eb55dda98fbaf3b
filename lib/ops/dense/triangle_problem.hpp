// trsm or trmm from the left, and the order of its rows. Each column of B is a right-hand side, and is
// independent of the others.
#pragma once

#include "core/problem.hpp"

namespace hetero::detail {

// Whether the diagonal lies outside the triangle, and so counts as ones.
inline bool is_unit(const Block& triangle) { return triangle.triangle.diagonal != 0; }

// The diagonal blocks are finished one after another, and one product between each two brings later ones up
// to date.
struct Blocking {
  // The recursive order's products are large and square. Right-looking ones are tall and shallow, which keeps
  // a device busy when there are few right-hand sides.
  enum Kind { recursive, right_looking };

  Index size;
  Kind kind = recursive;
};

// B = inverse(T) * B, or B = T * B. If B is a lower triangle, its zeros must be there.
struct TriangleProblem {
  enum Way { solves, multiplies };

  Way way;
  Block t;
  Block b;

  [[nodiscard]] Index order() const { return t.rows; }
  [[nodiscard]] bool is_lower() const { return t.triangle.side == Triangle::lower; }
  [[nodiscard]] double flops() const {
    return flops_per_point(t.type) / 2 * double(order()) * double(order()) * double(b.cols);
  }
  [[nodiscard]] TriangleProblem columns(Range cols) const { return {way, t, b.columns(cols)}; }

  // Does it by substitute(problem) for each diagonal block, and multiply(product) between them. Multiplying
  // by T undoes solving with it, from the end.
  template <class Substitute, class Multiply>
  void in_blocks(const Blocking& blocking, const Substitute& substitute, const Multiply& multiply) const {
    const Index size = blocking.size;
    const Index count = ceil_div(order(), size);
    for (Index turn = 0; turn < count; ++turn) {
      const Index index = way == solves ? turn : count - 1 - turn;
      const Range block{index * size, std::min(order(), (index + 1) * size)};
      substitute(TriangleProblem{way, t.part(rows_of(block), rows_of(block)), part_of_b(block, block)});

      const Index next = way == solves ? index + 1 : index;
      if (next == 0 || next == count) continue;
      // That block begins the second half of a node of the recursion, whose halves have this many.
      const Index half = next & -next;
      const bool recurses = blocking.kind == Blocking::recursive;
      const Range source{(next - (recurses ? half : 1)) * size, next * size};
      const Range target{source.end, recurses ? std::min(order(), (next + half) * size) : order()};
      multiply(Product{way == solves ? -1 : 1, t.part(rows_of(target), rows_of(source)).only({}),
                       part_of_b(source, source), 1, part_of_b(target, source)});
    }
  }

 private:
  // Substitution takes an upper triangle from its last row to its first.
  [[nodiscard]] Range rows_of(Range places) const {
    return is_lower() ? places : Range{order() - places.end, order() - places.begin};
  }

  // A triangular B has only zeros to the right of the rows that are finished.
  [[nodiscard]] Block part_of_b(Range places, Range finished) const {
    return b.only({}).part(rows_of(places), {0, b.triangle ? std::min(b.cols, finished.end) : b.cols});
  }
};

}  // namespace hetero::detail
