// The entries of a matrix that lie on a diagonal and to one side of it; or, by default, all of them.
#pragma once

#include "core/box.hpp"

namespace hetero::detail {

struct Triangle {
  enum Side : char { none, lower, upper };

  Side side = none;
  Index diagonal = 0;  // the row at which it meets column 0

  explicit operator bool() const { return side != none; }
  bool operator==(const Triangle&) const = default;

  // As seen from the entry (row, col).
  [[nodiscard]] Triangle from(Index row, Index col) const { return {side, diagonal + col - row}; }
  [[nodiscard]] Triangle transposed() const { return {other_side(), -diagonal}; }
  [[nodiscard]] Triangle without_diagonal() const { return {side, diagonal + (side == lower ? 1 : -1)}; }
  [[nodiscard]] Triangle complement() const { return Triangle{other_side(), diagonal}.without_diagonal(); }

  // Those of `rows` that it holds in this column. The size may be negative.
  [[nodiscard]] Range rows_in(Index col, Range rows) const {
    if (side == lower) rows.begin = std::max(rows.begin, col + diagonal);
    if (side == upper) rows.end = std::min(rows.end, col + diagonal + 1);
    return rows;
  }

  [[nodiscard]] bool covers(Range rows, Range cols) const {
    return rows_in(cols.begin, rows) == rows && rows_in(cols.end - 1, rows) == rows;
  }

  // The smallest box with all that it holds of this one. Unless that is empty, it holds its first corner and
  // its last.
  [[nodiscard]] Box trimmed(Box box) const {
    if (side == none) return box;
    box.rows = rows_in(side == lower ? box.cols.begin : box.cols.end - 1, box.rows);
    box.cols = transposed().rows_in(side == lower ? box.rows.end - 1 : box.rows.begin, box.cols);
    return box.empty() ? Box{} : box;
  }

  [[nodiscard]] double area_in(const Box& box) const {
    if (side == none) return box.area();
    if (side == upper) return transposed().area_in({box.cols, box.rows, box.depth});
    const auto above_and_right_of = [&](Index row, Index col) {
      const auto length = double(std::max<Index>(0, row - diagonal - col));
      return length * (length + 1) / 2;
    };
    return above_and_right_of(box.rows.end, box.cols.begin) - above_and_right_of(box.rows.end, box.cols.end) -
           above_and_right_of(box.rows.begin, box.cols.begin) +
           above_and_right_of(box.rows.begin, box.cols.end);
  }

 private:
  [[nodiscard]] Side other_side() const { return side == lower ? upper : side == upper ? lower : none; }
};

}  // namespace hetero::detail
