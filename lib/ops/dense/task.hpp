// Work that only the CPU does, between the products of a routine or beside one.
#pragma once

#include <atomic>

#include "core/block.hpp"
#include "core/clock.hpp"
#include "core/cpu_tile.hpp"

namespace hetero::detail {

// A task allocates nothing, so that a routine which has begun to write can go on.
class Task : public CpuTile {
 public:
  Task(Block written, double flop_count, int thread_count)
      : result(std::move(written)), flops(flop_count), threads_(thread_count) {}

  const Block result;
  const double flops;

  [[nodiscard]] int threads() const final { return threads_; }
  [[nodiscard]] double progress() const final { return 0; }

  void work(int thread, const Pause& pause) final {
    if (thread == 0) began_ = now();
    take_part(thread, pause);
    ended_ = now();
  }

  [[nodiscard]] double began() const { return began_; }
  [[nodiscard]] double ended() const { return ended_; }

 private:
  // Thread 0 comes first, and any of the others may never come.
  virtual void take_part(int thread, const Pause& pause) = 0;

  int threads_;
  double began_ = 0;
  std::atomic<double> ended_{0};
};

// Independent parts of a block's columns.
class ColumnTask : public Task {
 public:
  // Parts are `width` columns wide. `cost` is in flops, or in what takes as long as those.
  ColumnTask(const Block& written, double flop_count, Index width, double cost, int most_threads)
      : Task(written, flop_count,
             int(std::max(1.0, std::min({cost / cost_per_thread, double(ceil_div(written.cols, width)),
                                         double(most_threads)})))),
        width_(width) {}

  static constexpr double cost_per_byte_moved = 5;

 private:
  // Some 10 microseconds.
  static constexpr double cost_per_thread = 3e5;

  // Before a thread's first part.
  virtual void prepare(int /*thread*/) {}
  virtual void run(Range cols, int thread) = 0;

  void take_part(int thread, const Pause& pause) final {
    Index col = next_.fetch_add(width_);
    if (col < result.cols) prepare(thread);
    for (; col < result.cols; col = next_.fetch_add(width_)) {
      run({col, std::min(result.cols, col + width_)}, thread);
      if (!pause()) return;
    }
  }

  const Index width_;
  std::atomic<Index> next_{0};
};

// Calls function(cols) for parts of a block, whose memory it reads and writes about once.
template <class Function>
class ForColumns final : public ColumnTask {
 public:
  ForColumns(const Block& block, int most_threads, Function function)
      : ColumnTask(block, 0, part_width(block, most_threads),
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
