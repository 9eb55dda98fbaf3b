// Cholesky of one diagonal block, on one thread.
#pragma once

#include "core/merge.hpp"
#include "ops/dense/sequence.hpp"

namespace hetero::detail {

class CholeskyBlock final : public Task {
 public:
  CholeskyBlock(const Sequence& steps, const Block& lower)
      : Task(lower, flops_per_point(lower.type) / 6 * double(lower.rows * lower.rows * lower.rows), 1),
        steps_(steps) {}

  // The first column whose pivot was not positive, counted from 1; or 0.
  [[nodiscard]] Index info() const { return info_; }

 private:
  // A strip has a lane for each row. It holds their conjugates, so that solving with L solves with its
  // adjoint.
  static StripSource source_of(const Block& rows) {
    return {rows.data, rows.row_stride, rows.col_stride, true};
  }

  // A strip of rows at a time: solve with the rows above, and factor what is left on the diagonal.
  void take_part(int /*thread*/, const Pause& /*pause*/) override {
    const StripKernel& kernel = steps_.strips();
    const Block l = result.like_it_in(steps_.substituter(0).diagonal_scratch());
    const Factors factors{l.data, l.row_stride, l.col_stride};
    const Strips strip = steps_.substituter(0).strips();
    const auto rows_from = [&](Index first) { return Range{first, std::min(l.rows, first + kernel.lanes)}; };
    // A strip reaches beyond the triangle, where stale denormals would slow it a hundredfold.
    for (Index first = 0; first < l.rows; first += kernel.lanes)
      scale(product_of(0, {}, {}, 0, l.part(rows_from(first), rows_from(first))));
    copy(result.only({}).operand(), l.only(result.triangle));

    for (Index first = 0; first < l.rows && info_ == 0; first += kernel.lanes) {
      const Range rows = rows_from(first);
      const StripSource source = source_of(l.part(rows, {0, rows.end}));
      kernel.load(source, rows.size(), rows.end, strip);
      kernel.solve(strip.data, 0, first, factors, false);
      kernel.store(strip, rows.size(), first, source);
      kernel.subtract(strip.data, first, rows.end, factors);
      const Strips square{static_cast<std::byte*>(strip.data) + first * kernel.step_bytes, 0};
      const Index positive = kernel.cholesky(square.data, rows.size());
      if (positive < rows.size()) info_ = first + positive + 1;
      kernel.store(square, rows.size(), rows.size(), source_of(l.part(rows, rows)));
    }
    copy(l.operand(), result);
  }

  const Sequence& steps_;
  Index info_ = 0;
};

}  // namespace hetero::detail
