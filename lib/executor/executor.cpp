#include "executor/executor.hpp"

#include <fmt/format.h>

#include "core/stop.hpp"
#include "cpu/teams.hpp"
#include "executor/run.hpp"
#include "platform/cores.hpp"
#include "platform/process.hpp"
#include "schedule/cuts.hpp"

namespace hetero::detail {
namespace {

// While devices start, the CPU takes slices of about this long, and looks for them in between.
constexpr double slice_seconds = 0.1;
// A first launch may compile, and a shared GPU may be busy, so a device is not given up sooner than this.
constexpr double shortest_timeout = 30;
// A first guess: a GPU's compute unit is worth this many cores.
constexpr double cores_per_gpu_unit = 5;
constexpr const char* too_small = "the call is too small";
constexpr const char* nothing_in_fixed_split = "the fixed split gives it nothing";

// Assigns field by field, so that a report which is used again allocates nothing.
void reset(WorkerReport& worker, std::string_view name, WorkerKind kind, int units) {
  worker.name = name;
  worker.kind = kind;
  worker.units = units;
  worker.kernel.clear();
  worker.share = worker.busy_seconds = 0;
  worker.predicted_seconds.reset();
  worker.failure.reset();
}

void list_workers(const DeviceSet& device_set, std::span<const std::unique_ptr<Device>> devices,
                  Report& report) {
  report.workers.resize(1 + devices.size());
  reset(report.workers[cpu_worker], "CPU", WorkerKind::cpu, device_set.pool_threads());
  report.workers[cpu_worker].idle_reason.reset();
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const DeviceInfo& info = devices[index]->traits().info;
    reset(report.workers[1 + index], info.name, WorkerKind::opencl, info.compute_units);
  }
}

std::vector<Candidate> candidates_for(const Work& task, const StepShape& shape,
                                      std::span<const ReadyDevice> members, int threads) {
  std::vector<Candidate> candidates{{fmt::format("CPU | {} x{}", task.cpu_kernel(), threads),
                                     {{shape.seconds_per_work / threads}, shape.least_work[0]}}};
  for (const ReadyDevice& member : members) {
    const Traits& device = member.device->traits();
    const double cores =
        device.info.compute_units * (device.info.kind == DeviceKind::cpu ? 1 : cores_per_gpu_unit);
    const double link = device.reads_host_memory ? 0 : 1 / 10e9;
    const Rates guess{shape.seconds_per_work / cores, link, link, link / threads, 100e-6};
    candidates.push_back(
        {fmt::format("{} | {} x{}", device.key(), member.facts.kernel, device.info.compute_units),
         {guess, shape.least_work[candidates.size()]}});
  }
  return candidates;
}

const char* why_idle(const Decision& decision, int worker) {
  if (!decision.plan.tiles[worker].empty()) return "the others finished its tiles before it could";
  if (!decision.adaptive) return nothing_in_fixed_split;
  return worker == cpu_worker ? "its threads are worth more staging and merging for the devices"
                              : "the call is faster without it";
}

}  // namespace

struct Executor::Roster {
  std::vector<ReadyDevice> members;
  std::vector<int> places{cpu_worker};  // each worker's place in the report
  std::size_t devices = 0;              // members or not
  int threads = 1;
  bool starting = false;  // some may yet join
};

// How one call may get at the devices.
struct Executor::Access {
  ProgramNeed program;
  Start start;
  std::stop_token stop;
  const char* barred = nullptr;  // why it may not
  std::unique_lock<std::mutex> turn{};
};

struct Executor::Call {
  Work& task;
  const CallOptions& options;
  const Split& split;
  Report& report;
  const Box whole;
  Access access;
  const double start = now();
  Box rest = whole;
  double progress = 0;
  std::vector<WorkerReport> earlier{};  // what the CPU did while the devices started
};

Executor::Executor(const Settings& settings)
    : settings_(settings),
      device_set_(settings.devices, settings.for_devices(), settings.threads),
      team_(threads_were_lost() || is_pinned_by_openmp()
                ? make_plain_team()
                : make_tbb_team(settings.threads.value_or(allowed_cores()))),
      model_(settings.cache) {}

void Executor::run(Work& task, const Box& whole, Start start, const CallOptions& options, Report& report) {
  Call call{task, options, split_of(options), report, whole, {task.program(), start, options.stop}};
  if (!call.split.is_automatic()) call.access.start = Start::and_wait;
  if (call.access.start == Start::never) call.access.barred = too_small;
  if (InsideCall::active()) call.access.barred = "another call was using it";
  if (call.split.device_share() == 0.0) {
    call.access.barred = nothing_in_fixed_split;
    // The bits depend on the number of threads, so that must be settled.
    if (device_set_.may_give_cores_away()) device_set_.await_search(options.stop);
  }
  const InsideCall inside;
  note_threads_started();
  if (options.trace != nullptr) options.trace->clear();
  report.predicted_seconds.reset();

  Roster roster = muster(call.access, report);
  if (call.split.is_automatic()) work_while_devices_start(call, roster);
  throw_if_stopped(options.stop);
  if (!call.rest.empty()) run_part(call, call.rest, roster);
  for (const int place : std::span(roster.places).subspan(1)) {
    if (whole.empty()) report.workers[place].idle_reason = too_small;
  }

  for (const WorkerReport& slice : call.earlier) {
    WorkerReport& cpu = report.workers[cpu_worker];
    cpu.share += slice.share;
    cpu.busy_seconds += slice.busy_seconds;
    cpu.kernel = slice.kernel;
    cpu.idle_reason.reset();
    report.predicted_seconds.reset();
  }
}

