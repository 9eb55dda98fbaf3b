// Tests what one device returns before it is merged: every tile for check=on, and otherwise the first tiles
// of each size of launch.
//
// For a vector y of random signs, y^T (A B) must equal (y^T A) B, which the host gets by reading A and B
// once. Rounding, cancellation or a NaN can also fail that test, so a failure only sends those columns to the
// CPU, and the device is blamed only if it differs by more than rounding ever could.
#pragma once

#include <map>
#include <mutex>

#include "core/assignment.hpp"
#include "cpu/cpu_worker.hpp"

namespace hetero::detail {

// Whether `product` differs from `right`, the CPU's plain product of `problem`, by no more than rounding can.
// `input_error` is the relative rounding of A and B on the device, beyond their type's own.
bool within_rounding(const Problem& problem, double input_error, const std::byte* product, Index ld,
                     const std::byte* right);

bool has_nonzero(const Lines& lines);

class TileCheck {
 public:
  enum class Scope { every_tile, some_tiles };

  TileCheck(const Problem& problem, const Workload& workload, Scope scope, double input_error,
            CpuWorker& cpu);

  // The tasks that must run, in order, before this tile is merged. For the device's thread.
  std::vector<std::shared_ptr<HostTask>> prepare(const Box& tile);

  // Merges `part` of a prepared tile into `target`: `product`, or the CPU's own if that is wrong. A check of
  // every tile also prefers the CPU's where it is in doubt; one of some tiles must not change the bits.
  // Returns whether the part is evidence: zeros would come from a broken kernel too.
  bool merge(const Problem& target, const Box& part, const std::byte* product, Index ld);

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

  Problem problem_;
  Workload workload_;
  Scope scope_;
  double input_error_;
  CpuWorker& cpu_;
  std::vector<std::byte> signs_;
  std::mutex mutex_;
  std::list<Projection> projections_;
  std::atomic<bool> found_wrong_{false};
};

}  // namespace hetero::detail
