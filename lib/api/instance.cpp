#include "api/instance.hpp"

#include "api/options.hpp"
#include "core/merge.hpp"
#include "core/stop.hpp"
#include "cpu/instruction_set.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/job/job_work.hpp"
#include "platform/process.hpp"

namespace hetero::detail {
namespace {

void check_before_starting(const CallOptions& call) {
  if (call.split) validate(*call.split);
  throw_if_stopped(call.stop);
}

}  // namespace

Instance::Instance(const Settings& settings)
    : generation_(fork_generation()),
      log_(settings.log),
      cpu_(*usable_cpu_kernels().front()),
      executor_(settings) {}

void Instance::gemm(const Problem& problem, const CallOptions& call) {
  check_before_starting(call);
  auto kept = kept_.find(problem);
  Report own_report;
  Report& report = call.report != nullptr ? *call.report : own_report;
  const double flops = problem.alpha == 0.0 ? 0 : problem.flops();
  const Split& split = executor_.split_of(call);
  const bool solo = flops == 0 || (flops < 2 * flops_per_woken_thread &&
                                   (split.is_automatic() || split.device_share() == 0.0));
  const bool timed = !solo || call.report != nullptr || call.trace != nullptr || log_.enabled();
  const double start = timed ? now() : 0;
  if (solo) {
    flops == 0 ? scale(problem) : cpu_.multiply(problem);
  } else {
    GemmWork task(problem, executor_.settings(), cpu_, std::move(kept));
    executor_.run(task, problem.whole(), gate_.start_for(problem), call, report);
  }

  if (timed) {
    report.seconds = std::max(now() - start, 1e-9);
    solo ? executor_.report_solo(cpu_.kernel_name(), report.seconds, report) : gate_.learn(problem, report);
    report.type = type_name(problem.type);
    report.m = problem.transposed ? problem.n : problem.m;
    report.n = problem.transposed ? problem.m : problem.n;
    report.k = problem.k;
    report.gflops = flops / report.seconds * 1e-9;
  }
  if (call.trace != nullptr) {
    if (solo)
      *call.trace = {{0, Activity::multiply, 0, report.seconds, 0, 0, problem.m, problem.n, problem.k}};
    for (Span& span : *call.trace) {
      if (!problem.transposed) break;
      std::swap(span.row, span.col);
      std::swap(span.rows, span.cols);
    }
  }
  conclude(call, report);
}

void Instance::run(const Job& job, std::span<const JobArgument> arguments, const JobFunction& function) {
  const CallOptions& call = job.call;
  JobWork task(job, arguments, function, executor_.settings().check);
  for (const Parameter& parameter : task.parameters()) {
    if (parameter.is_downloaded())
      kept_.check_not_kept({parameter.data, parameter.bytes, 1, parameter.bytes});
  }
  check_before_starting(call);
  Report own_report;
  Report& report = call.report != nullptr ? *call.report : own_report;
  const double start = now();
  // A job's cost is unknown, and its kernel's mistakes should show at once, so it always waits for the build.
  executor_.run(task, task.whole(), Start::and_wait, call, report);
  task.finish(report, start);
  conclude(call, report);
}

void Instance::conclude(const CallOptions& call, const Report& report) {
  if (log_.enabled()) log_.add(report);
  if (call.progress) call.progress(1);
}

}  // namespace hetero::detail
