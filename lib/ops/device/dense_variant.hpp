// The sizes with which the kernels of kernels/opencl/dense are built, as data.
#pragma once

#include <bit>

#include "core/block.hpp"
#include "ops/gemm/kernel_spec.hpp"

namespace hetero::detail {

// As far as is known of it. Gaming cards do doubles at a sixteenth of their rate in floats, or less.
inline bool has_slow_arithmetic(const Traits& device, Type type) {
  return is_double(type) && device.info.kind != DeviceKind::cpu && !is_data_centre_chip(device);
}

struct DenseVariant {
  // A row of it fits a work-item's registers.
  static constexpr Index narrow_panel = 32;
  // A work-item of lu_strips.cl has one of these numbers of rows.
  static constexpr std::array<Index, 3> rows_in_strips{2, 4, 8};

  // It keeps 128 bytes of its strip at most.
  static Index strip_width(Type type, Index rows_each) {
    return std::min<Index>(8, 128 / element_bytes(type) / rows_each);
  }

  Index group;        // work-items; also the largest order for substitution
  Index strip_group;  // 0 if it has no strips

  // The rows that a work-group of kernels/opencl/dense/group.cl takes at once.
  [[nodiscard]] Index lanes() const { return group / 4; }
  // The side of what a work-group of update.cl computes.
  [[nodiscard]] Index update_tile() const { return group == 256 ? 64 : 32; }

  [[nodiscard]] bool suits(const Traits& device, Type type) const {
    // On a CPU a barrier costs a loop over the group. Strips leave a panel's arithmetic to few compute units.
    return std::max(group, strip_group) <= device.largest_group &&
           (device.info.kind != DeviceKind::cpu || group <= 64) &&
           (strip_group == 0 || !has_slow_arithmetic(device, type));
  }

  // The place in rows_in_strips for an LU panel of this height; nothing if it takes a launch for each column.
  [[nodiscard]] std::optional<std::size_t> strips_for(Index rows) const {
    for (std::size_t place = 0; place < rows_in_strips.size(); ++place) {
      if (rows <= rows_in_strips[place] * strip_group) return place;
    }
    return std::nullopt;
  }

  // More strips only occupy more compute units, and spare the small products between panels.
  [[nodiscard]] Index lu_panel_width(Index rows) const {
    return strips_for(rows) ? strip_group / 8 : narrow_panel;
  }

  [[nodiscard]] int launches_for(const Block& panel) const {
    const auto place = strips_for(panel.rows);
    if (!place) return int(panel.cols) + 1;
    return int(ceil_div(panel.cols, strip_width(panel.type, rows_in_strips[*place])));
  }
};

// How kernels/opencl/dense/reduction.cl cuts a panel's matrix among work-groups.
struct ReductionCuts {
  static constexpr Index stretch = 64;

  // Taller strips leave fewer sums to add, as long as there are enough groups.
  explicit ReductionCuts(const Block& a)
      : height(std::clamp<Index>(Index(std::bit_ceil(std::size_t(a.rows))) / 16, stretch, 1024)),
        stretches(ceil_div(a.cols, stretch)),
        strips(ceil_div(a.rows, height)) {}

  [[nodiscard]] Index columns_of_sums() const { return 3 + stretches + 2 * strips; }

  Index height;
  Index stretches;
  Index strips;
};

// The best first; each later one asks less of the device.
inline constexpr std::array<DenseVariant, 4> dense_variants{{{256, 1024}, {256, 0}, {64, 256}, {64, 0}}};

}  // namespace hetero::detail
