#include "engine/engine.hpp"

#include <fmt/format.h>

#include "cpu/teams.hpp"
#include "runtime/run.hpp"
#include "schedule/cuts.hpp"
#include "system/cores.hpp"
#include "system/process.hpp"

namespace hetero::detail {
namespace {

// While devices start, the CPU takes slices of about this long, and looks for them in between.
constexpr double slice_seconds = 0.1;
// A first launch may compile, and a shared GPU may be busy, so a device is not given up sooner than this.
constexpr double shortest_timeout = 30;
// A first guess: a GPU's compute unit is worth this many cores.
constexpr double cores_per_gpu_unit = 5;

void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(ErrorCode::stopped, "the call was stopped");
}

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

void list_workers(const Fleet& fleet, std::span<const std::unique_ptr<Device>> devices, Report& report) {
  report.workers.resize(1 + devices.size());
  reset(report.workers[cpu_worker], "CPU", WorkerKind::cpu, fleet.pool_threads());
  report.workers[cpu_worker].idle_reason.reset();
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const DeviceInfo& info = devices[index]->traits().info;
    reset(report.workers[1 + index], info.name, WorkerKind::opencl, info.compute_units);
  }
}

std::vector<Candidate> candidates_for(const Task& task, const Shape& shape, std::span<const Member> members,
                                      int threads) {
  std::vector<Candidate> candidates{{fmt::format("CPU | {} x{}", task.cpu_kernel(), threads),
                                     {{shape.seconds_per_work / threads}, shape.least_work[0]}}};
  for (const Member& member : members) {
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
  if (!decision.adaptive) return "the fixed split gives it nothing";
  if (!decision.plan.tiles[worker].empty()) return "the others finished its tiles before it could";
  return worker == cpu_worker ? "its threads are worth more staging and merging for the devices"
                              : "the call is faster without it";
}

}  // namespace

struct Engine::Roster {
  std::vector<Member> members;
  std::vector<int> places{cpu_worker};  // each worker's place in the report
  std::size_t devices = 0;              // members or not
  bool starting = false;                // some may yet join
};

struct Engine::Call {
  Task& task;
  const CallOptions& options;
  const Split& split;
  Report& report;
  const Box whole;
  const double start = now();
  Box rest = whole;
  double progress = 0;
  std::vector<WorkerReport> earlier{};  // what the CPU did while the devices started
};

Engine::Engine(const Settings& settings)
    : settings_(settings),
      fleet_(settings.devices, settings.for_devices(), settings.threads),
      team_(threads_were_lost() ? make_plain_team()
                                : make_tbb_team(settings.threads.value_or(allowed_cores()))),
      model_(settings.cache) {}

