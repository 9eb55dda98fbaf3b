// All that a Context holds in one process. A call starts here, once its arguments have been checked.
#pragma once

#include "api/device_gate.hpp"
#include "api/kept_matrices.hpp"
#include "cpu/cpu_worker.hpp"
#include "executor/call_log.hpp"
#include "executor/executor.hpp"
#include "ops/job/parameter.hpp"

namespace hetero::detail {

class Instance {
 public:
  explicit Instance(const Settings& settings);

  [[nodiscard]] int generation() const { return generation_; }
  Executor& executor() { return executor_; }
  KeptMatrices& kept() { return kept_; }

  void gemm(const Problem& problem, const CallOptions& call);
  void run(const Job& job, std::span<const JobArgument> arguments, const JobFunction& function);

 private:
  // What every call ends with.
  void conclude(const CallOptions& call, const Report& report);

  const int generation_;
  CallLog log_;
  CpuWorker cpu_;
  KeptMatrices kept_;
  DeviceGate gate_;
  Executor executor_;
};

}  // namespace hetero::detail
