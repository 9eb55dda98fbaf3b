// A batch on one device: a tile is some of its matrices, and one pass uploads, multiplies and merges them.
#pragma once

#include "core/batch.hpp"
#include "core/flag_relay.hpp"
#include "cpu/cpu_worker.hpp"
#include "opencl/device.hpp"

namespace hetero::detail {

// Each operand has this many buffers, so that uploading, computing and downloading overlap.
inline constexpr int batch_tiles_in_flight = 4;

struct BatchRecipe {
  Batch batch;
  Index largest_tile = 0;  // in matrices
  Index slot_bytes = 0;
  std::array<std::shared_ptr<const void>, 2> pinned;  // set if the As, or the Bs, need no staging
  bool check_every_tile = false;
  CpuWorker* cpu = nullptr;    // for the checks
  FlagRelay* flags = nullptr;  // for the merges
};

PassBuilderFactory batch_passes(BatchRecipe recipe);

}  // namespace hetero::detail
