// A cheap test of trsm's and trmm's tiles, for those that are on probation.
//
// Where T x = y and r is random, r^T y must equal (r^T T) x, which the host gets by reading T once. Overflow
// or a NaN can also fail that test, so the device is blamed only where the CPU's own result passes it well.
#pragma once

#include "core/assignment.hpp"
#include "ops/gemm/probation.hpp"
#include "ops/triangle/triangle_problem.hpp"

namespace hetero::detail {

class TriangleCheck {
 public:
  TriangleCheck(const TriangleProblem& problem, Index block_size, CpuWorker& cpu);

  // The task that must run before anything is merged.
  std::shared_ptr<HostTask> prepare(const Box& tile);

  // Overwrites `target`, which is whole columns of B, with what the device `found`, or else with the CPU's
  // result. For any of the pool's threads.
  void merge(Probation& probation, Probation::Trial& trial, const Block& found, const Block& target) const;

 private:
  void project(Range cols);
  // How far the result's column is from passing, in units of the rounding that is to be expected.
  [[nodiscard]] double misfit(const Block& given, const Block& result, Index col) const;

  const TriangleProblem& problem_;
  const Index block_size_;
  CpuWorker& cpu_;
  std::vector<double> weights_;     // r
  std::vector<Scalar> projection_;  // r^T T
  std::vector<double> largest_;     // in each column of T
};

}  // namespace hetero::detail
