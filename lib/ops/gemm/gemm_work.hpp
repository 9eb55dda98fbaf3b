// A multiply, as work for the executor.
#pragma once

#include "core/flag_relay.hpp"
#include "cpu/cpu_worker.hpp"
#include "executor/work.hpp"
#include "ops/gemm/kept_copy.hpp"
#include "ops/gemm/kernel_spec.hpp"
#include "ops/gemm/tiling.hpp"

namespace hetero::detail {

// A first guess, for one core.
constexpr double seconds_per_flop(Type type) { return (is_double(type) ? 1 : 0.5) / 30e9; }

// The rest of a device's memory is for panels and tiles.
constexpr Index room_for_kept(Index memory) { return memory / 4 * 3; }

ProgramNeed gemm_program(const Arithmetic& arithmetic);

class GemmWork final : public Work {
 public:
  // `kept` holds the handles of A and of B, where they have one.
  GemmWork(const Problem& problem, Precision precision, bool checks, CpuWorker& cpu,
           std::array<KeptHandle, 2> kept)
      : problem_(problem), precision_(precision), checks_(checks), cpu_(cpu), kept_(std::move(kept)) {}

  [[nodiscard]] ProgramNeed program() const override {
    return gemm_program({problem_.operand_type(), precision_});
  }
  [[nodiscard]] const char* cpu_kernel() const override { return cpu_.kernel_name(); }
  StepShape lay_out(const Box& part, std::span<const ReadyDevice> devices, int threads) override;
  std::unique_ptr<CpuTile> cpu_tile(const Box& tile, int threads) override;
  DeviceWork device_work(int worker) override;
  [[nodiscard]] DeviceUse use_of(int worker, const ProgramFacts& program) const override;
  void begin() override;
  void end() override;

 private:
  struct OnDevice {
    const Device* device;
    std::array<bool, 2> keeps{};  // A, and B
    Index kept_bytes = 0;
    ProgramFacts kernel{};
    Tiling tiling{};
    std::shared_ptr<std::atomic<double>> redone{};  // set if that converts
  };

  [[nodiscard]] OnDevice lay_out_on(const ReadyDevice& ready, int devices) const;
  Problem target_of(int worker);

  const Problem problem_;
  const Precision precision_;
  const bool checks_;
  CpuWorker& cpu_;
  std::array<KeptHandle, 2> kept_;
  FlagRelay flags_;
  Workload workload_;
  std::vector<OnDevice> devices_;

  // When k is cut, the first worker to start adds its tiles to C, and each other one to a sum of its own.
  std::mutex mutex_;
  std::optional<int> adds_to_c_;
  std::map<int, Workspaces::Lease> partial_sums_;
};

}  // namespace hetero::detail
