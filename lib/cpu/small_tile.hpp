// Several threads on a tile so small that nothing is packed: each takes blocks of C, and none waits for
// another.
#pragma once

#include <atomic>

#include "cpu/cpu_worker.hpp"

namespace hetero::detail {

class SmallTile final : public CpuTile {
 public:
  using Multiply = std::function<void(const Problem&)>;

  SmallTile(const Problem& problem, int threads, int core_speed_ratio, Multiply multiply)
      : problem_(problem),
        multiply_(std::move(multiply)),
        threads_(threads),
        row_grain_(band_bytes / real_bytes(problem.type)),
        row_parts_(ceil_div(problem.m, row_grain_)),
        col_parts_(std::min(ceil_div(blocks_per_thread * threads * core_speed_ratio, row_parts_),
                            ceil_div(problem.n, col_grain))) {}

  [[nodiscard]] int threads() const override { return threads_; }
  [[nodiscard]] double progress() const override { return std::min(1.0, double(next_) / double(blocks())); }

  void work(int /*thread*/, const Pause& pause) override {
    for (Index block = 0; (block = next_++) < blocks();) {
      multiply_(problem_.part({part_of(problem_.m, row_parts_, block / col_parts_, row_grain_),
                               part_of(problem_.n, col_parts_, block % col_parts_, col_grain),
                               {0, problem_.k}}));
      if (!pause()) return;
    }
  }

 private:
  // The kernels' register tiles.
  static constexpr Index band_bytes = 256;
  static constexpr Index col_grain = 6;
  static constexpr Index blocks_per_thread = 2;

  [[nodiscard]] Index blocks() const { return row_parts_ * col_parts_; }

  const Problem problem_;
  const Multiply multiply_;
  const int threads_;
  const Index row_grain_;
  const Index row_parts_;
  const Index col_parts_;
  std::atomic<Index> next_{0};
};

}  // namespace hetero::detail