void Executor::report_solo(const char* kernel, double seconds, Report& report) const {
  list_workers(device_set_, device_set_.known_devices(), report);
  report.predicted_seconds.reset();
  WorkerReport& cpu = report.workers[cpu_worker];
  cpu.kernel = kernel;
  cpu.share = 1;
  cpu.busy_seconds = seconds;
  for (WorkerReport& device : std::span(report.workers).subspan(1)) device.idle_reason = too_small;
}

void Executor::prepare(const ProgramNeed& program) {
  Access access{program, Start::and_wait, {}};
  Report unused;
  if (!InsideCall::active()) muster(access, unused);
}

Device* Executor::first_gpu() {
  device_set_.await_search({});
  device_set_.search_has_ended();
  for (const auto& device : device_set_.known_devices()) {
    if (!device->traits().reads_host_memory && !is_exiting()) return device.get();
  }
  return nullptr;
}

// Builds count as using a device too: one that queued behind another's call would seem to hang.
void Executor::take_turn(Access& access) {
  if (access.turn) return;
  access.turn = std::unique_lock(device_turn_, std::try_to_lock);
  // A short call is done on the CPU before its turn would come.
  while (!access.turn && access.start != Start::if_started && !access.turn.try_lock()) {
    throw_if_stopped(access.stop);
    std::this_thread::sleep_for(as_duration(200e-6));
  }
  if (!access.turn) access.barred = "another call was using it";
}

Executor::Roster Executor::muster(Access& access, Report& report) {
  if (is_exiting()) access.barred = "the process is exiting";
  if (access.barred == nullptr && access.start != Start::if_started) devices_wanted_ = true;
  if (access.barred == nullptr && !devices_wanted_)
    access.barred = "no call has been large enough to start it";
  const auto wait = access.start == Start::and_wait ? std::optional(access.stop) : std::nullopt;
  if (access.barred == nullptr) wait ? device_set_.await_search(*wait) : device_set_.search();

  Roster roster;
  roster.starting = !device_set_.search_has_ended() && access.barred == nullptr;
  const auto devices = device_set_.known_devices();
  roster.devices = devices.size();
  list_workers(device_set_, devices, report);
  if (access.barred == nullptr && !devices.empty()) take_turn(access);

  const ProgramNeed& program = access.program;
  const auto obstacle = [&](const auto& device) {
    return access.barred != nullptr ? access.barred : program.obstacle(*device);
  };
  for (const auto& device : devices) {
    // All build at once, before any is waited for.
    if (wait && obstacle(device) == nullptr) device->prepare(program.key, program.builder, std::nullopt);
  }
  for (int index = 0; index < std::ssize(devices); ++index) {
    WorkerReport& entry = report.workers[1 + index];
    if (const char* reason = obstacle(devices[index])) {
      entry.idle_reason = reason;
      continue;
    }
    const Readiness readiness = devices[index]->prepare(program.key, program.builder, wait);
    entry.failure = readiness.failure;
    entry.idle_reason = readiness.failure ? "it is resting after a failure" : "it is still starting";
    roster.starting |= !readiness.facts && !readiness.failure;
    if (!readiness.facts) continue;
    roster.members.push_back({devices[index].get(), *readiness.facts});
    roster.places.push_back(1 + index);
  }
  const auto keeps_cores = [&](int index) {
    return devices[index]->traits().info.kind == DeviceKind::cpu &&
           program.obstacle(*devices[index]) == nullptr && !report.workers[1 + index].failure;
  };
  roster.threads = device_set_.all_threads();
  for (int index = 0; index < std::ssize(devices); ++index) {
    if (keeps_cores(index)) roster.threads = device_set_.pool_threads();
  }
  report.workers[cpu_worker].units = std::min(roster.threads, team_->limit());
  return roster;
}

