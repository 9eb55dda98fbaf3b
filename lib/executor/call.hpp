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

  // The rest is for a routine, which has steps that are not split.

  // Under an automatic split, gives GPUs that are starting a part of the time that the CPU would need.
  void await_start(std::span<const ProgramNeed> programs, double cpu_seconds);
  [[nodiscard]] int most_threads() const { return executor_.most_threads(); }
  // Who is likely to take part. The threads stay at hand from now on. Throws Error if a fixed split does not
  // fit them.
  Workers find_workers(const ProgramNeed& program, Start start);
  // The threads that the CPU's own work can count on, even while the devices work.
  [[nodiscard]] int threads_beside(const Workers& workers) const;
  // It cannot run out of memory.
  void run(CpuTile& task, int threads);

  // A step that one device does alone, and that nobody takes over.
  struct LoneStep {
    const ReadyDevice& device;
    int place;  // in the report
    int threads;
    Box tile;
    DeviceWork work;
    double predicted_seconds;
    std::function<double()> work_done;
  };
  WorkerOutcome run(const LoneStep& lone);

  // These book what was done outside a split. Times are those of now().
  void add_cpu_work(const char* kernel, double work, Span span);
  void add_device_work(int place, const WorkerOutcome& done, const DeviceUse& use);
  // Between steps: reports progress, and throws if the call has to end.
  void check_in();

  [[nodiscard]] const Settings& settings() const { return executor_.settings(); }
  [[nodiscard]] const Split& split() const { return split_; }
  [[nodiscard]] const std::stop_token& stop() const { return options_.stop; }
  [[nodiscard]] Start start() const { return start_; }
  [[nodiscard]] std::span<Span> trace() const {
    return options_.trace != nullptr ? *options_.trace : std::span<Span>{};
  }
  // Under a fixed split: the index among the workers' devices of the one that gets everything, if one does.
  [[nodiscard]] std::optional<std::size_t> only_device(const Workers& workers) const;

  [[nodiscard]] double seconds() const { return std::max(now() - began_, 1e-9); }
  [[nodiscard]] bool used_devices() const { return used_devices_; }

 private:
  // What a step is run with.
  struct Script {
    std::span<const ReadyDevice> devices;
    std::span<const int> places;  // of the workers in the report
    double predicted_seconds;
    std::function<DeviceWork(int worker)> device_work;
    std::function<void()> begin;  // may write
    std::function<double()> work_done;
  };

  void run_step(Work& work, const Box& box, const Workers& workers, CpuTile* task);
  [[nodiscard]] Step::Setup setup_for(int threads, int linked_devices) const;
  Outcome execute(const std::shared_ptr<Step>& step, const Script& script);
  void add_to_trace(const Trace& spans, std::span<const int> places);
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
  const double began_ = now();
  Start start_ = Start::no_devices;
  const int generation_ = fork_generation();
  std::optional<Pool::Hold> hold_;
  std::map<int, std::map<std::string_view, MethodTotal>> methods_;  // by place in the report
  double work_done_ = 0;
  bool used_devices_ = false;
  double progress_ = 0;
  double next_progress_ = 0;
};

}  // namespace hetero::detail
