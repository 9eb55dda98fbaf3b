// A multiply, as a task for the executor.
#pragma once

#include "cpu/cpu_worker.hpp"
#include "executor/settings.hpp"
#include "executor/work.hpp"
#include "ops/gemm/kernel_spec.hpp"
#include "ops/gemm/tiling.hpp"

namespace hetero::detail {

// Stands for one kept matrix. Devices drop its panels once it has expired.
using KeptHandle = std::shared_ptr<const void>;

ProgramNeed gemm_program(const Arithmetic& arithmetic);

class GemmWork final : public Work {
 public:
  // `kept` holds the handles of A and of B, where they have one.
  GemmWork(const Problem& problem, const Settings& settings, CpuWorker& cpu, std::array<KeptHandle, 2> kept)
      : problem_(problem), settings_(settings), cpu_(cpu), kept_(std::move(kept)) {}

  [[nodiscard]] ProgramNeed program() const override {
    return gemm_program({problem_.type, settings_.precision});
  }
  [[nodiscard]] const char* cpu_kernel() const override { return cpu_.kernel_name(); }
  StepShape begin(const Box& part, std::span<const ReadyDevice> devices, int threads) override;
  std::unique_ptr<CpuTile> cpu_tile(const Box& tile, int threads) override;
  PassBuilderFactory passes(int worker) override;
  void conclude() override;

 private:
  Problem target_of(int worker);
  [[nodiscard]] std::shared_ptr<const void> pinned(const Device& device, Axis axis) const;

  const Problem problem_;
  const Settings& settings_;
  CpuWorker& cpu_;
  std::array<KeptHandle, 2> kept_;
  std::span<const ReadyDevice> devices_;
  Tiling tiling_;

  // When k is cut, the first worker to start adds its tiles to C, and each other one to a sum of its own.
  std::mutex mutex_;
  std::optional<int> adds_to_c_;
  std::map<int, Workspaces::Lease> partial_sums_;
};

}  // namespace hetero::detail
