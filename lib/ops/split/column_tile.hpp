// Work for the CPU on independent parts of a block's columns. It allocates nothing, so that a routine which
// has begun to write can go on.
#pragma once

#include <atomic>

#include "core/cpu_tile.hpp"
#include "core/problem.hpp"

namespace hetero::detail {

class ColumnTile : public CpuTile {
 public:
  // Parts are `width` columns wide. `cost` is in flops, or in what takes as long as those.
  ColumnTile(Index cols, Index width, double cost, int most_threads)
      : cols_(cols),
        width_(width),
        threads_(int(std::max(
            1.0, std::min({cost / cost_per_thread, double(ceil_div(cols, width)), double(most_threads)})))) {}

  [[nodiscard]] int threads() const final { return threads_; }

  void work(int thread, const Pause& pause) final {
    Index col = next_.fetch_add(width_);
    if (col < cols_) prepare(thread);
    for (; col < cols_; col = next_.fetch_add(width_)) {
      run({col, std::min(cols_, col + width_)}, thread);
      if (!pause()) return;
    }
  }

  static constexpr double cost_per_byte_moved = 5;

 private:
  // Some 10 microseconds.
  static constexpr double cost_per_thread = 3e5;

  // Before a thread's first part.
  virtual void prepare(int /*thread*/) {}
  virtual void run(Range cols, int thread) = 0;

  const Index cols_;
  const Index width_;
  const int threads_;
  std::atomic<Index> next_{0};
};

// Calls function(cols) for parts of a block, whose memory it reads and writes about once.
template <class Function>
class ForColumns final : public ColumnTile {
 public:
  ForColumns(const Block& block, int most_threads, Function function)
      : ColumnTile(block.cols, part_width(block, most_threads),
                   cost_per_byte_moved * double(column_bytes(block) * block.cols), most_threads),
        function_(std::move(function)) {}

 private:
  // Threads that meet in one fresh huge page would each clear it, so parts grow to several.
  static Index part_width(const Block& block, Index threads) {
    const Index bytes =
        std::clamp<Index>(column_bytes(block) * block.cols / (8 * threads), 256 << 10, 8 << 20);
    return std::max<Index>(1, bytes / column_bytes(block));
  }
  static Index column_bytes(const Block& block) {
    return std::max<Index>(1, block.rows) * element_bytes(block.type);
  }
  void run(Range cols, int /*thread*/) override { function_(cols); }

  Function function_;
};

}  // namespace hetero::detail
