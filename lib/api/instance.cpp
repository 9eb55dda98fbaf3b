#include "api/instance.hpp"

#include "api/options.hpp"
#include "core/flags_due.hpp"
#include "core/merge.hpp"
#include "core/stop.hpp"
#include "cpu/instruction_set.hpp"
#include "executor/call.hpp"
#include "ops/batch/batch_work.hpp"
#include "ops/job/job_work.hpp"
#include "ops/routine/backends.hpp"
#include "platform/float_mode.hpp"

namespace hetero::detail {
namespace {

// The kinds of call that have a size threshold each are the types, and from here on batches of them.
constexpr int batch_kinds = 6;

double flops_of(const Batch& batch) { return batch.first.alpha == 0.0 ? 0 : batch.flops(); }

}  // namespace

Instance::Instance(const Settings& settings)
    : generation_(fork_generation()),
      log_(settings.log),
      cpu_(best_cpu_kernel()),
      executor_(settings),
      queue_(executor_.most_threads()) {}

bool Instance::is_solo(const Batch& batch, const CallOptions& options) const {
  const Split& split = executor_.split_of(options);
  const double flops = flops_of(batch);
  return flops == 0 ||
         (flops < 2 * flops_per_woken_thread && (split.is_automatic() || split.device_share() == 0.0));
}

template <class RunSplit>
FloatFlags Instance::perform(const Batch& batch, const Box& box, int kind, const CallOptions& options,
                             RunSplit run_split) {
  throw_if_stopped(options.stop);
  Report own_report;
  Report& report = options.report != nullptr ? *options.report : own_report;
  const double flops = flops_of(batch);
  FloatFlags seen = 0;
  if (is_solo(batch, options)) {
    const bool timed = options.report != nullptr || options.trace != nullptr || log_.enabled();
    const double start = timed ? now() : 0;
    seen = flags_raised_by([&] {
      if (flops > 0) cpu_.multiply(batch);
      for (Index index = 0; flops == 0 && index < batch.count; ++index) scale(batch.at(index));
    });
    if (!timed) {
      conclude(options, report, "gemm");
      return seen;
    }
    report.seconds = std::max(now() - start, 1e-9);
    executor_.report_solo(cpu_.kernel_name(), report.seconds, report);
    if (options.trace != nullptr)
      *options.trace = {
          {0, Activity::multiply, 0, report.seconds, 0, 0, box.rows.end, box.cols.end, box.depth.end}};
  } else {
    Call call(executor_, options, report, flops);
    const Start start = thresholds_.start_for(kind, flops);
    seen = flags_raised_by([&] { run_split(call, start); });
    report.seconds = call.seconds();
    thresholds_.learn(kind, flops, report.seconds, call.used_devices());
  }
  const Problem& first = batch.first;
  report.type = type_name(first.operand_type());
  report.m = first.transposed ? first.n : first.m;
  report.n = first.transposed ? first.m : first.n;
  report.k = first.k;
  report.gflops = flops / report.seconds * 1e-9;
  if (options.trace != nullptr && first.transposed && kind < batch_kinds) {
    for (Span& span : *options.trace) span = transposed(span);
  }
  conclude(options, report, "gemm");
  return seen;
}

FloatFlags Instance::gemm(const Problem& problem, const CallOptions& options) {
  if (options.split) validate(*options.split);
  in_flight_.check(Batch{problem, 1});
  return flags_due(std::span(&problem, 1), multiply(problem, kept_.find(problem), options));
}

FloatFlags Instance::multiply(const Problem& problem, KeptHandles kept, const CallOptions& options) {
  return perform({problem, 1}, problem.whole(), int(problem.operand_type()), options,
                 [&](Call& call, Start start) {
                   GemmWork work = work_for(problem, std::move(kept));
                   call.run(work, problem.whole(), start);
                 });
}

GemmWork Instance::work_for(const Problem& problem, KeptHandles kept) {
  return {problem, executor_.settings().precision, executor_.settings().check, cpu_, std::move(kept)};
}

Instance::Started Instance::gemm_async(const Problem& problem, const CallOptions& options) {
  if (options.split) validate(*options.split);
  const auto body = [this, problem, kept = kept_.find(problem)](const CallOptions& own_options) {
    const DefaultFloatMode mode;
    multiply(problem, kept, own_options);
  };
  Started started{std::make_shared<AsyncCall>(body, options), in_flight_.add({problem, 1})};
  if (is_solo({problem, 1}, options) || InsideCall::active() || is_exiting()) {
    started.call->try_run();
  } else {
    DriverThread::delay_exit();  // it may start a build
    queue_.submit(started.call);
  }
  return started;
}

FloatFlags Instance::gemm(const Batch& batch, const CallOptions& options) {
  if (options.split) validate(*options.split);
  in_flight_.check(batch);
  kept_.check_not_kept(batch.results());
  const FloatFlags seen = perform(batch, batch.whole(), batch_kinds + int(batch.first.operand_type()),
                                  options, [&](Call& call, Start start) {
                                    if (!BatchWork::suits(batch))
                                      return multiply_in_turn(call, batch, start, options.trace);
                                    BatchWork work(batch, executor_.settings(), cpu_);
                                    call.run(work, batch.whole(), start);
                                  });
  return flags_due(batch, seen);
}

void Instance::multiply_in_turn(Call& call, const Batch& batch, Start start, Trace* trace) {
  KeptHandles shared;
  for (const Axis axis : {row_axis, col_axis}) {
    if (batch.operands(axis).count < batch.count)
      shared[axis] = std::make_shared<KeptMatrix>(KeptMatrix{batch.first.lines(axis)});
  }
  for (Index index = 0; index < batch.count; ++index) {
    const Problem problem = batch.at(index);
    const KeptHandles kept = kept_.find(problem);
    GemmWork work = work_for(problem, {kept[0] ? kept[0] : shared[0], kept[1] ? kept[1] : shared[1]});
    const std::size_t earlier = trace != nullptr ? trace->size() : 0;
    call.run(work, problem.whole(), start);
    if (trace == nullptr) continue;
    for (Span& span : std::span(*trace).subspan(earlier))
      span = {span.worker, span.activity, span.start_seconds, span.end_seconds, index, 0, 1, 1, 1};
  }
}

void Instance::run(const Job& job, std::span<const JobArgument> arguments, const JobFunction& function) {
  const CallOptions& options = job.call;
  JobWork work(job, arguments, function, executor_.settings().check);
  for (const Parameter& parameter : work.parameters()) {
    if (parameter.is_downloaded())
      kept_.check_not_kept({{parameter.data, parameter.bytes, 1, parameter.bytes}});
  }
  if (options.split) validate(*options.split);
  throw_if_stopped(options.stop);
  Report own_report;
  Report& report = options.report != nullptr ? *options.report : own_report;
  const double start = now();
  Call call(executor_, options, report, work.whole().volume() * double(work.indexes_per_row()));
  // A job's cost is unknown, and its kernel's mistakes should show at once, so it always waits for the build.
  call.run(work, work.whole(), Start::and_wait);
  work.finish(report, start);
  conclude(options, report, "job");
}

KeptHandle Instance::claim(const Block& input, const Block& result) {
  in_flight_.check({{Stack{input.lines()}, {}}, {result.lines()}});
  kept_.check_not_kept({result.lines()});
  return kept_.find(input.lines());
}

template <class Function>
void Instance::perform(const Heading& heading, const CallOptions& options, Function work) {
  if (options.split) validate(*options.split);
  const Block& result = heading.result;
  Report own_report;
  Report& report = options.report != nullptr ? *options.report : own_report;
  Call call(executor_, options, report, std::max(heading.flops, 1.0));
  work(call, thresholds_.start_for(int(result.type), heading.flops));

  // The steps' flops add up only nearly to the customary count.
  double shares = 0;
  for (const WorkerReport& worker : report.workers) shares += worker.share;
  for (WorkerReport& worker : report.workers) worker.share /= shares > 0 ? shares : 1;
  if (shares == 0) executor_.report_solo(cpu_.kernel_name(), call.seconds(), report);
  report.type = type_name(result.type);
  report.m = result.flipped ? result.cols : result.rows;
  report.n = result.flipped ? result.rows : result.cols;
  report.k = heading.inner_size;
  report.seconds = call.seconds();
  report.gflops = heading.flops / report.seconds * 1e-9;
  conclude(options, report, heading.name);
}

Index Instance::run(Routine routine, const CallOptions& options) {
  for (std::size_t index = 0; index < routine.matrices.size(); ++index) {
    const Block& matrix = routine.matrices[index];
    const KeptHandle kept = routine.changes(index) ? claim({}, matrix) : claim(matrix, {});
    if (index == 0) routine.kept = kept;
  }
  const Block& result = routine.matrices[routine.result];
  Index info = 0;
  perform({routine.name, result, routine.result == 0 ? routine.order() : result.rows, routine.flops}, options,
          [&](Call& call, Start start) {
            info = run_on_a_backend(call, executor_.model(), cpu_, routine, start);
          });
  return info;
}

Index Instance::run(const Compound& compound, const CallOptions& options) {
  const Block& a = compound.a;
  claim(a, {});
  for (const Block& result : compound.results) claim({}, result);
  Index info = 0;
  perform({compound.name, a, std::min(a.rows, a.cols), compound.flops}, options,
          [&](Call& call, Start start) {
            Stages stages(call, executor_.model(), cpu_, a.type, start);
            info = compound.run(stages);
          });
  return info;
}

FloatFlags Instance::run(const char* name, std::span<const Product> products, const CallOptions& options) {
  const Product& first = products.front();
  std::vector<Problem> terms;
  terms.reserve(products.size());
  double flops = 0;
  std::vector<KeptHandle> kept;
  for (const Product& product : products) {
    for (const Block* input : {&product.a, &product.b}) {
      if (KeptHandle handle = claim(*input, product.c)) kept.push_back(std::move(handle));
    }
    const Block& c = product.c;
    flops += product.alpha == 0.0 ? 0
                                  : flops_per_point(c.type) * double(c.rows) * double(c.cols) *
                                        double(product.a.cols) / (c.triangle ? 2 : 1);
    terms.push_back(product.problem());
  }
  FloatFlags seen = 0;
  perform({name, first.c, first.a.cols, flops}, options, [&](Call& call, Start start) {
    seen = flags_raised_by([&] { run_products(call, cpu_, products, kept, start); });
  });
  return first.c.empty() ? 0 : flags_due(terms, seen);
}

void Instance::trim() {
  executor_.trim();
  cpu_.workspaces().trim();
}

void Instance::conclude(const CallOptions& options, Report& report, const char* operation) {
  report.operation = operation;
  if (log_.enabled()) log_.add(report);
  if (options.progress) options.progress(1);
}

}  // namespace hetero::detail
