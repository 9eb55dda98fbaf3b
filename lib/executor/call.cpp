#include "executor/call.hpp"

#include <fmt/format.h>

#include "core/stop.hpp"
#include "schedule/cuts.hpp"

namespace hetero::detail {
namespace {

// While devices start, the CPU takes slices of about this long, and looks for them in between.
constexpr double slice_seconds = 0.1;
// A first launch may compile, and a shared GPU may be busy, so a device is not given up sooner than this.
constexpr double shortest_timeout = 30;
// A first guess: a GPU's compute unit is worth this many cores.
constexpr double cores_per_gpu_unit = 5;
// With this many threads for each device, one core is better spent on feeding it without delay.
constexpr int threads_per_own_core = 6;
constexpr double seconds_between_progress = 0.02;

std::vector<Candidate> candidates_for(const Work& work, const StepShape& shape,
                                      std::span<const ReadyDevice> devices, int threads) {
  std::vector<Candidate> candidates{
      {fmt::format("CPU | {} x{}", work.cpu_kernel(), threads), shape.profiles[0]}};
  candidates[cpu_worker].prior.rates = {shape.seconds_per_work / threads};
  for (const ReadyDevice& ready : devices) {
    const Traits& device = ready.device->traits();
    const double cores =
        device.info.compute_units * (device.info.kind == DeviceKind::cpu ? 1 : cores_per_gpu_unit);
    const double link = device.reads_host_memory ? 0 : 1 / 10e9;
    Profile prior = shape.profiles[candidates.size()];
    prior.rates = {shape.seconds_per_work / cores, link, link, link / threads, 100e-6};
    candidates.push_back(
        {fmt::format("{} | {} x{}", device.key(), ready.facts.kernel, device.info.compute_units), prior});
  }
  return candidates;
}

// Such a device ends a transfer every fraction of a millisecond, and wants a successor.
bool is_linked(const ReadyDevice& ready) { return !ready.device->traits().reads_host_memory; }

int own_cores_among(int threads, int linked_devices) {
  return threads >= threads_per_own_core * linked_devices ? linked_devices : 0;
}

int linked_devices_in(const Plan& plan, std::span<const ReadyDevice> devices) {
  int count = 0;
  for (std::size_t index = 0; index < devices.size(); ++index)
    count += !plan.tiles[1 + index].empty() && is_linked(devices[index]) ? 1 : 0;
  return count;
}

const char* why_idle(const Decision& decision, int worker) {
  if (!decision.plan.tiles[worker].empty()) return "the others finished its tiles before it could";
  if (!decision.adaptive) return idle::fixed_split;
  return worker == cpu_worker ? "its threads are worth more staging and merging for the devices"
                              : "the call is faster without it";
}

}  // namespace

Call::Call(Executor& executor, const CallOptions& options, Report& report, double total_work)
    : executor_(executor),
      options_(options),
      split_(executor.split_of(options)),
      report_(report),
      total_work_(total_work) {
  clear_workers(report);
  if (options.trace != nullptr) options.trace->clear();
}

void Call::run(Work& work, const Box& box, Start start, CpuTile* task) {
  const ProgramNeed program = work.program();
  std::optional<double> seconds_per_point;
  for (Box rest = box;;) {
    const Workers workers = executor_.find_workers(program, start, split_, options_.stop, report_);
    throw_if_stopped(options_.stop);
    if (rest.empty()) return;
    Box part = rest;
    Triangle triangle;
    if (split_.is_automatic() && workers.starting && workers.devices.empty()) {
      const StepShape shape = work.lay_out(rest, {}, workers.threads);
      const double guess = shape.seconds_per_work * shape.workload.work_per_point / workers.threads;
      const double fraction = slice_seconds / (seconds_per_point.value_or(guess) * rest.volume());
      if (fraction <= 0.5) part = strip_of(shape.workload, rest, fraction);
      triangle = shape.workload.triangle;
    }
    const double began = now();
    run_step(work, part, workers, std::exchange(task, nullptr));
    if (part == rest) return;
    seconds_per_point = (now() - began) / part.volume();
    rest = triangle.trimmed(rest.without(part).front());
  }
}

void Call::await_start(std::span<const ProgramNeed> programs, double cpu_seconds) {
  constexpr double part = 1.0 / 3;
  if (split_.is_automatic()) executor_.await_start(programs, part * cpu_seconds, options_.stop);
}

Workers Call::find_workers(const ProgramNeed& program, Start start) {
  start_ = start;
  Workers workers = executor_.find_workers(program, start, split_, options_.stop, report_);
  throw_if_stopped(options_.stop);
  if (!split_.is_automatic()) std::ignore = executor_.fixed_shares(split_, workers, report_);
  hold_.emplace(executor_.pool());
  return workers;
}

int Call::threads_beside(const Workers& workers) const {
  const auto linked = int(std::ranges::count_if(workers.devices, is_linked));
  return std::min(workers.threads - own_cores_among(workers.threads, linked),
                  report_.workers[cpu_worker].units);
}

std::optional<std::size_t> Call::only_device(const Workers& workers) const {
  const std::vector<double> shares = executor_.fixed_shares(split_, workers, report_);
  const auto largest = std::ranges::max_element(shares);
  if (largest == shares.begin() || std::ranges::count(shares, 0.0) + 1 != std::ssize(shares))
    return std::nullopt;
  return largest - shares.begin() - 1;
}

void Call::run(CpuTile& task, int threads) {
  check_in();
  bool has_begun = false;
  try {
    if (task.threads() > 1) {
      const auto step = std::make_shared<Step>(std::nullopt, Step::Setup{.threads = threads, .task = &task},
                                               executor_.pool().tasks());
      const InsideCall inside;
      step->open_cpu_tile();
      executor_.pool().run(
          step, [&] { has_begun = true; }, [this] { check_in(); });
      if (step->aborted()) std::rethrow_exception(step->close().error);
      return;
    }
  } catch (const std::bad_alloc&) {
    if (has_begun) throw;
  }
  task.work(0, [this] { return !options_.stop.stop_requested(); });
  throw_if_stopped(options_.stop);
}

WorkerOutcome Call::run(const LoneStep& lone) {
  const auto step = std::make_shared<Step>(lone.tile, setup_for(lone.threads, is_linked(lone.device) ? 1 : 0),
                                           executor_.pool().tasks());
  const std::array places{cpu_worker, lone.place};
  const Outcome outcome = execute(step, {{&lone.device, 1},
                                         places,
                                         lone.predicted_seconds,
                                         [&](int) { return lone.work; },
                                         [] {},
                                         lone.work_done});
  add_to_trace(outcome.trace, places);
  return outcome.workers[1];
}

void Call::add_cpu_work(const char* kernel, double work, Span span) {
  WorkerReport& cpu = report_.workers[cpu_worker];
  cpu.kernel = kernel;
  cpu.share += work / total_work_;
  cpu.busy_seconds += span.end_seconds - span.start_seconds;
  cpu.idle_reason.reset();
  work_done_ += work;
  span.start_seconds -= began_;
  span.end_seconds -= began_;
  if (options_.trace != nullptr) options_.trace->push_back(span);
}

void Call::add_device_work(int place, const WorkerOutcome& done, const DeviceUse& use) {
  WorkerReport& entry = report_.workers[place];
  entry.share += done.work / total_work_;
  entry.busy_seconds += done.busy_seconds;
  if (done.failure) entry.failure = done.failure;
  entry.idle_reason.reset();
  if (done.work == 0 && !done.failure)
    entry.idle_reason = "its result was in doubt, so the CPU did the work again";
  if (report_.workers[cpu_worker].share == 0)
    report_.workers[cpu_worker].idle_reason = "the routine stayed on a device";
  used_devices_ = true;
  work_done_ += done.work;
  note_method(place, use, done.work);
}

void Call::check_in() {
  report_progress(0);
  throw_if_forked(generation_);
  throw_if_stopped(options_.stop);
}

void Call::run_step(Work& work, const Box& box, const Workers& workers, CpuTile* task) {
  StepShape shape = work.lay_out(box, workers.devices, workers.threads);
  if (task != nullptr) shape.kind += "+task";
  const Workload& workload = shape.workload;
  const auto candidates = candidates_for(work, shape, workers.devices, report_.workers[cpu_worker].units);
  const ShapeClass shape_class = ShapeClass::of(shape.kind, workload);
  SharedModel& model = executor_.model();
  const Decision decision = split_.is_automatic()
                                ? model.decide(shape_class, workload, candidates)
                                : model.decide_fixed(shape_class, workload, candidates,
                                                     executor_.fixed_shares(split_, workers, report_));

  const double began = now();
  Step::Setup setup = setup_for(workers.threads, linked_devices_in(decision.plan, workers.devices));
  setup.cpu_tile = [&](const Box& tile, int threads) { return work.cpu_tile(tile, threads); };
  setup.task = task;
  const auto step = std::make_shared<Step>(workload, decision, std::move(setup), executor_.pool().tasks());
  const auto begin = [&] {
    work.has_begun = true;
    work.begin();
  };
  const Outcome outcome = execute(step, {workers.devices, workers.places, decision.predicted_seconds,
                                         [&](int worker) { return work.device_work(worker); },
                                         std::cref(begin), [&] { return step->work_done(); }});
  work.end();

  if (std::ranges::none_of(outcome.workers, [](const WorkerOutcome& done) { return bool(done.failure); }))
    model.learn(decision, workload, candidates, outcome.measured, now() - began, outcome.had_company);
  add_to_report(work, workload, decision, workers, outcome);
  work_done_ += workload.work(box);
}

Step::Setup Call::setup_for(int threads, int linked_devices) const {
  const int own_cores = own_cores_among(threads, linked_devices);
  return {threads - own_cores, own_cores > 0, options_.trace != nullptr, settings().clock};
}

Outcome Call::execute(const std::shared_ptr<Step>& step, const Script& script) {
  using Shares = std::vector<std::pair<int, DeviceWork>>;
  const auto new_shares = [&] {
    Shares shares;
    for (const int worker : step->devices_to_start()) shares.emplace_back(worker, script.device_work(worker));
    return shares;
  };
  const auto start_devices = [&](Shares&& shares) {
    for (auto& [worker, work] : shares) {
      const ReadyDevice& ready = script.devices[worker - 1];
      work.begins_call = report_.workers[script.places[worker]].share == 0;
      try {
        ready.device->start(ready, std::move(work), step->assign(worker, ready.device->events()));
      } catch (const std::bad_alloc&) {
        step->dismiss(worker, "out of memory");
      }
    }
  };

  // All that is likely to run out of memory comes before the first progress, and all writing after it.
  const InsideCall inside;
  Shares first_shares = new_shares();
  step->open_cpu_tile();
  const auto begin = [&] {
    report_progress(0);
    step->throw_if_forked();
    script.begin();
    start_devices(std::move(first_shares));
  };

  const double timeout =
      settings().timeout.value_or(std::max(shortest_timeout, 4 * script.predicted_seconds));
  const double far_behind_at = now() + 2 * script.predicted_seconds + 0.05;
  executor_.pool().run(step, begin, [&] {
    for (int worker = 1; worker <= std::ssize(script.devices); ++worker)
      step->dismiss_if_silent(worker, script.devices[worker - 1].device->pulse(), timeout);
    if (step->aborted()) return;
    throw_if_stopped(options_.stop);
    if (!script.devices.empty()) {
      if (now() > far_behind_at) step->activate_all();
      start_devices(new_shares());
      step->open_cpu_tile();
    }
    if (options_.progress && now() >= next_progress_) report_progress(script.work_done());
  });

  Outcome outcome = step->close();
  for (std::size_t index = 0; index < script.devices.size(); ++index) {
    const WorkerOutcome& done = outcome.workers[1 + index];
    const ReadyDevice& ready = script.devices[index];
    if (done.work > 0 || done.failure) ready.device->note_outcome(ready, done.failure);
  }
  if (outcome.error) std::rethrow_exception(outcome.error);
  return outcome;
}

// `work_done` is that of the running step.
void Call::report_progress(double work_done) {
  if (!options_.progress || now() < next_progress_) return;
  // 1 is kept for when the call has really ended.
  progress_ = std::clamp((work_done_ + work_done) / total_work_, progress_, 0.999);
  options_.progress(progress_);
  next_progress_ = now() + seconds_between_progress;
}

void Call::add_to_report(const Work& work, const Workload& workload, const Decision& decision,
                         const Workers& workers, const Outcome& outcome) {
  // A prediction from first guesses, or for a part of the call, would only mislead.
  const bool predicted = decision.informed && workload.work(workload.whole) == total_work_;
  if (predicted) report_.predicted_seconds = decision.predicted_seconds;
  for (int worker = 0; worker < std::ssize(workers.places); ++worker) {
    const WorkerOutcome& done = outcome.workers[worker];
    WorkerReport& entry = report_.workers[workers.places[worker]];
    entry.share += done.work / total_work_;
    entry.busy_seconds += done.busy_seconds;
    if (done.failure) entry.failure = done.failure;
    if (predicted && decision.plan.seconds[worker] > 0)
      entry.predicted_seconds = decision.plan.seconds[worker];
    if (entry.share == 0 && !entry.failure) entry.idle_reason = why_idle(decision, worker);
    if (done.work == 0 && !done.failure) continue;
    entry.idle_reason.reset();
    used_devices_ |= worker != cpu_worker;
    if (worker == cpu_worker) {
      entry.kernel = work.cpu_kernel();
    } else {
      note_method(workers.places[worker], work.use_of(worker, workers.devices[worker - 1].facts), done.work);
    }
  }
  add_to_trace(outcome.trace, workers.places);
}

void Call::add_to_trace(const Trace& spans, std::span<const int> places) {
  for (Span span : spans) {
    span.worker = places[span.worker];
    span.start_seconds -= began_;
    span.end_seconds -= began_;
    options_.trace->push_back(span);
  }
}

// The report names the method that has done most, and its kernel.
void Call::note_method(int place, const DeviceUse& use, double work) {
  auto& methods = methods_[place];
  MethodTotal& total = methods[use.kernels.method];
  total.work += work;
  total.redone += use.redone;
  if (std::ranges::any_of(methods, [&](const auto& other) { return other.second.work > total.work; })) return;
  WorkerReport& entry = report_.workers[place];
  entry.kernel = use.kernels.kernel;
  entry.method = use.kernels.method;
  entry.redone = total.work > 0 ? std::min(1.0, total.redone / total.work) : 0;
}

}  // namespace hetero::detail
