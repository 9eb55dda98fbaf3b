// Chooses the size of tiles, panels and staging slots for one multiply on a set of devices.
#pragma once

#include "core/problem.hpp"
#include "core/workload.hpp"

namespace hetero::detail {

// What the devices of a call have in common: the least of each resource, and the largest blocks.
struct DeviceLimits {
  int devices = 0;
  int compute_units = 1;  // of the largest
  Index block_rows = 1;
  Index block_cols = 1;
  Index packed_bytes = 4;
  Index memory = Index{1} << 60;
  Index largest_buffer = Index{1} << 60;
  double launch_flops = 1e30;  // the most that one launch may do
};

// Which of an operand's panels stay on a device during the call.
enum class Retain { every_cell, one_cell, one_panel };

struct Tiling {
  Workload workload;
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

  [[nodiscard]] Index device_bytes() const {
    return panel_bytes[0] * panel_count[0] + panel_bytes[1] * panel_count[1] + raw_bytes * raw_count +
           tile_bytes * tile_count;
  }
};

// `part` is what is left of the problem; `kept` says which of A and B should stay for later calls.
Tiling choose_tiling(const Problem& problem, const Box& part, const DeviceLimits& limits,
                     std::array<bool, 2> kept);

}  // namespace hetero::detail
