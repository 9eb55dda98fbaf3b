// trsm or trmm with many right-hand sides, as work for the executor. Its boxes have a row for each column of
// B, and whoever takes some does all their substitution. So B crosses the link once each way.
#pragma once

#include "executor/work.hpp"
#include "ops/triangle/triangle_passes.hpp"

namespace hetero::detail {

class TriangleWork final : public Work {
 public:
  // B is general. `block_size` is that of the diagonal blocks.
  TriangleWork(TriangleProblem problem, Index block_size, bool checks, CpuWorker& cpu);

  [[nodiscard]] Box whole() const { return {{0, problem_.b.cols}, {0, 1}, {0, 1}}; }

  [[nodiscard]] ProgramNeed program() const override;
  [[nodiscard]] const char* cpu_kernel() const override { return cpu_.kernel_name(); }
  StepShape lay_out(const Box& part, std::span<const ReadyDevice> devices, int threads) override;
  std::unique_ptr<CpuTile> cpu_tile(const Box& tile, int threads) override;
  DeviceWork device_work(int worker) override;

 private:
  TriangleProblem problem_;
  const Index block_size_;
  const bool checks_;
  CpuWorker& cpu_;
  std::vector<TriangleOrder> orders_;  // for each device
};

}  // namespace hetero::detail
