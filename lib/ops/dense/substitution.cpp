#include "ops/dense/substitution.hpp"

namespace hetero::detail {
namespace {

double substitution_flops(const Block& b) {
  return flops_per_point(b.type) / 2 * double(b.rows) * double(b.rows) * double(b.cols);
}

// As wide as a thread's scratch memory, if there are enough columns to go round.
Index part_width(const Sequence& steps, Index cols) {
  const Index lanes = steps.strips().lanes;
  const Index most = Sequence::strips_width_bytes / steps.strips().step_bytes * lanes;
  return std::clamp(round_down(cols / (8 * steps.threads()), lanes), lanes, most);
}

}  // namespace

Substitution::Substitution(const Sequence& steps, Way way, Block t, const Block& b)
    : ColumnTask(b, substitution_flops(b), part_width(steps, b.cols), substitution_flops(b), steps.threads()),
      steps_(steps),
      way_(way),
      t_(std::move(t)) {}

void Substitution::prepare(int thread) {
  copy({t_.data, t_.row_stride, t_.col_stride}, compact(thread).only(t_.triangle));
}

void Substitution::run(Range cols, int thread) {
  const StripKernel& kernel = steps_.strips();
  const Block t = compact(thread);
  const Index order = t_.rows;
  // An upper triangle is a lower one read backwards, and conjugating T is conjugating both B and the result.
  const Index direction = t_.triangle.side == Triangle::lower ? 1 : -1;
  const Index first = direction > 0 ? 0 : order - 1;
  const Factors factors{t.at(first, first), direction * t.row_stride, direction * t.col_stride};
  const StripSource source{result.at(first, cols.begin), result.col_stride, direction * result.row_stride,
                           result.conjugated != t_.conjugated};
  const Strips strips = steps_.strips_of(thread);
  kernel.load(source, cols.size(), order, strips);
  for (Index index = 0; index * kernel.lanes < cols.size(); ++index) {
    void* strip = static_cast<std::byte*>(strips.data) + index * strips.pitch;
    way_ == solves ? kernel.solve(strip, 0, order, factors, is_unit(t_))
                   : kernel.multiply(strip, order, factors, is_unit(t_));
  }
  kernel.store(strips, cols.size(), order, source);
}

}  // namespace hetero::detail
