#include "ops/gemm/tiling.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "opencl/slots.hpp"
#include "ops/gemm/kernel_spec.hpp"

namespace hetero::detail {
namespace {

constexpr Index longest_cell = 16384;
constexpr Index longest_side_of_a_wave = 2304;
constexpr Index largest_panel_bytes = 64 << 20;
constexpr Index largest_partial_sum_bytes = 16 << 20;
constexpr double small_term_bytes = 32 << 20;
// How far uploads and results may run ahead: at least, and at most.
constexpr Range raw_buffers{2, 12};
constexpr Range tile_buffers{2, 24};

// The size of the fewest equal parts of `size` that are no larger than `most`.
Index evened(Index size, Index most, Index grain) {
  return round_up(ceil_div(size, ceil_div(size, std::max(grain, round_down(most, grain)))), grain);
}

class Tiler {
 public:
  Tiler(const Problem& problem, const Workload& workload, const DeviceLimits& limits)
      : problem_(problem),
        workload_(workload),
        limits_(limits),
        size_{problem.m, problem.n, problem.k},
        reals_(reals_per_element(problem.type)),
        element_(element_bytes(problem.type)),
        operand_bytes_(element_bytes(problem.operand_type())),
        depth_grain_(std::max(deepest_stage, limits.kernel.block_depth)) {}

  Tiling choose() {
    Grid& grid = tiling_.grid;
    grid.cell = size_;
    grid.row_bytes = grid.col_bytes = double(operand_bytes_);
    grid.result_bytes = double(element_);
    choose_cell();
    choose_panel_depth();
    // Of a thin product on a kept copy, little but C crosses the link.
    const bool thin =
        limits_.holds_operand && std::min(problem_.m, problem_.n) <= 512 && !workload_.cut_depth;
    const double uploaded =
        double(problem_.m + problem_.n) * double(thin ? std::min<Index>(problem_.k, 256) : problem_.k);
    const double bytes = uploaded * double(operand_bytes_) + problem_.whole().area() * double(element_);
    // Other steps keep the device busy while a small one starts and ends, so that takes as few commands as it
    // can.
    const bool in_one_go =
        limits_.busy && bytes <= std::min(small_term_bytes, double(limits_.memory) / 128) &&
        tiling_.panel_depth >= problem_.k && bytes <= double(limits_.traits.largest_buffer) / 16 &&
        problem_.flops() <= launch_flops(limits_.traits, problem_.type) &&
        std::max(problem_.m, problem_.n) <= longest_cell;
    for (const Axis axis : {row_axis, col_axis}) {
      if (in_one_go) cell(axis) = round_up(size_[axis], grain(axis));
    }
    if (is_about_one_wave() && !in_one_go && !limits_.kernel.converts() && problem_.k >= 1024)
      tiling_.panel_depth = std::min(tiling_.panel_depth, round_up(ceil_div(problem_.k, 2), depth_grain_));
    fit_memory();
    if (workload_.cut_depth) {
      const Index deep_enough =
          std::max(problem_.k / 16 / limits_.devices, 4 * std::max(problem_.m, problem_.n));
      cell(depth_axis) = round_up(deep_enough, tiling_.panel_depth);
    }
    tiling_.slot_bytes = in_one_go ? slot_bytes_for(limits_.traits, bytes, limits_.devices, 3)
                                   : slot_bytes_for(limits_.traits, bytes, limits_.devices);
    return tiling_;
  }

 private:
  Index& cell(Axis axis) { return tiling_.grid.cell[axis]; }
  [[nodiscard]] Index grain(Axis axis) const {
    return std::max(workload_.grain[axis], axis == col_axis ? limits_.kernel.block_cols : 0);
  }
  [[nodiscard]] int compute_units() const { return limits_.traits.info.compute_units; }

  // Small cells start the pipeline sooner and end it sooner; large ones fill a large device. Rows count
  // reals. A tall cell does both: the last panel to arrive is a narrow one of B, and little waits for it.
  [[nodiscard]] std::pair<Index, Index> ideal_cell() const {
    if (workload_.cut_depth) return {longest_cell, longest_cell};
    const double side = std::sqrt(problem_.whole().area() * double(reals_));
    // With little or nothing to upload beside them, deep tiles should fill the device.
    if (limits_.holds_operand && is_large_device() && problem_.k >= 1024 && side <= 2048) return {2048, 2048};
    if (is_about_one_wave()) return {longest_side_of_a_wave, 768};
    if (side <= 1500) return {1024, 512};
    return {is_large_device() ? 2048 : 1024, is_large_device() && side > 6000 ? 2048 : 1024};
  }

  [[nodiscard]] bool is_large_device() const { return compute_units() > 32; }

