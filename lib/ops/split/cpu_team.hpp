// The CPU's threads as the split backend uses them: how many there are, and the scratch memory of each.
#pragma once

#include "ops/split/substituter.hpp"

namespace hetero::detail {

class CpuTeam {
 public:
  // More would gain little, and each needs memory.
  static constexpr int most_threads = 64;

  CpuTeam(CpuWorker& cpu, Type type, int threads, Index block_size)
      : cpu_(cpu),
        type_(type),
        threads_(std::min(threads, most_threads)),
        block_size_(block_size),
        scratch_(cpu.workspaces(), threads_ * Substituter::scratch_bytes(type, block_size)) {}

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] int core_speed_ratio() const { return cpu_.core_speed_ratio(); }
  // The side of the diagonal blocks that a thread solves with and factors.
  [[nodiscard]] Index block_size() const { return block_size_; }
  [[nodiscard]] const StripKernel& strips() const { return cpu_.strips(type_); }

  [[nodiscard]] Substituter substituter(int thread) const {
    return {cpu_, type_, block_size_,
            scratch_.data() + thread * Substituter::scratch_bytes(type_, block_size_)};
  }

 private:
  CpuWorker& cpu_;
  const Type type_;
  const int threads_;
  const Index block_size_;
  const Workspaces::Lease scratch_;
};

}  // namespace hetero::detail
