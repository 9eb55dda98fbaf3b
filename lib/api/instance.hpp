// All that a Context holds in one process. A call starts here, once its arguments have been checked.
#pragma once

#include "api/in_flight.hpp"
#include "api/kept_matrices.hpp"
#include "cpu/cpu_worker.hpp"
#include "executor/async_call.hpp"
#include "executor/call.hpp"
#include "executor/call_log.hpp"
#include "executor/executor.hpp"
#include "ops/compound/stages.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/job/parameter.hpp"
#include "ops/routine/routine.hpp"

namespace hetero::detail {

class Instance {
 public:
  struct Started {
    std::shared_ptr<AsyncCall> call;
    std::shared_ptr<InFlight::Claim> claim;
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
  // These two return LAPACK's info.
  Index run(Routine routine, const CallOptions& options);
  Index run(const Compound& compound, const CallOptions& options);
  // For the rest of level 3, whose products are added to one C. Returns the flags that are due.
  FloatFlags run(const char* name, std::span<const Product> products, const CallOptions& options);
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
  // What the report says of a routine.
  struct Heading {
    const char* name;
    Block result;
    Index inner_size;
    double flops;
  };
  // Refuses memory that others are using, and returns the handle of `input`, if it is kept.
  KeptHandle claim(const Block& input, const Block& result);
  // Calls work(call, start), and fills the report.
  template <class Function>
  void perform(const Heading& heading, const CallOptions& options, Function work);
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
