// The CPU's side of a multiply. It writes its tiles straight into C.
#pragma once

#include <memory>

#include "core/batch.hpp"
#include "core/cpu_tile.hpp"
#include "cpu/cpu_kernel.hpp"
#include "cpu/workspace.hpp"

namespace hetero::detail {

// Less work than this is done before another thread has woken up.
inline constexpr double flops_per_woken_thread = 2e6;

class CpuWorker {
 public:
  explicit CpuWorker(const CpuKernel& kernel) : kernel_(kernel) {}

  [[nodiscard]] const char* kernel_name() const { return kernel_.name; }
  [[nodiscard]] const StripKernel& strips(Type type) const {
    return (is_double(type) ? kernel_.f64.strips : kernel_.f32.strips)[is_complex(type) ? 1 : 0];
  }
  [[nodiscard]] const VectorKernel& vectors(Type type) const {
    return (is_double(type) ? kernel_.f64.vectors : kernel_.f32.vectors)[is_complex(type) ? 1 : 0];
  }
  [[nodiscard]] int core_speed_ratio() const { return kernel_.core_speed_ratio; }
  Workspaces& workspaces() { return workspaces_; }

  // On the calling thread. Small products take no lock and allocate nothing.
  void multiply(const Batch& batch, const Pause& pause = {});
  void multiply(const Problem& problem) { multiply({problem, 1}); }
  // Far slower, but it cannot fail.
  void multiply_without_memory(const Problem& problem);

  std::unique_ptr<CpuTile> tile(const Problem& problem, int threads);

 private:
  const CpuKernel& kernel_;
  Workspaces workspaces_;
};

}  // namespace hetero::detail
