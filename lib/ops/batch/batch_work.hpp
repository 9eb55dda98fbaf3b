// A batch of small multiplies, as work for the executor. Each matrix is done whole, by one worker.
#pragma once

#include "core/batch.hpp"
#include "core/flag_relay.hpp"
#include "cpu/cpu_worker.hpp"
#include "executor/settings.hpp"
#include "executor/work.hpp"

namespace hetero::detail {

class BatchWork final : public Work {
 public:
  // False if the matrices are so large, or so few, that each is better split by itself.
  static bool suits(const Batch& batch);

  BatchWork(const Batch& batch, const Settings& settings, CpuWorker& cpu)
      : batch_(batch), settings_(settings), cpu_(cpu) {}

  [[nodiscard]] ProgramNeed program() const override;
  [[nodiscard]] const char* cpu_kernel() const override { return cpu_.kernel_name(); }
  StepShape lay_out(const Box& part, std::span<const ReadyDevice> devices, int threads) override;
  std::unique_ptr<CpuTile> cpu_tile(const Box& tile, int threads) override;
  DeviceWork device_work(int worker) override;

 private:
  struct Sizes {
    Index cell;  // the most matrices in a tile
    Index slot_bytes;
  };

  const Batch batch_;
  const Settings& settings_;
  CpuWorker& cpu_;
  FlagRelay flags_;
  std::span<const ReadyDevice> devices_;
  std::vector<Sizes> sizes_;  // for each device
};

}  // namespace hetero::detail
