#include "executor/executor.hpp"

#include <fmt/format.h>

#include <cmath>
#include <thread>

#include "platform/cores.hpp"
#include "platform/process.hpp"

namespace hetero::detail {
namespace {

// Assigns field by field, so that a report which is used again allocates nothing.
void list_workers(int threads, std::span<const std::unique_ptr<Device>> devices, Report& report) {
  report.workers.resize(1 + devices.size());
  for (std::size_t place = 0; place <= devices.size(); ++place) {
    WorkerReport& worker = report.workers[place];
    const DeviceInfo* device = place == cpu_worker ? nullptr : &devices[place - 1]->traits().info;
    worker.name = device != nullptr ? std::string_view(device->name) : "CPU";
    worker.kind = device != nullptr ? WorkerKind::opencl : WorkerKind::cpu;
    worker.units = device != nullptr ? device->compute_units : threads;
  }
}

bool can_use(const Device& device, const ProgramNeed& program) {
  return device.traits().info.kind != DeviceKind::cpu && program.obstacle(device) == nullptr;
}

}  // namespace

void clear_workers(Report& report) {
  report.predicted_seconds.reset();
  for (WorkerReport& worker : report.workers) {
    worker.kernel.clear();
    worker.method.clear();
    worker.share = worker.busy_seconds = worker.redone = 0;
    worker.predicted_seconds.reset();
    worker.failure.reset();
  }
  if (!report.workers.empty()) report.workers[cpu_worker].idle_reason.reset();
}

Executor::Executor(const Settings& settings)
    : settings_(settings),
      device_set_(settings.devices, settings.for_devices(), settings.threads),
      pool_(threads_were_lost() || is_pinned_by_openmp()
                ? make_plain_spawner()
                : make_tbb_spawner(settings.threads.value_or(allowed_cores()))),
      model_(settings.cache) {}

Executor::~Executor() {
  closing_.request_stop();
  if (starter_.started()) starter_.await_idle(HUGE_VAL);  // it calls no driver, and so cannot hang
}

// Null if the call may use them.
const char* Executor::why_no_devices(Start start, const Split& split, const std::stop_token& stop) {
  if (is_exiting()) return "the process is exiting";
  if (split.device_share() == 0.0) {
    // The bits depend on the number of threads, so that must be settled.
    if (device_set_.may_give_cores_away()) device_set_.await_search(stop);
    return idle::fixed_split;
  }
  if (InsideCall::active()) return "the call comes from within another";
  if (start == Start::no_devices) return idle::too_small;
  if (start != Start::if_started) devices_wanted_ = true;
  return devices_wanted_ ? nullptr : "no call has been large enough to start it";
}

Workers Executor::find_workers(const ProgramNeed& program, Start start, const Split& split,
                               const std::stop_token& stop, Report& report) {
  note_threads_started();
  if (!split.is_automatic()) start = Start::and_wait;
  const char* barred = why_no_devices(start, split, stop);
  const auto wait = start == Start::and_wait ? std::optional(stop) : std::nullopt;
  if (barred == nullptr) wait ? device_set_.await_search(stop) : device_set_.search();

  Workers workers;
  workers.starting = !device_set_.search_has_ended() && barred == nullptr;
  const auto devices = device_set_.known_devices();
  list_workers(device_set_.pool_threads(), devices, report);
  for (const auto& device : devices) {
    // All build at once, before any is waited for.
    if (wait && devices.size() > 1 && barred == nullptr && program.obstacle(*device) == nullptr)
      device->prepare(program, std::nullopt);
  }
  workers.threads = device_set_.all_threads();
  for (int place = 1; place <= std::ssize(devices); ++place) {
    Device& device = *devices[place - 1];
    const char* obstacle = program.obstacle(device);
    const char* reason = barred != nullptr ? barred : obstacle;
    Readiness readiness;
    if (reason == nullptr) {
      readiness = device.prepare(program, wait);
      reason = readiness.failure ? "it is resting after a failure" : "it is still starting";
      workers.starting |= !readiness.ready && !readiness.failure;
    }
    if (device.traits().info.kind == DeviceKind::cpu && obstacle == nullptr && !readiness.failure)
      workers.threads = device_set_.pool_threads();
    WorkerReport& entry = report.workers[place];
    if (entry.share == 0 && !entry.failure) entry.idle_reason = readiness.ready ? idle::too_small : reason;
    if (!entry.failure) entry.failure = readiness.failure;
    if (!readiness.ready) continue;
    workers.devices.push_back(std::move(*readiness.ready));
    workers.places.push_back(place);
  }
  report.workers[cpu_worker].units = std::min(workers.threads, pool_.limit());
  return workers;
}

std::vector<double> Executor::fixed_shares(const Split& split, const Workers& workers,
                                           const Report& report) const {
  std::vector<double> shares(workers.places.size());
  const bool devices_allowed = !device_set_.switched_off() && !is_exiting();
  if (split.device_share() != 0.0) device_set_.throw_if_search_timed_out();
  if (const auto share = split.device_share()) {
    if (*share > 0 && report.workers.size() == 1 && devices_allowed) {
      throw Error(
          ErrorCode::device_not_found,
          fmt::format("split={} gives work to devices, but none is in use: use split=auto, or devices=all to "
                      "include OpenCL CPU devices",
                      *share));
    }
    std::ranges::fill(shares, *share / double(std::max<std::size_t>(1, workers.devices.size())));
    shares[cpu_worker] = 1 - *share;
  } else if (devices_allowed) {
    if (split.weights().size() != report.workers.size()) {
      throw Error(
          ErrorCode::invalid_option,
          fmt::format("split has {} weights, but needs {}: one for the CPU and one for each device in use",
                      split.weights().size(), report.workers.size()));
    }
    std::ranges::transform(workers.places, shares.begin(), [&](int place) { return split.weights()[place]; });
  }
  if (std::ranges::max(shares) <= 0) shares[cpu_worker] = 1;
  return shares;
}

void Executor::report_solo(const char* kernel, double seconds, Report& report) const {
  clear_workers(report);
  list_workers(device_set_.pool_threads(), device_set_.known_devices(), report);
  WorkerReport& cpu = report.workers[cpu_worker];
  cpu.kernel = kernel;
  cpu.share = 1;
  cpu.busy_seconds = seconds;
  for (WorkerReport& device : std::span(report.workers).subspan(1)) device.idle_reason = idle::too_small;
}

void Executor::prepare(const ProgramNeed& program) {
  Report unused;
  find_workers(program, Start::and_wait, Split::automatic(), {}, unused);
}

void Executor::start_early(std::vector<ProgramNeed> programs) try {
  if (settings_.split.device_share() == 0.0 || is_exiting() || !device_set_.expects_a_gpu() ||
      started_early_.test_and_set())
    return;
  note_threads_started();
  devices_wanted_ = true;
  device_set_.search();
  starter_.submit(settings_.for_devices().patience, [this, programs = std::move(programs)] {
    device_set_.await_search(closing_.get_token());
    if (closing_.stop_requested() || is_exiting() || !device_set_.search_has_ended()) return false;
    for (const auto& device : device_set_.known_devices()) {
      for (const ProgramNeed& program : programs) {
        if (!can_use(*device, program)) continue;
        // A process that is about to end has use only for a build that the next one can load.
        if (!DriverThread::is_awaited() || (!settings_.cache.empty() && !program.is_cached(*device)))
          device->prepare(program, std::nullopt);
      }
      device->pin_slots(int(device_set_.known_devices().size()));
    }
    return true;
  });
} catch (const Error&) {
  // With no thread for it, the first large call starts them.
}

// False if they are ready, too.
bool Executor::will_be_ready(std::span<const ProgramNeed> programs, double seconds) {
  constexpr double seconds_to_compile = 6;
  if (!device_set_.search_has_ended()) return true;
  bool is_coming = false;
  for (const auto& device : device_set_.known_devices()) {
    for (const ProgramNeed& program : programs) {
      if (!can_use(*device, program)) continue;
      const Readiness readiness = device->prepare(program, std::nullopt);
      is_coming |=
          !readiness.ready && !readiness.failure && (!readiness.is_compiling || seconds > seconds_to_compile);
    }
  }
  return is_coming;
}

void Executor::await_start(std::span<const ProgramNeed> programs, double seconds,
                           const std::stop_token& stop) {
  if (!device_set_.expects_a_gpu() ||
      why_no_devices(Start::in_background, Split::automatic(), stop) != nullptr)
    return;
  note_threads_started();
  device_set_.search();
  const double until = now() + seconds;
  while (will_be_ready(programs, seconds) && now() < until && !stop.stop_requested())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Device* Executor::first_gpu() {
  device_set_.await_search({});
  device_set_.search_has_ended();
  for (const auto& device : device_set_.known_devices()) {
    if (!device->traits().reads_host_memory && !is_exiting()) return device.get();
  }
  return nullptr;
}

void Executor::trim() {
  if (is_exiting()) return;
  for (const auto& device : device_set_.known_devices()) device->trim();
}

}  // namespace hetero::detail
