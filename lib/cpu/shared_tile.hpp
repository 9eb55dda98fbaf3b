// Several threads on one tile, sharing each packed block of B.
//
// The tasks stand in one list, and a thread takes the next by number:
//
//     pack 0 | pack 1, multiply 0 | pack 2, multiply 1 | ... | multiply last
//
// A task waits only for earlier ones, so there is no barrier, and threads may come late or step aside.
#pragma once

#include <atomic>
#include <vector>

#include "core/waiting.hpp"
#include "cpu/blocks.hpp"
#include "cpu/workspace.hpp"

namespace hetero::detail {

template <class Real>
class SharedTile final : public CpuTile {
 public:
  SharedTile(const Blocks<Real>& blocks, int threads, int core_speed_ratio, Workspaces& workspaces)
      : blocks_(blocks),
        threads_(threads),
        buffers_(threads == 1 ? 1 : std::min(most_buffers, blocks.rounds())),
        lead_(buffers_ > 1 ? 1 : 0),
        workspace_(workspaces,
                   (buffers_ * blocks.packed_b_size() + threads * blocks.packed_a_size()) * sizeof(Real)) {
    divide(core_speed_ratio);
  }

  [[nodiscard]] int threads() const override { return threads_; }

  [[nodiscard]] double progress() const override {
    return std::min(1.0, double(next_task_.load(std::memory_order_relaxed)) / double(task_count()));
  }

  void work(int thread, const Pause& pause) override {
    for (Index task = next_task_++; task < task_count(); task = next_task_++) {
      const Index round = task / tasks_per_round();
      const Index index = task % tasks_per_round();
      const bool going_on =
          index < packs_ ? pack(round, index, pause) : multiply(round - lead_, index - packs_, thread, pause);
      if (!going_on) return;
    }
  }

 private:
  // One block is being packed, one multiplied, and one still in use by the slowest thread.
  static constexpr Index most_buffers = 3;

  struct alignas(64) Counter {
    std::atomic<Index> value{0};
  };

  // Two tasks for each thread and round, or so many more that the slowest core ends one within a round.
  // Cutting rows costs reads of B from the shared cache, and cutting columns packs A again, which is several
  // times dearer.
  void divide(int core_speed_ratio) {
    constexpr Index dearer = 4;
    constexpr Index area_worth_packing = 48 * 96;
    const Index cols = blocks_.widest_round();
    const Index shares = std::clamp<Index>(blocks_.rows() * cols / area_worth_packing / 2, threads_,
                                           Index{threads_} * core_speed_ratio);
    const Index wanted = threads_ == 1 ? 1 : 2 * shares;
    const Index col_slivers = cols / blocks_.kernel().sliver_cols;
    for (;; col_groups_ *= 2) {
      row_blocks_ =
          std::clamp(ceil_div(wanted, col_groups_), blocks_.fewest_row_blocks(), blocks_.row_slivers());
      const bool compact = cols / col_groups_ <= 2 * dearer * blocks_.rows() / row_blocks_ ||
                           row_blocks_ == blocks_.fewest_row_blocks();
      if ((multiplies() >= wanted && compact) || 2 * col_groups_ > col_slivers) break;
    }
    // Five blocks take two threads as long as six do.
    row_blocks_ = std::min(round_up(row_blocks_, ceil_div(threads_, col_groups_)), blocks_.row_slivers());
    packs_ = threads_ == 1 ? 1 : std::min(shares, col_slivers);
    rounds_done_ = std::vector<Counter>(multiplies());
  }

  [[nodiscard]] Index multiplies() const { return row_blocks_ * col_groups_; }
  [[nodiscard]] Index tasks_per_round() const { return packs_ + multiplies(); }
  [[nodiscard]] Index task_count() const { return (blocks_.rounds() + lead_) * tasks_per_round(); }

  [[nodiscard]] Real* buffer(Index index) const {
    return reinterpret_cast<Real*>(workspace_.data()) + index * blocks_.packed_b_size();
  }

  // Some of a round's columns, and where they are packed.
  [[nodiscard]] std::pair<Range, Real*> columns(Index round, Index parts, Index index) const {
    const auto [cols, depth] = blocks_.round(round);
    const Range part = part_of(cols.size(), parts, index, blocks_.kernel().sliver_cols);
    return {{cols.begin + part.begin, cols.begin + part.end},
            buffer(round % buffers_) + part.begin * depth.size()};
  }

  static bool await(const Counter& counter, Index value, const Pause& pause) {
    while (counter.value.load(std::memory_order_acquire) < value) {
      if (!pause()) return false;
      spin_once();
    }
    return true;
  }

  bool pack(Index round, Index index, const Pause& pause) {
    if (round == blocks_.rounds()) return true;
    if (!await(multiplied_[round % buffers_], round / buffers_ * multiplies(), pause)) return false;
    const auto [cols, packed] = columns(round, packs_, index);
    if (cols.size() > 0) blocks_.pack_b(cols, blocks_.round(round).depth, packed);
    ++packed_[round % buffers_].value;
    return true;
  }

  bool multiply(Index round, Index index, int thread, const Pause& pause) {
    if (round < 0) return true;
    if (!await(packed_[round % buffers_], (round / buffers_ + 1) * packs_, pause) ||
        !await(rounds_done_[index], round, pause)) {
      return false;
    }
    const Range rows =
        part_of(blocks_.rows(), row_blocks_, index % row_blocks_, blocks_.kernel().sliver_rows);
    const auto [cols, packed_b] = columns(round, col_groups_, index / row_blocks_);
    Real* packed_a = buffer(buffers_) + thread * blocks_.packed_a_size();
    if (!blocks_.multiply(rows, cols, blocks_.round(round).depth, packed_a, packed_b, pause)) return false;
    ++rounds_done_[index].value;
    ++multiplied_[round % buffers_].value;
    return true;
  }

  Blocks<Real> blocks_;
  int threads_;
  Index buffers_;
  Index lead_;  // how many rounds packing runs ahead
  Workspaces::Lease workspace_;
  Index row_blocks_ = 1;
  Index col_groups_ = 1;
  Index packs_ = 1;
  std::vector<Counter> rounds_done_;  // for each block of C
  std::array<Counter, most_buffers> packed_;
  std::array<Counter, most_buffers> multiplied_;
  alignas(64) std::atomic<Index> next_task_{0};
};

}  // namespace hetero::detail
