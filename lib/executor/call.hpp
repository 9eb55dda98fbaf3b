// One call, from its first step to its report. For each step it finds the workers, decides the split, runs
// and watches over it, and learns from it.
#pragma once

#include "executor/executor.hpp"

namespace hetero::detail {

class Call {
 public:
  // `total_work` is that of all the boxes that will be run.
  Call(Executor& executor, const CallOptions& options, Report& report, double total_work);

  // Adds to the report's workers and to the trace. Throws what the progress callback or a tile threw, or
  // Error if stopped. However it ends, nothing touches the caller's memory afterwards.
  void run(Work& work, const Box& box, Start start);

  [[nodiscard]] double seconds() const { return std::max(now() - start_, 1e-9); }
  [[nodiscard]] bool used_devices() const { return used_devices_; }

 private:
  void run_step(Work& work, const Box& box, const Workers& workers);
  Outcome execute(Work& work, const Workload& workload, const Decision& decision, const Workers& workers);
  void report_progress(double work_done);
  void add_to_report(const Work& work, const Workload& workload, const Decision& decision,
                     const Workers& workers, const Outcome& outcome);

  Executor& executor_;
  const CallOptions& options_;
  const Split& split_;
  Report& report_;
  const double total_work_;
  const double start_ = now();
  double work_done_ = 0;
  bool used_devices_ = false;
  double progress_ = 0;
  double next_progress_ = 0;
};

}  // namespace hetero::detail
