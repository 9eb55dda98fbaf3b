#include "schedule/forecast.hpp"

#include <bit>
#include <cmath>

namespace hetero::detail {

Holdings::Holdings(const Workload& workload, const Profile& profile)
    : workload_(&workload),
      grid_(profile.grid),
      // What a whole cell wastes is in the worker's rate.
      filling_work_(
          std::min(profile.least_work, workload.work_of(grid_.cell[row_axis], grid_.cell[col_axis]))) {
  if (grid_.reuse == Reuse::none) return;
  for (const Axis axis : {row_axis, col_axis}) {
    held_[axis].resize(ceil_div(workload.whole[axis].end, grid_.cell[axis]));
  }
}

std::uint64_t Holdings::slices_of(const Box& tile, Axis axis) const {
  const Index cell = grid_.cell[axis];
  const Index offset = tile[axis].begin % cell;
  const Index first = offset * 64 / cell;
  const Index end = std::min<Index>(64, ceil_div((offset + tile[axis].size()) * 64, cell));
  return ~std::uint64_t{0} >> (64 - (end - first)) << first;
}

double Holdings::missing_part(const Box& tile, Axis axis) const {
  if (grid_.reuse == Reuse::none) return 1;
  const std::uint64_t needed = slices_of(tile, axis);
  const std::uint64_t held = held_[axis][tile[axis].begin / grid_.cell[axis]];
  return double(std::popcount(needed & ~held)) / std::popcount(needed);
}

Load Holdings::load_of(const Box& tile) const {
  const double per_term = missing_part(tile, row_axis) * double(tile.rows.size()) * grid_.row_bytes +
                          missing_part(tile, col_axis) * double(tile.cols.size()) * grid_.col_bytes;
  // A tile that leaves cores idle, or has short columns, takes less time only by about the root of its size.
  const double work = workload_->work(tile);
  return {std::max(work, std::sqrt(work * filling_work_)), per_term * double(tile.depth.size()),
          tile.area() * grid_.result_bytes};
}

Load Holdings::take(const Box& tile) {
  const Load load = load_of(tile);
  if (grid_.reuse == Reuse::none) return load;
  const Index row_cell = tile.rows.begin / grid_.cell[row_axis];
  if (grid_.reuse == Reuse::all_panels) {
    held_[col_axis][tile.cols.begin / grid_.cell[col_axis]] |= slices_of(tile, col_axis);
  } else if (held_[row_axis][row_cell] == 0) {
    std::ranges::fill(held_[row_axis], 0);
  }
  held_[row_axis][row_cell] |= slices_of(tile, row_axis);
  return load;
}

}  // namespace hetero::detail
