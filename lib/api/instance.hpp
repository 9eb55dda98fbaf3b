// All that a Context holds in one process. A call starts here, once its arguments have been checked.
#pragma once

#include "api/in_flight.hpp"
#include "api/kept_matrices.hpp"
#include "api/routine.hpp"
#include "cpu/cpu_worker.hpp"
#include "executor/async_call.hpp"
#include "executor/call_log.hpp"
#include "executor/executor.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/job/parameter.hpp"

namespace hetero::detail {

class Instance {
 public:
  struct Started {
    std::shared_ptr<AsyncCall> call;
    std::shared_ptr<InFlight::Claim> claim;
  };

  struct Finished {
    Index info = 0;
    FloatFlags flags = 0;  // that are due to the caller
  };

  explicit Instance(const Settings& settings);

  [[nodiscard]] int generation() const { return generation_; }
  Executor& executor() { return executor_; }
  KeptMatrices& kept() { return kept_; }

  // These two return the flags that are due to the caller.
  FloatFlags gemm(const Problem& problem, const CallOptions& options);
  FloatFlags gemm(const Batch& batch, const CallOptions& options);
  Started gemm_async(const Problem& problem, const CallOptions& options);
  void run(const Job& job, std::span<const JobArgument> arguments, const JobFunction& function);
  Finished run(Routine routine, const CallOptions& options);
  void trim();

 private:
  using KeptHandles = std::array<KeptHandle, 2>;

  // Whether the calling thread does it alone, at once.
  [[nodiscard]] bool is_solo(const Batch& batch, const CallOptions& options) const;
  FloatFlags multiply(const Problem& problem, KeptHandles kept, const CallOptions& options);
  [[nodiscard]] GemmWork work_for(const Problem& problem, KeptHandles kept);
  void multiply_in_turn(Call& call, const Batch& batch, Start start, Trace* trace);
  // Does it solo, or else through run_split(call, start), and fills the report. Returns what that raised.
  template <class RunSplit>
  FloatFlags perform(const Batch& batch, const Box& box, int kind, const CallOptions& options,
                     RunSplit run_split);
  // What every call ends with.
  void conclude(const CallOptions& options, Report& report, const char* operation);

  const int generation_;
  CallLog log_;
  CpuWorker cpu_;
  KeptMatrices kept_;
  InFlight in_flight_;
  SizeThresholds thresholds_;
  Executor executor_;
  AsyncQueue queue_;
};

}  // namespace hetero::detail
