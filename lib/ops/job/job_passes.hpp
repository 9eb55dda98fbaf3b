// A job on one device: each tile is one pass, which uploads its slices and downloads its results.
#pragma once

#include "opencl/device.hpp"
#include "ops/job/reductions.hpp"

namespace hetero::detail {

// Each slice has this many buffers, so that uploading, computing and downloading overlap.
inline constexpr int job_tiles_in_flight = 4;

struct JobRecipe {
  std::vector<Parameter> parameters;
  std::vector<std::shared_ptr<const void>> pinned;  // set for each array that needs no staging
  Index largest_tile = 0;                           // in rows
  Index slot_bytes = 0;
  Reductions* reductions = nullptr;  // for merges only
  // For check=on, in place of the merge: does these rows on the CPU. False if the device's slices disagree.
  std::function<bool(Range rows, std::span<const std::byte* const> slices)> redo;
};

PassBuilderFactory job_passes(JobRecipe recipe);

}  // namespace hetero::detail
