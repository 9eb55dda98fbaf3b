// Turns a recording into passes for the pipeline. Each pass is a short run of launches, so that a stop, the
// watchdog and progress stay prompt. Transfers go through buffers of their own, which lets them overlap
// kernels that work on the same matrix, and which is where a layout or a conjugation ends.
#pragma once

#include "ops/device/commands.hpp"
#include "ops/gemm/kept_copy.hpp"

namespace hetero::detail {

struct ReplayRecipe {
  std::shared_ptr<const Recording> recording;
  std::string gemm_key;
  std::shared_ptr<DeviceState> state;  // goes up first, and comes down last
  Index slot_bytes = 0;
  std::optional<KeptCopy> kept{};  // of the first matrix, if the program keeps that
  Index kept_bytes = 0;
  std::shared_ptr<HostTask> before_merging{};
  std::shared_ptr<std::atomic<double>> seconds_done =
      std::make_shared<std::atomic<double>>(0);  // of the recording's

  // It has a column for each download, and then one for the state.
  [[nodiscard]] Box tile() const { return {{0, 1}, {0, recording->downloads + 1}, {0, 1}}; }
};

struct ReplayMemory {
  Index bytes;
  int transfer_buffers;  // which are among those
};

// Nothing if it does not fit the device.
std::optional<ReplayMemory> memory_for(const Device& device, const ReplayRecipe& recipe);

DeviceWork replay(const ReplayRecipe& recipe, const ReplayMemory& memory);

}  // namespace hetero::detail
