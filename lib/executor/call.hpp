// One call, from its first step to its report. For each step it finds the workers, decides the split, runs
// and watches over it, and learns from it.
#pragma once

#include "executor/executor.hpp"

namespace hetero::detail {

inline Span transposed(Span span) {
  std::swap(span.row, span.col);
  std::swap(span.rows, span.cols);
  return span;
}

class Call {
 public:
  // `total_work` is that of all the boxes that will be run.
  Call(Executor& executor, const CallOptions& options, Report& report, double total_work);

  // Adds to the report's workers and to the trace. Throws what the progress callback or a tile threw, or
  // Error if stopped. However it ends, nothing touches the caller's memory afterwards.
  // The CPU does `task` first, if there is one, while the devices begin.
  void run(Work& work, const Box& box, Start start, CpuTile* task = nullptr);

  // The rest is for a call with steps that are not split.
  struct Team {
    int threads = 1;  // that a task can count on, even beside the devices
    bool has_devices = false;
    Index device_memory = 0;  // the least that one of them has
    Index device_buffer = 0;  // likewise, of their largest buffers
    bool emulates = false;    // one of them can
  };
  // Who is likely to take part. The threads stay at hand from now on. Throws Error if a fixed split does not
  // fit them.
  Team find_team(const ProgramNeed& program, Start start);
  // If it runs out of memory, the task has not begun.
  void run(CpuTile& task, int threads);
  // Books what the CPU did outside a split. Times are those of now().
  void add_cpu_work(const char* kernel, double work, Span span);
  // Between steps: reports progress, and throws if the call has to end.
  void check_in();
  [[nodiscard]] bool is_stopped() const { return options_.stop.stop_requested(); }

  [[nodiscard]] double seconds() const { return std::max(now() - start_, 1e-9); }
  [[nodiscard]] bool used_devices() const { return used_devices_; }

 private:
  void run_step(Work& work, const Box& box, const Workers& workers, CpuTile* task);
  Outcome execute(Work& work, const Workload& workload, const Decision& decision, const Workers& workers,
                  CpuTile* task);
  void report_progress(double work_done);
  void add_to_report(const Work& work, const Workload& workload, const Decision& decision,
                     const Workers& workers, const Outcome& outcome);

  void note_method(int place, const DeviceUse& use, double work);

  struct MethodTotal {
    double work = 0;
    double redone = 0;
  };

  Executor& executor_;
  const CallOptions& options_;
  const Split& split_;
  Report& report_;
  const double total_work_;
  const double start_ = now();
  const int generation_ = fork_generation();
  std::optional<Pool::Hold> hold_;
  std::map<int, std::map<std::string_view, MethodTotal>> methods_;  // by place in the report
  double work_done_ = 0;
  bool used_devices_ = false;
  double progress_ = 0;
  double next_progress_ = 0;
};

}  // namespace hetero::detail
