// All that a Context holds in one process. A call starts here, once its arguments have been checked.
#pragma once

#include "api/device_gate.hpp"
#include "api/kept_matrices.hpp"
#include "cpu/cpu_worker.hpp"
#include "engine/call_log.hpp"
#include "engine/engine.hpp"
#include "job/parameter.hpp"

namespace hetero::detail {

class Instance {
 public:
  explicit Instance(const Settings& settings);

  [[nodiscard]] int generation() const { return generation_; }
  Engine& engine() { return engine_; }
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
  Engine engine_;
};

}  // namespace hetero::detail
