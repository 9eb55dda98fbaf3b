// The CPU's threads as the split backend uses them: how many there are, and the scratch memory of each.
#pragma once

#include "ops/split/lockstep.hpp"
#include "ops/split/substituter.hpp"

namespace hetero::detail {

class CpuTeam {
 public:
  // More would gain little, and each needs memory.
  static constexpr int most_threads = Lockstep::most_parts;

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
  [[nodiscard]] const VectorKernel& vectors() const { return cpu_.vectors(type_); }

  // For phases of so many multiplications each. With less than its share, a thread would mostly wait.
  [[nodiscard]] int threads_in_lockstep(double points) const {
    constexpr double least_flops_each = 2e4;
    return int(std::clamp(flops_per_point(type_) * points / least_flops_each, 1.0, double(threads_)));
  }
  [[nodiscard]] int parts_in_lockstep(int threads) const {
    return threads == 1 ? 1 : std::min(threads * core_speed_ratio(), Lockstep::most_parts);
  }
  [[nodiscard]] int most_parts() const { return parts_in_lockstep(threads_); }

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
