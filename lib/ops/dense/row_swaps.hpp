// Applies LU's row interchanges to some columns.
#pragma once

#include <span>

#include "ops/dense/task.hpp"

namespace hetero::detail {

// In LAPACK's format: row i was swapped with row pivots[i] - 1, for i = 0, 1 and so on.
using Pivots = std::span<std::int64_t>;

class RowSwaps final : public ColumnTask {
 public:
  enum Order { forwards, backwards };

  RowSwaps(const Block& block, Pivots pivots, Range rows, Order order, int most_threads)
      : ColumnTask(
            block, 0,
            block.is_col_major() ? 16 : std::clamp<Index>(round_up(block.cols / most_threads, 16), 16, 256),
            cost_per_swap * double(rows.size()) * double(block.cols), most_threads),
        pivots_(pivots),
        rows_(rows),
        order_(order) {}

 private:
  static constexpr double cost_per_swap = 60;

  void run(Range cols, int /*thread*/) override {
    with_type(result.type, [&]<class T>(T) {
      T* const first = reinterpret_cast<T*>(result.at(0, cols.begin));
      const Index ld = std::max(result.row_stride, result.col_stride);
      if (!result.is_col_major()) {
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
    const Index direction = order_ == forwards ? 1 : -1;
    Index row = order_ == forwards ? rows_.begin : rows_.end - 1;
    for (Index left = rows_.size(); left > 0; --left, row += direction) swap(row, pivots[row] - 1);
  }

  const Pivots pivots_;
  const Range rows_;
  const Order order_;
};

}  // namespace hetero::detail
