#include "ops/split/substituter.hpp"

namespace hetero::detail {

void Substituter::load(const Block& t) const {
  copy({t.type, t.data, t.rows, t.cols, t.row_stride, t.col_stride},
       t.like_it_in(diagonal_).only(t.triangle));
}

void Substituter::apply(const TriangleProblem& problem) const {
  const Block t = problem.t.like_it_in(diagonal_);
  const Block& b = problem.b;
  const bool unit = is_unit(problem.t);
  // An upper triangle is a lower one read backwards, and conjugating T is conjugating both B and the result.
  const Index direction = problem.is_lower() ? 1 : -1;
  const Index first = direction > 0 ? 0 : t.rows - 1;
  const Factors factors{t.at(first, first), direction * t.row_stride, direction * t.col_stride};
  for (Index col = 0; col < b.cols; col += width()) {
    const Index cols = std::min(width(), b.cols - col);
    const StripSource source{b.at(first, col), b.col_stride, direction * b.row_stride,
                             b.conjugated != problem.t.conjugated};
    kernel_.load(source, cols, t.rows, strips_);
    for (Index index = 0; index * kernel_.lanes < cols; ++index) {
      void* strip = static_cast<std::byte*>(strips_.data) + index * strips_.pitch;
      problem.way == TriangleProblem::solves ? kernel_.solve(strip, 0, t.rows, factors, unit)
                                             : kernel_.multiply(strip, t.rows, factors, unit);
    }
    kernel_.store(strips_, cols, t.rows, source);
  }
}

void Substituter::run(const TriangleProblem& problem, const Pause& pause) const {
  const auto diagonal = [&](const TriangleProblem& block) {
    if (!pause()) return;
    load(block.t);
    apply(block);
  };
  const auto add = [&](const Product& product) {
    if (!pause()) return;
    try {
      cpu_.multiply({product.problem(), 1}, pause);
    } catch (const std::bad_alloc&) {
      cpu_.multiply_without_memory(product.problem());
    }
  };
  problem.in_blocks({block_size_}, diagonal, add);
}

}  // namespace hetero::detail
