// Parts of a call's work. A box spans rows and columns of C, and a stretch of k, its depth.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace hetero::detail {

using Index = std::int64_t;

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index grain) { return ceil_div(a, grain) * grain; }
constexpr Index round_down(Index a, Index grain) { return a / grain * grain; }

struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index size() const { return end - begin; }
  [[nodiscard]] Range clipped_to(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  bool operator==(const Range&) const = default;
};

// The index-th of `parts` nearly equal parts of [0, size), cut at multiples of `grain`.
inline Range part_of(Index size, Index parts, Index index, Index grain = 1) {
  if (parts == 1) return {0, size};  // spares small calls the divisions
  const Index grains = ceil_div(size, grain);
  return {std::min(size, grains * index / parts * grain),
          std::min(size, grains * (index + 1) / parts * grain)};
}

enum Axis { row_axis, col_axis, depth_axis };
inline constexpr std::array all_axes{row_axis, col_axis, depth_axis};
using Extent = std::array<Index, 3>;

struct Box {
  Range rows;
  Range cols;
  Range depth;

  Range& operator[](Axis axis) { return axis == row_axis ? rows : axis == col_axis ? cols : depth; }
  Range operator[](Axis axis) const { return axis == row_axis ? rows : axis == col_axis ? cols : depth; }
  bool operator==(const Box&) const = default;

  [[nodiscard]] bool empty() const { return rows.size() <= 0 || cols.size() <= 0 || depth.size() <= 0; }
  [[nodiscard]] double area() const { return double(rows.size()) * double(cols.size()); }
  [[nodiscard]] double volume() const { return area() * double(depth.size()); }

  [[nodiscard]] Box clipped_to(const Box& other) const {
    return {rows.clipped_to(other.rows), cols.clipped_to(other.cols), depth.clipped_to(other.depth)};
  }

  // What is left when `inner`, which lies inside this box, is taken out.
  [[nodiscard]] std::vector<Box> without(const Box& inner) const {
    std::vector<Box> rest;
    Box core = *this;
    // The axis with the most left over goes first, which keeps the pieces compact.
    auto axes = all_axes;
    std::ranges::sort(axes, {},
                      [&](Axis axis) { return std::pair(inner[axis].size() - core[axis].size(), axis); });
    for (const Axis axis : axes) {
      for (const Range side :
           {Range{core[axis].begin, inner[axis].begin}, {inner[axis].end, core[axis].end}}) {
        Box piece = core;
        piece[axis] = side;
        if (!piece.empty()) rest.insert(rest.begin(), piece);
      }
      core[axis] = inner[axis];
    }
    return rest;
  }
};

}  // namespace hetero::detail
