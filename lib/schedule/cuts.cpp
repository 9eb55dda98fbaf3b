#include "schedule/cuts.hpp"

#include <cmath>
#include <numeric>

namespace hetero::detail {
namespace {

// Columns win a tie, since they are contiguous in C.
Axis longer_axis(const Workload& workload, const Box& box) {
  if (workload.cut_depth) return depth_axis;
  return box.rows.size() > box.cols.size() ? row_axis : col_axis;
}

// The multiple of `grain`, or end of `range`, that is nearest to `fraction` of the way along it.
Index cut_at(Range range, double fraction, Index grain) {
  const double wanted = double(range.begin) + fraction * double(range.size());
  const Index below = std::clamp(round_down(Index(wanted), grain), range.begin, range.end);
  const Index above = std::clamp(round_down(Index(wanted), grain) + grain, range.begin, range.end);
  return wanted - double(below) < double(above) - wanted ? below : above;
}

// How far along `axis` the front part of the box has this fraction of its work.
double reach_of(const Workload& workload, const Box& box, Axis axis, double fraction) {
  if (!workload.triangle || box.empty()) return fraction;
  Box front = box;
  Range search = box[axis];
  while (search.size() > 1) {
    front[axis].end = search.begin + search.size() / 2;
    (workload.work(front) < fraction * workload.work(box) ? search.begin : search.end) = front[axis].end;
  }
  return double(search.end - box[axis].begin) / double(box[axis].size());
}

struct Bisection {
  const Workload& workload;
  std::span<const double> shares;
  const Extent& grain;
  std::vector<Box> regions;

  [[nodiscard]] double sum(std::span<const int> workers) const {
    return std::accumulate(workers.begin(), workers.end(), 0.0,
                           [&](double s, int w) { return s + shares[w]; });
  }

  void divide(Box box, std::span<const int> workers) {
    box = workload.triangle.trimmed(box);
    if (workers.size() == 1) {
      regions[workers[0]] = box;
      return;
    }
    const double total = sum(workers);
    std::size_t count = 1;
    while (count + 1 < workers.size() && sum(workers.first(count)) + shares[workers[count]] / 2 <= total / 2)
      ++count;
    const Axis axis = longer_axis(workload, box);
    Box front = box;
    Box back = box;
    const double reach = reach_of(workload, box, axis, sum(workers.first(count)) / total);
    front[axis].end = back[axis].begin = cut_at(box[axis], reach, grain[axis]);
    divide(front, workers.first(count));
    divide(back, workers.subspan(count));
  }
};

std::vector<Range> cells_along(Range range, Index cell) {
  std::vector<Range> cells;
  for (Index at = round_down(range.begin, cell); at < range.end; at += cell) {
    cells.push_back(range.clipped_to({at, at + cell}));
  }
  return cells;
}

// Keeps about `fraction` of the range, and at least what lies in its first or last grain.
Range shortened(Range range, double fraction, Index grain, End end) {
  if (end == End::front) {
    const Index least = std::min(range.end, round_down(range.begin, grain) + grain);
    return {range.begin, std::max(least, cut_at(range, fraction, grain))};
  }
  const Index most = std::max(range.begin, round_down(range.end - 1, grain));
  return {std::min(most, cut_at(range, 1 - fraction, grain)), range.end};
}

}  // namespace

std::vector<Box> regions_for(const Workload& workload, std::span<const double> shares, const Extent& grain) {
  std::vector<int> workers;
  for (int worker = 0; worker < std::ssize(shares); ++worker) {
    if (shares[worker] > 0) workers.push_back(worker);
  }
  std::ranges::sort(workers, std::greater{}, [&](int worker) { return std::pair(shares[worker], worker); });
  Bisection bisection{workload, shares, grain, std::vector<Box>(shares.size())};
  bisection.divide(workload.whole, workers);
  return std::move(bisection.regions);
}

std::vector<Box> tiles_in(const Grid& grid, const Box& region) {
  std::vector<Box> tiles;
  if (region.empty()) return tiles;
  const auto rows = cells_along(region.rows, grid.cell[row_axis]);
  const auto cols = cells_along(region.cols, grid.cell[col_axis]);
  if (grid.reuse != Reuse::all_panels) {
    for (const Range depth : cells_along(region.depth, grid.cell[depth_axis])) {
      for (const Range row : rows) {
        for (const Range col : cols) tiles.push_back({row, col, depth});
      }
    }
    return tiles;
  }
  // A growing square: each new panel is multiplied with all those of the other kind that came before it.
  for (std::size_t i = 0, j = 0; i < rows.size() || j < cols.size();) {
    if (j == cols.size() ||
        (i < rows.size() && Index(i) * grid.cell[row_axis] <= Index(j) * grid.cell[col_axis])) {
      for (std::size_t col = 0; col < j; ++col) tiles.push_back({rows[i], cols[col], region.depth});
      ++i;
    } else {
      for (std::size_t row = 0; row < i; ++row) tiles.push_back({rows[row], cols[j], region.depth});
      ++j;
    }
  }
  return tiles;
}

Box last_cell_of(const Grid& grid, const Box& box) {
  Box part = box;
  for (const Axis axis : all_axes) {
    part[axis].begin = std::max(box[axis].begin, round_down(box[axis].end - 1, grid.cell[axis]));
  }
  return part;
}

Box strip_of(const Workload& workload, const Box& box, double fraction) {
  const Axis axis = longer_axis(workload, box);
  Box strip = box;
  strip[axis] = shortened(box[axis], fraction, workload.grain[axis], End::front);
  return strip;
}

Box corner_of(const Workload& workload, const Box& box, double fraction, End end) {
  // A sliver of a remainder would cost more as a tile of its own than it adds to this one.
  if (fraction > 0.85) return box;
  fraction = std::max(fraction, 0.0);
  const Axis axis = longer_axis(workload, box);
  Box part = box;
  if (workload.cut_depth) {
    part.depth = shortened(box.depth, fraction, workload.grain[axis], end);
    return part;
  }
  // One cut leaves one remainder, but a strip thinner than 1 in 4 needs too much input for its work.
  const Axis other = axis == row_axis ? col_axis : row_axis;
  const double aspect = double(box[other].size()) / double(box[axis].size());
  const double along = fraction < aspect / 4 ? std::sqrt(fraction * aspect) : fraction;
  part[axis] = shortened(box[axis], along, workload.grain[axis], end);
  const double across = fraction * box.area() / part.area();
  if (across < 0.6) part[other] = shortened(box[other], across, workload.grain[other], end);
  return part;
}

}  // namespace hetero::detail
