#include "executor/executor.hpp"

#include <fmt/format.h>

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
      device->prepare(program.key, program.builder, std::nullopt);
  }
  workers.threads = device_set_.all_threads();
  for (int place = 1; place <= std::ssize(devices); ++place) {
    Device& device = *devices[place - 1];
    const char* obstacle = program.obstacle(device);
    const char* reason = barred != nullptr ? barred : obstacle;
    Readiness readiness;
    if (reason == nullptr) {
      readiness = device.prepare(program.key, program.builder, wait);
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