// The share of a device that cannot take part goes to those that can, or else to the CPU.
std::vector<double> Executor::fixed_shares(const Split& split, const Roster& roster) const {
  std::vector<double> shares(roster.places.size());
  const bool devices_allowed = !device_set_.switched_off() && !is_exiting();
  if (split.device_share() != 0.0) device_set_.throw_if_search_timed_out();
  if (const auto share = split.device_share()) {
    if (*share > 0 && roster.devices == 0 && devices_allowed) {
      throw Error(
          ErrorCode::device_not_found,
          fmt::format("split={} gives work to devices, but none is in use: use split=auto, or devices=all to "
                      "include OpenCL CPU devices",
                      *share));
    }
    std::ranges::fill(shares, *share / double(std::max<std::size_t>(1, roster.members.size())));
    shares[cpu_worker] = 1 - *share;
  } else if (devices_allowed) {
    if (split.weights().size() != 1 + roster.devices) {
      throw Error(
          ErrorCode::invalid_option,
          fmt::format("split has {} weights, but needs {}: one for the CPU and one for each device in use",
                      split.weights().size(), 1 + roster.devices));
    }
    std::ranges::transform(roster.places, shares.begin(), [&](int place) { return split.weights()[place]; });
  }
  if (std::ranges::max(shares) <= 0) shares[cpu_worker] = 1;
  return shares;
}

void Executor::work_while_devices_start(Call& call, Roster& roster) {
  std::optional<double> seconds_per_point;
  while (roster.starting && roster.members.empty() && !call.rest.empty()) {
    const StepShape shape = call.task.begin(call.rest, {}, roster.threads);
    const double guess = shape.seconds_per_work * shape.workload.work_per_point / roster.threads;
    const double fraction = slice_seconds / (seconds_per_point.value_or(guess) * call.rest.volume());
    if (fraction > 0.5) return;
    const Box slice = strip_of(shape.workload, call.rest, fraction);
    const double began = now();
    run_part(call, slice, roster);
    seconds_per_point = (now() - began) / slice.volume();
    call.earlier.push_back(call.report.workers[cpu_worker]);
    call.rest = slice == call.rest ? Box{} : call.rest.without(slice).front();
    roster = muster(call.access, call.report);
  }
}

void Executor::run_part(Call& call, const Box& part, const Roster& roster) {
  const int threads = roster.threads;
  const StepShape shape = call.task.begin(part, roster.members, threads);
  const Workload& workload = shape.workload;
  const auto candidates = candidates_for(call.task, shape, roster.members, std::min(threads, team_->limit()));
  const Decision decision = model_.consult(!roster.members.empty(), [&](Model& model) {
    const ShapeClass shape_class = ShapeClass::of(shape.kind, workload);
    if (call.split.is_automatic()) return recent_.decide(model, shape_class, workload, candidates);
    return decide_fixed(model, shape_class, workload, candidates, fixed_shares(call.split, roster));
  });

  const std::string& program = call.access.program.key;
  const Workers workers{
      *team_, threads, [&](const Box& tile, int count) { return call.task.cpu_tile(tile, count); },
      [&](int worker, std::shared_ptr<Assignment> assignment) {
        roster.members[worker - 1].device->start(program, call.task.passes(worker), std::move(assignment));
      },
      std::ranges::any_of(roster.members, [](const ReadyDevice& member) {
        return !member.device->traits().reads_host_memory;
      })};
  const double total_work = workload.work(call.whole);
  Supervision supervision{
      call.options.stop,
      {},
      settings_.timeout.value_or(std::max(shortest_timeout, 4 * decision.predicted_seconds)),
      call.options.trace != nullptr};
  if (call.options.progress) {
    supervision.progress = [&, before = total_work - workload.work(call.rest)](double work_done) {
      // 1 is kept for when the call has really ended.
      call.progress = std::clamp((before + work_done) / total_work, call.progress, 0.999);
      call.options.progress(call.progress);
    };
  }
  const double began = now();
  Outcome outcome = detail::run(workload, decision, workers, supervision);
  call.task.conclude();
  const double seconds = now() - began;

  const bool smooth =
      std::ranges::none_of(outcome.workers, [](const WorkerOutcome& w) { return w.failure.has_value(); });
  if (smooth)
    model_.teach(
        [&](Model& model) { learn(model, decision, workload, candidates, outcome.measured, seconds); });
  // A prediction from first guesses would only mislead.
  if (decision.informed) call.report.predicted_seconds = decision.predicted_seconds;
  for (int worker = 0; worker < std::ssize(candidates); ++worker) {
    const WorkerOutcome& done = outcome.workers[worker];
    WorkerReport& entry = call.report.workers[roster.places[worker]];
    entry.share = done.work / total_work;
    entry.busy_seconds = done.busy_seconds;
    entry.failure = done.failure;
    if (decision.informed && decision.plan.seconds[worker] > 0)
      entry.predicted_seconds = decision.plan.seconds[worker];
    if (done.work == 0 && !done.failure) {
      entry.idle_reason = why_idle(decision, worker);
      continue;
    }
    entry.idle_reason.reset();
    entry.kernel = worker == cpu_worker ? call.task.cpu_kernel() : roster.members[worker - 1].facts.kernel;
    if (worker != cpu_worker) roster.members[worker - 1].device->note_outcome(done.failure);
  }
  for (Span& span : outcome.trace) {
    span.worker = roster.places[span.worker];
    span.start_seconds -= call.start;
    span.end_seconds -= call.start;
    call.options.trace->push_back(span);
  }
}

}  // namespace hetero::detail