  // A launch takes as long as its deepest block, however few blocks it has. Such a C cannot fill a large
  // device with many tiles, so it has few, and k is cut to start them before all of A has arrived.
  [[nodiscard]] bool is_about_one_wave() const {
    return is_large_device() && !limits_.holds_operand && !workload_.cut_depth &&
           std::max(problem_.m * reals_, problem_.n) <= longest_side_of_a_wave;
  }

  void choose_cell() {
    const auto [ideal_rows, ideal_cols] = ideal_cell();
    // Where one side of C is short, the cell makes up for it along the other.
    const Index area = ideal_rows * ideal_cols / reals_;
    const Index cols = std::clamp(area / problem_.m, ideal_cols, longest_cell);
    cell(col_axis) = evened(problem_.n, cols, grain(col_axis));
    const Index rows = std::min(area / std::min(ideal_cols, cell(col_axis)), longest_cell);
    cell(row_axis) = evened(problem_.m, rows, grain(row_axis));
    if (is_large_device() && ideal_rows == 2048) fill_waves();
  }

  // A launch takes a whole number of rounds of the compute units, so a near miss wastes one for each tile.
  void fill_waves() {
    const auto waves = [&](Index rows, Index cols) {
      Index total = 0;
      for (const auto& [tall, down] : {std::pair{rows, problem_.m / rows}, {problem_.m % rows, 1}}) {
        for (const auto& [wide, across] : {std::pair{cols, problem_.n / cols}, {problem_.n % cols, 1}}) {
          const Index blocks =
              ceil_div(tall, limits_.kernel.block_rows) * ceil_div(wide, limits_.kernel.block_cols);
          total += down * across * ceil_div(blocks, compute_units());
        }
      }
      return total;
    };
    const Extent even = tiling_.grid.cell;
    constexpr Index reach = 4;
    for (Index i = -reach; i <= reach; ++i) {
      for (Index j = -reach; j <= reach; ++j) {
        const Index rows = even[row_axis] + i * grain(row_axis);
        const Index cols = even[col_axis] + j * grain(col_axis);
        if (rows <= 0 || cols <= 0 || waves(rows, cols) * 50 >= waves(cell(row_axis), cell(col_axis)) * 49)
          continue;
        cell(row_axis) = rows;
        cell(col_axis) = cols;
      }
    }
  }

  void choose_panel_depth() {
    const double flops_per_term = flops_per_point(problem_.type) * double(cell(row_axis) * cell(col_axis));
    const Index by_launch = std::max<Index>(
        256, Index(std::min(1e6, launch_flops(limits_.traits, problem_.type) / flops_per_term)));
    // Emulation proves every entry again for each panel.
    const Index bytes = largest_panel_bytes * (limits_.kernel.converts() ? 2 : 1);
    const Index by_bytes = bytes / (std::max(cell(row_axis) * reals_, cell(col_axis)) * reals_ * 8);
    tiling_.panel_depth = evened(problem_.k, std::min({by_launch, by_bytes, deepest_panel}), depth_grain_);
  }

  // Sizes the buffers for the present cell, with as few as will do. True if they fit.
  bool fits(Reuse reuse) {
    tiling_.grid.reuse = reuse;
    for (const Axis axis : {row_axis, col_axis}) {
      const Axis other = axis == row_axis ? col_axis : row_axis;
      Retain& retain = tiling_.retain[axis];
      if (reuse == Reuse::all_panels) {
        retain = size_[other] <= cell(other) ? Retain::one_cell : Retain::every_cell;
      } else {
        retain = reuse == Reuse::one_row_panel && axis == row_axis ? Retain::one_cell : Retain::one_panel;
      }
      tiling_.panel_count[axis] =
          (retain == Retain::one_panel ? 1 : ceil_div(problem_.k, tiling_.panel_depth)) *
          (retain == Retain::every_cell ? ceil_div(size_[axis], cell(axis)) : 1);
      tiling_.panel_bytes[axis] = cell(axis) * (axis == row_axis ? reals_ : 1) * tiling_.panel_depth *
                                  reals_ * limits_.kernel.packed_bytes;
    }
    tiling_.raw_bytes = std::max(cell(row_axis), cell(col_axis)) * tiling_.panel_depth * operand_bytes_;
    tiling_.tile_bytes = cell(row_axis) * cell(col_axis) * element_;
    tiling_.scratch_bytes = cell(row_axis) * reals_ * cell(col_axis) * limits_.kernel.scratch_bytes;
    // Twice the least, where that is not what stands in the way, so that the pipeline flows.
    const bool tiny = cell(row_axis) == grain(row_axis) && cell(col_axis) == grain(col_axis);
    tiling_.raw_count = int(raw_buffers.begin) * (tiny ? 1 : 2);
    tiling_.tile_count = int(tile_buffers.begin) + (tiny ? 0 : 1);
    return tiling_.fits(limits_);
  }

