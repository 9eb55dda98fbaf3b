// Which of a device's tiles are checked before they are merged, and what follows from that: every tile for
// check=on, and otherwise the first tiles of each size of launch.
#pragma once

#include <atomic>
#include <deque>
#include <random>

#include "core/clock.hpp"
#include "cpu/cpu_worker.hpp"
#include "store/verdict_file.hpp"

namespace hetero::detail {

// For the weights of a check, so that an error that one check misses is not missed again.
inline std::uint32_t fresh_seed() { return std::uint32_t(std::int64_t(now() * 1e6)); }

// For a check's random vector. Their sizes are unequal, so that two equal errors cannot cancel.
inline double random_weight(std::minstd_rand& random) {
  return (random() % 2 == 0 ? 1 : -1) * (0.75 + double(random() % 1024) / 2048);
}

class Probation {
 public:
  struct Trial {
    Trial(const Box& box, const Extent& size) : tile(box), launch(size) {}

    // For a part of the result that has been merged.
    void note(const Lines& result);

    Box tile;
    Extent launch;
    std::atomic<bool> is_evidence{false};  // zeros would come from a broken kernel too
  };

  // `extra_error` is the relative error that the device's method adds to the rounding of its sums' type.
  Probation(Verdict& verdict, bool every_tile, double extra_error, CpuWorker& cpu)
      : verdict_(verdict), every_tile_(every_tile), extra_error_(extra_error), cpu_(cpu) {}

  [[nodiscard]] bool checks_every_tile() const { return every_tile_; }
  [[nodiscard]] double extra_error() const { return extra_error_; }

  // Null if the tile needs no check. For the device's thread, in the order of the tiles.
  Trial* begin(const Box& tile, const Extent& launch);

  void blame() { found_wrong_ = true; }
  [[nodiscard]] bool has_found_wrong() const { return found_wrong_; }
  // For a part that was in doubt. A check of first tiles must not change the bits.
  [[nodiscard]] bool merges_own_result() const { return found_wrong_ || every_tile_; }

  // Merges the device's `product` into `target`, which is part of the tile. If that is `in_doubt`, the CPU
  // multiplies it too, and the device is blamed only if it differs by more than rounding ever could. For any
  // of the pool's threads.
  void merge(Trial& trial, const Problem& target, const std::byte* product, Index ld, bool in_doubt);

  // As PassBuilder::confirm.
  void confirm(const Box& piece);

 private:
  Verdict& verdict_;
  bool every_tile_;
  double extra_error_;
  CpuWorker& cpu_;
  std::deque<Trial> trials_;
  std::atomic<bool> found_wrong_{false};
};

}  // namespace hetero::detail
