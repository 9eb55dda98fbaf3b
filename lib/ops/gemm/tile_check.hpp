// A cheap test of a multiply's tiles, for those that are on probation.
//
// For a vector y of random signs, y^T (A B) must equal (y^T A) B, which the host gets by reading A and B
// once. Rounding, cancellation or a NaN can also fail that test, so a failure only raises a doubt.
#pragma once

#include <list>
#include <mutex>

#include "core/assignment.hpp"
#include "ops/gemm/probation.hpp"

namespace hetero::detail {

class TileCheck {
 public:
  TileCheck(const Problem& problem, const Box& whole, Index cell_rows, const Probation& probation,
            CpuWorker& cpu);

  // The tasks that must run, in order, before this tile is merged. For the device's thread.
  std::vector<std::shared_ptr<HostTask>> prepare(const Box& tile);

  // Whether the device's `product` for this part of a prepared tile passes.
  [[nodiscard]] bool plausible(const Box& part, const std::byte* product, Index ld);

 private:
  // y^T A B over some ranges of rows, each on its own, and one stretch of k.
  struct Projection {
    std::vector<Range> rows;
    Range cols;
    Range depth;
    std::vector<std::byte> of_a;        // depth x ranges
    std::vector<std::byte> of_product;  // cols x ranges
  };

  [[nodiscard]] std::pair<const Projection*, Index> find(const Box& box);
  void project_a(Projection& projection, Index range, Range depth) const;
  void project_product(Projection& projection, Range cols) const;

  Problem problem_;
  Box whole_;
  Index cell_rows_;
  bool every_tile_;
  double extra_error_;
  CpuWorker& cpu_;
  std::vector<std::byte> signs_;
  std::mutex mutex_;
  std::list<Projection> projections_;
};

}  // namespace hetero::detail