void Engine::run(Task& task, const Box& whole, Start start, const CallOptions& options, Report& report) {
  Call call{task, options, split_of(options), report, whole};
  const bool nested = InsideCall::active();
  const InsideCall inside;
  note_threads_started();
  if (!call.split.is_automatic()) start = call.split.device_share() == 0.0 ? Start::no : Start::and_wait;
  if (start != Start::no) devices_wanted_ = true;
  if (options.trace != nullptr) options.trace->clear();
  report.predicted_seconds.reset();

  const ProgramNeed program = task.program();
  const auto wait = start == Start::and_wait && !nested ? std::optional(options.stop) : std::nullopt;
  Roster roster = muster(program, wait, report);
  if (call.split.is_automatic()) work_while_devices_start(call, program, roster);

  std::unique_lock turn(device_turn_, std::defer_lock);
  if (!roster.members.empty() && !turn.try_lock()) {
    // A short call is done on the CPU before its turn would come.
    if (nested || start == Start::no) {
      for (const int place : std::span(roster.places).subspan(1))
        report.workers[place].idle_reason = "another call was using it";
      roster = {.members = {}, .devices = roster.devices};
    } else {
      for (; !turn.try_lock(); std::this_thread::sleep_for(as_duration(200e-6)))
        throw_if_stopped(options.stop);
      roster = muster(program, wait, report);
    }
  }
  throw_if_stopped(options.stop);
  if (!call.rest.empty()) run_part(call, call.rest, roster);
  for (const int place : std::span(roster.places).subspan(1)) {
    if (whole.empty()) report.workers[place].idle_reason = "the call is too small";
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

void Engine::report_solo(const char* kernel, double seconds, Report& report) const {
  list_workers(fleet_, fleet_.known_devices(), report);
  report.predicted_seconds.reset();
  WorkerReport& cpu = report.workers[cpu_worker];
  cpu.kernel = kernel;
  cpu.share = 1;
  cpu.busy_seconds = seconds;
  for (WorkerReport& device : std::span(report.workers).subspan(1))
    device.idle_reason = "the call is too small";
}

void Engine::prepare(const ProgramNeed& program) {
  devices_wanted_ = true;
  Report unused;
  muster(program, std::stop_token{}, unused);
}

Device* Engine::first_gpu() {
  fleet_.await_search({});
  fleet_.search_has_ended();
  for (const auto& device : fleet_.known_devices()) {
    if (!device->traits().reads_host_memory && !is_exiting()) return device.get();
  }
  return nullptr;
}

Engine::Roster Engine::muster(const ProgramNeed& program, const std::optional<std::stop_token>& wait,
                              Report& report) {
  Roster roster;
  const bool wanted = devices_wanted_ && !is_exiting();
  if (wanted) wait ? fleet_.await_search(*wait) : fleet_.search();
  roster.starting = wanted && !fleet_.search_has_ended();
  const auto devices = fleet_.known_devices();
  roster.devices = devices.size();
  list_workers(fleet_, devices, report);

  const auto can_run = [&](const auto& device) { return program.obstacle(*device) == nullptr; };
  for (const auto& device : devices) {
    // All build at once, before any is waited for.
    if (wanted && wait && can_run(device)) device->prepare(program.key, program.builder, std::nullopt);
  }
  for (int index = 0; index < std::ssize(devices); ++index) {
    WorkerReport& entry = report.workers[1 + index];
    if (!wanted || !can_run(devices[index])) {
      entry.idle_reason = is_exiting() ? "the process is exiting"
                          : wanted     ? program.obstacle(*devices[index])
                                       : "no call has been large enough to start it";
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
  return roster;
}

// The share of a device that cannot take part goes to those that can, or else to the CPU.
std::vector<double> Engine::fixed_shares(const Split& split, const Roster& roster) const {
  std::vector<double> shares(roster.places.size());
  const bool devices_allowed = !fleet_.switched_off() && !is_exiting();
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

void Engine::work_while_devices_start(Call& call, const ProgramNeed& program, Roster& roster) {
  std::optional<double> seconds_per_point;
  while (roster.starting && roster.members.empty() && !call.rest.empty()) {
    const Shape shape = call.task.begin(call.rest, {}, fleet_.pool_threads());
    const double guess = shape.seconds_per_work * shape.workload.work_per_point / fleet_.pool_threads();
    const double fraction = slice_seconds / (seconds_per_point.value_or(guess) * call.rest.volume());
    if (fraction > 0.5) return;
    const Box slice = strip_of(shape.workload, call.rest, fraction);
    const double began = now();
    run_part(call, slice, roster);
    seconds_per_point = (now() - began) / slice.volume();
    call.earlier.push_back(call.report.workers[cpu_worker]);
    call.rest = slice == call.rest ? Box{} : call.rest.without(slice).front();
    roster = muster(program, std::nullopt, call.report);
  }
}

void Engine::run_part(Call& call, const Box& part, const Roster& roster) {
  const int threads = fleet_.pool_threads();
  const Shape shape = call.task.begin(part, roster.members, threads);
  const Workload& workload = shape.workload;
  const auto candidates = candidates_for(call.task, shape, roster.members, threads);
  const Decision decision = model_.consult(!roster.members.empty(), [&](Model& model) {
    const ShapeClass shape_class = ShapeClass::of(shape.kind, workload);
    if (call.split.is_automatic()) return recent_.decide(model, shape_class, workload, candidates);
    return decide_fixed(model, shape_class, workload, candidates, fixed_shares(call.split, roster));
  });

  const std::string program = call.task.program().key;
  const Workers workers{
      *team_, threads, [&](const Box& tile, int count) { return call.task.cpu_tile(tile, count); },
      [&](int worker, std::shared_ptr<Dispatcher> dispatcher) {
        roster.members[worker - 1].device->start(program, call.task.recipe(worker), std::move(dispatcher));
      }};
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
