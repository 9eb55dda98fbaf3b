// Chooses the size of tiles, panels and staging slots for one multiply on one device.
#pragma once

#include "core/problem.hpp"
#include "core/workload.hpp"
#include "opencl/device.hpp"

namespace hetero::detail {

// `part` is what is left of the problem.
Workload gemm_workload(const Problem& problem, const Box& part, bool may_cut_depth);

// The most that one launch may do.
double launch_flops(const Traits& device, Type type);

struct DeviceLimits {
  const Traits& traits;
  const ProgramFacts& kernel;
  Index memory = 0;
  int devices = 1;             // in the step
  bool busy = false;           // with other steps
  bool holds_operand = false;  // in a kept copy
};

// Which of an operand's packed panels stay on the device during the step.
enum class Retain { every_cell, one_cell, one_panel };

struct Tiling {
  // Emulation's tally, and a number for each tile.
  static constexpr Index small_buffers_bytes = 1024;

  Grid grid;
  Index panel_depth = 0;
  Index slot_bytes = 0;
  std::array<Retain, 2> retain{};  // of A, and of B

  // Device buffers: packed panels of A and B, panels as uploaded, and tiles of C.
  std::array<Index, 2> panel_bytes{};
  std::array<Index, 2> panel_count{};
  Index raw_bytes = 0;
  int raw_count = 0;
  Index tile_bytes = 0;
  int tile_count = 0;
  Index scratch_bytes = 0;  // for emulation

  [[nodiscard]] Index device_bytes() const {
    return panel_bytes[0] * panel_count[0] + panel_bytes[1] * panel_count[1] + raw_bytes * raw_count +
           tile_bytes * tile_count + (scratch_bytes > 0 ? scratch_bytes + small_buffers_bytes : 0);
  }
  [[nodiscard]] Index largest_buffer() const {
    return std::max({panel_bytes[0], panel_bytes[1], raw_bytes, tile_bytes, scratch_bytes});
  }
  [[nodiscard]] bool fits(const DeviceLimits& limits) const {
    return device_bytes() <= limits.memory && largest_buffer() <= limits.traits.largest_buffer;
  }
};

Tiling choose_tiling(const Problem& problem, const Workload& workload, const DeviceLimits& limits);

}  // namespace hetero::detail
