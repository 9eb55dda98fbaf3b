// Cholesky of one diagonal block, on one thread.
#pragma once

#include "core/merge.hpp"
#include "ops/split/cpu_team.hpp"

namespace hetero::detail {

class CholeskyBlock final : public CpuTile {
 public:
  CholeskyBlock(const CpuTeam& team, const Block& lower) : team_(team), block_(lower) {}

  [[nodiscard]] int threads() const override { return 1; }
  // The first column whose pivot was not positive, counted from 1; or 0.
  [[nodiscard]] Index info() const { return info_; }

 private:
  // A strip has a lane for each row. It holds their conjugates, so that solving with L solves with its
  // adjoint.
  static StripSource source_of(const Block& rows) {
    return {rows.data, rows.row_stride, rows.col_stride, true};
  }

  // A strip of rows at a time: solve with the rows above, and factor what is left on the diagonal.
  void work(int /*thread*/, const Pause& /*pause*/) override {
    const StripKernel& kernel = team_.strips();
    const Block l = block_.like_it_in(team_.substituter(0).diagonal_scratch());
    const Factors factors{l.data, l.row_stride, l.col_stride};
    const Strips strip = team_.substituter(0).strips();
    const auto rows_from = [&](Index first) { return Range{first, std::min(l.rows, first + kernel.lanes)}; };
    // A strip reaches beyond the triangle, where stale denormals would slow it a hundredfold.
    for (Index first = 0; first < l.rows; first += kernel.lanes)
      scale(product_of(0, {}, {}, 0, l.part(rows_from(first), rows_from(first))));
    copy(block_.only({}), l.only(block_.triangle));

    for (Index first = 0; first < l.rows && info_ == 0; first += kernel.lanes) {
      const Range rows = rows_from(first);
      const StripSource source = source_of(l.part(rows, {0, rows.end}));
      kernel.load(source, rows.size(), rows.end, strip);
      kernel.solve(strip.data, 0, first, factors, false);
      kernel.store(strip, rows.size(), first, source);
      kernel.subtract(strip.data, first, rows.end, factors);
      const Strips square{static_cast<std::byte*>(strip.data) + first * kernel.term_bytes, 0};
      const Index positive = kernel.cholesky(square.data, rows.size());
      if (positive < rows.size()) info_ = first + positive + 1;
      kernel.store(square, rows.size(), rows.size(), source_of(l.part(rows, rows)));
    }
    copy(l, block_);
  }

  const CpuTeam& team_;
  const Block block_;
  Index info_ = 0;
};

}  // namespace hetero::detail
