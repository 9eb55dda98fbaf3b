// check=on: tests what one device returns before it is merged.
//
// For a vector y of random signs, y^T (A B) must equal (y^T A) B, which the host gets by reading A and B
// once. Rounding, cancellation or a NaN can also fail that test, so a failure only sends those columns to the
// CPU. Its result is merged, and the device is blamed only if it differs by more than rounding ever could.
#pragma once

#include <map>
#include <mutex>

#include "core/dispatcher.hpp"
#include "cpu/cpu_worker.hpp"

namespace hetero::detail {

class TileCheck {
 public:
  // `input_error` is the relative rounding of A and B on the device, beyond their type's own.
  TileCheck(const Problem& problem, const Workload& workload, double input_error, CpuWorker& cpu);

  // The chores that must run, in order, before this tile is merged. For the device's thread.
  std::vector<std::shared_ptr<Chore>> prepare(const Box& tile);

  // Merges `part` of a prepared tile into `target`: `product`, or the CPU's own if that is in doubt.
  void merge(const Problem& target, const Box& part, const std::byte* product, Index ld);

  [[nodiscard]] bool found_wrong() const { return found_wrong_; }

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
  [[nodiscard]] bool plausible(const Box& part, const std::byte* product, Index ld);
  [[nodiscard]] bool within_rounding(const Box& part, const std::byte* product, Index ld,
                                     const std::byte* right) const;

  Problem problem_;
  Workload workload_;
  double input_error_;
  CpuWorker& cpu_;
  std::vector<std::byte> signs_;
  std::mutex mutex_;
  std::list<Projection> projections_;
  std::atomic<bool> found_wrong_{false};
};

}  // namespace hetero::detail