  // Halves whatever takes the most room until the buffers fit. False if they never do.
  bool shrink_to_fit(Reuse reuse, bool may_shrink_rows) {
    const auto halve = [](Index& size, Index grain) {
      return std::exchange(size, round_up(ceil_div(size, 2), grain)) != size;
    };
    while (!fits(reuse)) {
      const bool rows_first = cell(row_axis) * reals_ > cell(col_axis) || cell(col_axis) == grain(col_axis);
      const Axis longer = may_shrink_rows && rows_first ? row_axis : col_axis;
      if (tiling_.raw_bytes > tiling_.tile_bytes / 2 && halve(tiling_.panel_depth, depth_grain_)) continue;
      if (!halve(cell(longer), grain(longer)) && !halve(tiling_.panel_depth, depth_grain_)) return false;
    }
    return true;
  }

  // With too little memory for all panels, a band of A stays while B streams past it, once for each band.
  bool fit_one_band() {
    const Tiling square = tiling_;
    const Index row_bytes =
        reals_ * reals_ * limits_.kernel.packed_bytes * round_up(problem_.k, depth_grain_);
    const Index rows = std::min(longest_cell, limits_.memory / 10 * 7 / row_bytes);
    if (rows < std::max(grain(row_axis), cell(row_axis) / 2)) return false;
    const Index area = cell(row_axis) * cell(col_axis);
    cell(row_axis) = evened(problem_.m, rows, grain(row_axis));
    cell(col_axis) = evened(problem_.n, area / cell(row_axis), grain(col_axis));
    choose_panel_depth();
    if (shrink_to_fit(Reuse::one_row_panel, false)) return true;
    tiling_ = square;
    return false;
  }

  void fit_memory() {
    if (workload_.cut_depth || !(fits(Reuse::all_panels) || fit_one_band())) shrink_to_fit(Reuse::none, true);
    // With room to spare, sizes are rounded up so that steps of like shapes share their buffers.
    if (4 * tiling_.device_bytes() <= limits_.memory &&
        2 * tiling_.largest_buffer() <= limits_.traits.largest_buffer) {
      for (Index* bytes :
           {&tiling_.panel_bytes[0], &tiling_.panel_bytes[1], &tiling_.raw_bytes, &tiling_.tile_bytes}) {
        *bytes = Index(std::bit_ceil(std::uint64_t(*bytes)));
      }
      if (tiling_.scratch_bytes > 0)
        tiling_.scratch_bytes = Index(std::bit_ceil(std::uint64_t(tiling_.scratch_bytes)));
    }
    const auto spare = [&] { return std::max<Index>(0, limits_.memory - tiling_.device_bytes()); };
    tiling_.raw_count = int(std::min(raw_buffers.end, tiling_.raw_count + spare() / 2 / tiling_.raw_bytes));
    tiling_.tile_count = int(std::min(tile_buffers.end, tiling_.tile_count + spare() / tiling_.tile_bytes));
  }

  const Problem& problem_;
  const Workload& workload_;
  const DeviceLimits& limits_;
  Extent size_;
  Index reals_;
  Index element_;  // of a tile
  Index operand_bytes_;
  Index depth_grain_;
  Tiling tiling_;
};

}  // namespace

Workload gemm_workload(const Problem& problem, const Box& part, bool may_cut_depth) {
  return {.whole = part,
          .grain = {widest_block / reals_per_element(problem.type), widest_block, 256},
          // Cutting k sends each worker its own part of both A and B, at the price of a partial sum of C
          // each. A 16-bit C cannot hold one.
          .cut_depth = may_cut_depth && !problem.narrow_c && problem.k >= 1024 &&
                       problem.k >= 16 * std::max(problem.m, problem.n) &&
                       problem.m * problem.n * element_bytes(problem.type) <= largest_partial_sum_bytes,
          .work_per_point = flops_per_point(problem.type),
          .triangle = problem.triangle};
}

// A tenth of a second at the rate of the weakest units there are: far below a display's watchdog.
double launch_flops(const Traits& device, Type type) {
  const double flops_per_cycle = is_double(type) ? 2 : 16;
  return 0.1 * flops_per_cycle * device.info.compute_units * std::max(device.clock_mhz, 300) * 1e6;
}

Tiling choose_tiling(const Problem& problem, const Workload& workload, const DeviceLimits& limits) {
  return Tiler(problem, workload, limits).choose();
}

}  // namespace hetero::detail
