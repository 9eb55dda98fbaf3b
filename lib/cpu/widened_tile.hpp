// A product of 16-bit matrices on the CPU. Block by block, A and B are widened to floats and multiplied as
// such, and the finished sums are rounded to C.
#pragma once

#include <atomic>

#include "core/merge.hpp"
#include "cpu/cpu_worker.hpp"

namespace hetero::detail {

class WidenedBlock {
 public:
  // Widening is a small cost beside multiplying so much, and the floats stay in the caches.
  static constexpr Index side = 576;
  static constexpr Index depth = 512;

  // For problems of up to m x n x k.
  WidenedBlock(Index m, Index n, Index k) : m_(m), n_(n), k_(std::min(k, depth)) {}

  [[nodiscard]] Index scratch_bytes() const { return round_up(bytes_of(m_ * n_ + (m_ + n_) * k_), 64); }

  // False if `pause` ended it early.
  bool multiply(const Problem& problem, CpuWorker& cpu, std::byte* scratch, const Pause& pause) const {
    for (Index term = 0; term < problem.k; term += depth) {
      Problem part = problem.part({{0, problem.m}, {0, problem.n}, {term, std::min(term + depth, problem.k)}})
                         .product_into(scratch);
      part.a = widened(part.a, scratch + bytes_of(m_ * n_));
      part.b = widened(part.b, scratch + bytes_of(m_ * n_ + m_ * k_));
      part.beta = term == 0 ? 0 : 1;
      cpu.multiply({part, 1}, pause);
      if (pause && !pause()) return false;
    }
    merge(problem, scratch, problem.m);
    return true;
  }

 private:
  static Index bytes_of(Index floats) { return floats * Index{sizeof(float)}; }

  // Its lines keep their direction.
  static Block widened(const Block& operand, std::byte* to) {
    Block block = operand.gapless_in(to);
    block.type = Type::f32;
    copy(operand, block);
    return block;
  }

  Index m_;
  Index n_;
  Index k_;
};

class WidenedTile final : public CpuTile {
 public:
  WidenedTile(const Problem& problem, int threads, CpuWorker& cpu)
      : problem_(problem),
        cpu_(cpu),
        parts_(parts_for(problem, threads)),
        threads_(int(std::min<Index>(threads, blocks()))),
        block_(longest(row_axis), longest(col_axis), problem.k),
        scratch_(cpu.workspaces(), threads_ * block_.scratch_bytes()) {}

  [[nodiscard]] int threads() const override { return threads_; }
  [[nodiscard]] double progress() const override { return std::min(1.0, double(next_) / double(blocks())); }

  void work(int thread, const Pause& pause) override {
    for (Index index = 0; (index = next_++) < blocks();) {
      const Problem part = problem_.part({part_of(problem_.m, parts_[0], index % parts_[0], grain),
                                          part_of(problem_.n, parts_[1], index / parts_[0], grain),
                                          {0, problem_.k}});
      if (!block_.multiply(part, cpu_, scratch_.data() + thread * block_.scratch_bytes(), pause)) return;
    }
  }

 private:
  static constexpr Index grain = 48;  // whole slivers for the vector kernels

  // Of rows and of columns: enough for each thread to have a few blocks.
  static std::array<Index, 2> parts_for(const Problem& problem, int threads) {
    const double wanted =
        threads == 1 ? 1 : std::min(4.0 * threads, problem.flops() / flops_per_woken_thread);
    for (Index side = WidenedBlock::side;; side -= grain) {
      const std::array parts{ceil_div(problem.m, side), ceil_div(problem.n, side)};
      if (double(parts[0] * parts[1]) >= wanted || side == grain) return parts;
    }
  }

  [[nodiscard]] Index blocks() const { return parts_[0] * parts_[1]; }
  [[nodiscard]] Index longest(Axis axis) const {
    const Index size = problem_.whole()[axis].size();
    return std::min(size, round_up(ceil_div(size, parts_[axis]), grain));
  }

  const Problem problem_;
  CpuWorker& cpu_;
  const std::array<Index, 2> parts_;
  const int threads_;
  const WidenedBlock block_;
  const Workspaces::Lease scratch_;
  std::atomic<Index> next_{0};
};

// On the calling thread.
[[gnu::noinline]] inline void multiply_widened(const Batch& batch, CpuWorker& cpu, const Pause& pause) {
  const WidenedBlock block(batch.first.m, batch.first.n, batch.first.k);
  alignas(64) std::byte stack[12 << 10];
  const bool is_small = block.scratch_bytes() <= Index{sizeof(stack)};
  for (Index index = 0; index < batch.count; ++index) {
    if (is_small) {
      block.multiply(batch.at(index), cpu, stack, {});
    } else {
      WidenedTile(batch.at(index), 1, cpu).work(0, pause);
    }
  }
}

}  // namespace hetero::detail
