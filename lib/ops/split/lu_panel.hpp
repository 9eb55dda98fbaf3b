// LU of one tall panel, on all threads. Each copies its part of the rows into strips, which stay in its
// cache, and they meet once for each column to agree on the pivot. The columns go in narrow groups, in
// Crout's order:
//
//     update the group with the columns before it; eliminate within it; swap the other columns' rows; find
//     the group's rows of U
//
// A row that has been a pivot leaves the strips for `top`, a small row-major matrix that all threads share.
#pragma once

#include "ops/dense/backend.hpp"
#include "ops/split/cpu_team.hpp"
#include "ops/split/lockstep.hpp"

namespace hetero::detail {

class LuPanel final : public CpuTile {
 public:
  // The panel is a's `cols`, from the diagonal down. `workspace` has workspace_bytes().
  LuPanel(const CpuTeam& team, const Block& a, Range cols, Pivots pivots, std::byte* workspace);

  static Index workspace_bytes(const CpuTeam& team, Type type, Index rows, Index cols);

  [[nodiscard]] int threads() const override { return threads_; }
  void work(int thread, const Pause& pause) override;

  // The first of a's columns whose pivot was zero, counted from 1; or 0.
  [[nodiscard]] Index info() const { return info_; }

 private:
  static constexpr Index group_size = 24;

  // A row's entries in the current group.
  struct alignas(64) Offer {
    double magnitude;
    Index row;
    alignas(16) std::array<std::byte, group_size * sizeof(Scalar)> values;
  };

  // Where the rows end up that a group's swaps touch: the group's own, and then those below it.
  struct Moves {
    std::array<Index, 2 * group_size> to;
    std::array<Index, 2 * group_size> from;
    Index count = 0;
  };

  void update(int part, Range group);
  void offer(int part, Range group, Index col);
  [[nodiscard]] const Offer& winner(Index col) const;
  void eliminate(int part, Range group, Index col);
  [[nodiscard]] Moves moves_of(Range group, Index last_pivot) const;
  void give_rows(int part, Range group, const Moves& moves);
  void take_rows(int part, Range group, const Moves& moves);
  void find_rows_of_u(int part, Range group);
  void store(int part);

  [[nodiscard]] Range rows_of(int part) const;
  [[nodiscard]] bool owns(int part, Index row) const;
  [[nodiscard]] Strips strips_from(Index row, Index col) const;
  [[nodiscard]] StripSource source_from(Index row) const;
  // For the diagonal row, `part` is parts_. Two columns in a row have different ones.
  [[nodiscard]] Offer& offer_of(int part, Index col) const { return offers_[2 * part + col % 2]; }

  const Block panel_;
  const int threads_;
  const StripKernel& kernel_;
  const int parts_;
  const Index first_;  // the panel's first row and column in a
  const Pivots pivots_;
  const Index rows_per_part_;
  const Index pitch_;  // of the strips
  // These lie in the workspace, in this order.
  Offer* const offers_;
  const Block top_;
  const Block displaced_;         // rows that pivots have pushed out of a group
  std::byte* const strips_of_u_;  // one for each part
  const Strips strips_;
  Lockstep lockstep_;
  Index info_ = 0;
};

}  // namespace hetero::detail
