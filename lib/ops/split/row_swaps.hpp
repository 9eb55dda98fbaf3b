// Applies LU's row interchanges to some columns.
#pragma once

#include "ops/dense/backend.hpp"
#include "ops/split/column_tile.hpp"

namespace hetero::detail {

class RowSwaps final : public ColumnTile {
 public:
  RowSwaps(const Block& block, Pivots pivots, Range rows, Direction direction, int most_threads)
      : ColumnTile(
            block.cols,
            block.is_col_major() ? 16 : std::clamp<Index>(round_up(block.cols / most_threads, 16), 16, 256),
            cost_per_swap * double(rows.size()) * double(block.cols), most_threads),
        block_(block),
        pivots_(pivots),
        rows_(rows),
        direction_(direction) {}

 private:
  static constexpr double cost_per_swap = 60;

  void run(Range cols, int /*thread*/) override {
    with_type(block_.type, [&]<class T>(T) {
      T* const first = reinterpret_cast<T*>(block_.at(0, cols.begin));
      const Index ld = std::max(block_.row_stride, block_.col_stride);
      if (!block_.is_col_major()) {
        return for_each_swap([=](Index row, Index pivot) {
          if (row != pivot)
            std::swap_ranges(first + row * ld, first + row * ld + cols.size(), first + pivot * ld);
        });
      }
      for (Index col = 0; col < cols.size(); ++col) {
        // No hardware guesses the pivots, so the next column's are fetched on the way.
        for_each_swap(
            [column = first + col * ld, ahead = col + 1 < cols.size() ? ld : 0](Index row, Index pivot) {
              __builtin_prefetch(column + ahead + pivot, 1, 2);
              std::swap(column[row], column[pivot]);
            });
      }
    });
  }

  template <class Swap>
  void for_each_swap(Swap swap) const {
    const std::int64_t* const pivots = pivots_.data();
    const Index stride = direction_ == Direction::forwards ? 1 : -1;
    Index row = direction_ == Direction::forwards ? rows_.begin : rows_.end - 1;
    for (Index left = rows_.size(); left > 0; --left, row += stride) swap(row, pivots[row] - 1);
  }

  const Block block_;
  const Pivots pivots_;
  const Range rows_;
  const Direction direction_;
};

}  // namespace hetero::detail
