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

Call::Team Call::find_team(const ProgramNeed& program, Start start) {
  const Workers workers = executor_.find_workers(program, start, split_, options_.stop, report_);
  throw_if_stopped(options_.stop);
  if (!split_.is_automatic()) std::ignore = executor_.fixed_shares(split_, workers, report_);
  const auto linked = int(std::ranges::count_if(workers.devices, is_linked));
  const int threads = workers.threads - own_cores_among(workers.threads, linked);
  Team team{std::min(threads, report_.workers[cpu_worker].units),
            workers.starting || !workers.devices.empty()};
  for (const ReadyDevice& ready : workers.devices) {
    team.emulates |= ready.facts.emulated != nullptr;
    const Index memory = ready.device->budget();
    if (team.device_memory == 0 || memory < team.device_memory) team.device_memory = memory;
    const Index buffer = ready.device->traits().largest_buffer;
    if (team.device_buffer == 0 || buffer < team.device_buffer) team.device_buffer = buffer;
  }
  hold_.emplace(executor_.pool());
  return team;
}

void Call::run(CpuTile& task, int threads) {
  Decision no_tiles;
  no_tiles.profiles.resize(1);
  no_tiles.plan.tiles.resize(1);
  no_tiles.plan.seconds.resize(1);
  const auto step = std::make_shared<Step>(
      Workload{}, no_tiles, Step::Setup{.threads = threads, .task = &task}, executor_.pool().tasks());
  const InsideCall inside;
  step->open_cpu_tile();
  executor_.pool().run(
      step, [] {}, [this] { throw_if_stopped(options_.stop); });
  if (step->aborted()) std::rethrow_exception(step->close().error);
}

void Call::add_cpu_work(const char* kernel, double work, Span span) {
  WorkerReport& cpu = report_.workers[cpu_worker];
  cpu.kernel = kernel;
  cpu.share += work / total_work_;
  cpu.busy_seconds += span.end_seconds - span.start_seconds;
  cpu.idle_reason.reset();
  work_done_ += work;
  span.start_seconds -= start_;
  span.end_seconds -= start_;
  if (options_.trace != nullptr) options_.trace->push_back(span);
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
  const Outcome outcome = execute(work, workload, decision, workers, task);
  for (std::size_t index = 0; index < workers.devices.size(); ++index) {
    const WorkerOutcome& done = outcome.workers[1 + index];
    const ReadyDevice& ready = workers.devices[index];
    if (done.work > 0 || done.failure) ready.device->note_outcome(ready, done.failure);
  }
  if (outcome.error) std::rethrow_exception(outcome.error);
  work.end();

  if (std::ranges::none_of(outcome.workers, [](const WorkerOutcome& done) { return bool(done.failure); }))
    model.learn(decision, workload, candidates, outcome.measured, now() - began, outcome.had_company);
  add_to_report(work, workload, decision, workers, outcome);
  work_done_ += workload.work(box);
}

Outcome Call::execute(Work& work, const Workload& workload, const Decision& decision, const Workers& workers,
                      CpuTile* task) {
  const Settings& settings = executor_.settings();
  const int own_cores = own_cores_among(workers.threads, linked_devices_in(decision.plan, workers.devices));
  const auto step = std::make_shared<Step>(
      workload, decision,
      Step::Setup{workers.threads - own_cores, own_cores > 0, options_.trace != nullptr, settings.clock,
                  [&](const Box& tile, int threads) { return work.cpu_tile(tile, threads); }, task},
      executor_.pool().tasks());
  const auto start_devices = [&](std::vector<std::pair<int, DeviceWork>>&& orders) {
    for (auto& [worker, order] : orders) {
      const ReadyDevice& ready = workers.devices[worker - 1];
      order.begins_call = report_.workers[workers.places[worker]].share == 0;
      try {
        ready.device->start(ready, std::move(order), step->assign(worker, ready.device->events()));
      } catch (const std::bad_alloc&) {
        step->dismiss(worker, "out of memory");
      }
    }
  };
  const auto new_orders = [&] {
    std::vector<std::pair<int, DeviceWork>> orders;
    for (const int worker : step->devices_to_start()) orders.emplace_back(worker, work.device_work(worker));
    return orders;
  };

  // All that is likely to run out of memory comes before the first progress, and all writing after it.
  const InsideCall inside;
  auto first_orders = new_orders();
  step->open_cpu_tile();
  const auto begin = [&] {
    report_progress(0);
    step->throw_if_forked();
    work.has_begun = true;
    work.begin();
  };

  const double timeout =
      settings.timeout.value_or(std::max(shortest_timeout, 4 * decision.predicted_seconds));
  const double far_behind_at = now() + 2 * decision.predicted_seconds + 0.05;
  executor_.pool().run(step, begin, [&] {
    if (!first_orders.empty()) return start_devices(std::exchange(first_orders, {}));
    for (int worker = 1; worker <= std::ssize(workers.devices); ++worker)
      step->dismiss_if_silent(worker, workers.devices[worker - 1].device->pulse(), timeout);
    if (step->aborted()) return;
    throw_if_stopped(options_.stop);
    if (!workers.devices.empty()) {
      if (now() > far_behind_at) step->activate_all();
      start_devices(new_orders());
      step->open_cpu_tile();
    }
    if (options_.progress && now() >= next_progress_) report_progress(step->work_done());
  });
  return step->close();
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
  for (Span span : outcome.trace) {
    span.worker = workers.places[span.worker];
    span.start_seconds -= start_;
    span.end_seconds -= start_;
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
