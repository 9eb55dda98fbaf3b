// Several threads on a tile too small to share out but very deep: each part of k is summed on its own, and
// the sums are merged in order.
#pragma once

#include <atomic>

#include "cpu/blocks.hpp"
#include "cpu/workspace.hpp"

namespace hetero::detail {

template <class Real>
class DeepTile final : public CpuTile {
 public:
  DeepTile(const Problem& problem, const RealKernel<Real>& kernel, int threads, int parts,
           Workspaces& workspaces)
      : problem_(problem),
        kernel_(kernel),
        threads_(threads),
        parts_(parts),
        sum_bytes_(round_up(problem.m * problem.n * element_bytes(problem.type), 64)),
        packing_bytes_(packing_bytes(problem, kernel)),
        workspace_(workspaces, parts * sum_bytes_ + threads * packing_bytes_) {}

  [[nodiscard]] int threads() const override { return threads_; }
  [[nodiscard]] double progress() const override { return double(parts_done_) / parts_; }

  void work(int thread, const Pause& pause) override {
    Real* packed = reinterpret_cast<Real*>(sum(parts_) + thread * packing_bytes_);
    for (int index = next_part_++; index < parts_; index = next_part_++) {
      Problem part = problem_.part({{0, problem_.m}, {0, problem_.n}, part_of(problem_.k, parts_, index)});
      part.alpha = 1;
      part.beta = 0;
      part.c = sum(index);
      part.ldc = part.m;
      if (!Blocks<Real>(part, kernel_).multiply_alone(packed, pause)) return;
      if (++parts_done_ == parts_) merge_sums();
    }
  }

 private:
  // No part's rounds are deeper than one full block.
  static Index packing_bytes(Problem problem, const RealKernel<Real>& kernel) {
    problem.k = kernel.block_depth / reals_per_element(problem.type);
    const Blocks<Real> blocks(problem, kernel);
    return (blocks.packed_a_size() + blocks.packed_b_size()) * sizeof(Real);
  }

  [[nodiscard]] std::byte* sum(int index) const { return workspace_.data() + index * sum_bytes_; }

  void merge_sums() const {
    Problem target = problem_;
    for (int index = 0; index < parts_; ++index, target.beta = 1) merge(target, sum(index), target.m);
  }

  Problem problem_;
  const RealKernel<Real>& kernel_;
  int threads_;
  int parts_;
  Index sum_bytes_;
  Index packing_bytes_;
  Workspaces::Lease workspace_;
  std::atomic<int> next_part_{0};
  std::atomic<int> parts_done_{0};
};

}  // namespace hetero::detail
