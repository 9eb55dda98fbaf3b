#include "opencl/device_set.hpp"

#include <fmt/format.h>

#include "platform/cores.hpp"
#include "platform/gpus.hpp"
#include "platform/memory.hpp"
#include "platform/process.hpp"

namespace hetero::detail {
namespace {

// The loader maps every installed driver, and PoCL's compiler alone takes 300 MiB.
constexpr double address_space_of_drivers = 512 << 20;

bool drivers_are_usable() { return !is_exiting() && !drivers_were_lost(); }

[[noreturn]] void not_found(std::string_view what, const std::vector<Traits>& devices) {
  std::string listing;
  for (const Traits& device : devices) {
    listing += fmt::format("{}{} is {}", listing.empty() ? "" : ", ", device.info.index, device.info.name);
  }
  throw Error(ErrorCode::device_not_found,
              fmt::format("there is no {} ({}): use devices=auto, or run hetero_gemm --doctor", what,
                          devices.empty() ? "no OpenCL device was found" : listing));
}

[[noreturn]] void drivers_are_silent(double patience) {
  throw Error(
      ErrorCode::device_not_found,
      fmt::format(
          "the OpenCL drivers did not answer in {:.3g} s: raise the option timeout, or use devices=none",
          patience));
}

template <class Result>
bool ran_out_of_memory(const Pending<Result>& pending) {
  try {
    if (pending.ready()) pending.result.get();
    return false;
  } catch (const std::bad_alloc&) {
    return true;
  }
}

bool is_cpu(const Traits& device) { return device.info.kind == DeviceKind::cpu; }

}  // namespace

std::vector<Traits> await_devices(const DeviceSettings& settings) {
  if (!drivers_are_usable()) return {};
  DriverThread thread(settings.clock);
  const auto pending = thread.submit(settings.patience, [] { return find_devices(CpuDevices::wanted); });
  if (!pending.wait()) drivers_are_silent(settings.patience);
  thread.await_idle(settings.patience);
  return pending.result.get();
}

const Traits& device_at(const std::vector<Traits>& devices, int index) {
  if (index < 0 || index >= std::ssize(devices)) not_found(fmt::format("device {}", index), devices);
  return devices[index];
}

DeviceSet::DeviceSet(DeviceChoice choice, DeviceSettings settings, std::optional<int> threads)
    : choice_(drivers_are_usable() ? std::move(choice) : DeviceChoice{DeviceChoice::Rule::none, {}}),
      settings_(std::move(settings)),
      threads_(threads),
      cores_(allowed_cores()),
      pool_threads_(threads.value_or(cores_)),
      found_(switched_off()) {
  if (choice_.rule != DeviceChoice::Rule::gpu && choice_.rule != DeviceChoice::Rule::listed) return;
  search_ = begin_search();
  if (!search_->wait()) drivers_are_silent(settings_.patience);
  search_has_ended();
}

DeviceSet::~DeviceSet() {
  if (search_ && search_->wait()) thread_.await_idle(settings_.patience);
}

DeviceSet::Selection DeviceSet::select(const DeviceChoice& choice, std::optional<int> threads, int cores) {
  using Rule = DeviceChoice::Rule;
  const bool cpus_wanted = choice.rule == Rule::all || choice.rule == Rule::listed;
  if (!cpus_wanted && !is_safe_to_start_loader()) {
    if (choice.rule == Rule::automatic) return {{}, threads.value_or(cores)};
    throw Error(
        ErrorCode::out_of_memory,
        "the limits on threads or memory leave no room to start the OpenCL drivers: raise them, or set "
        "OCL_ICD_PLATFORM_SORT=none");
  }
  const auto all = find_devices(cpus_wanted ? CpuDevices::wanted : CpuDevices::unwanted);
  std::vector<Traits> chosen;
  for (const int index : choice.indexes) chosen.push_back(device_at(all, index));
  for (const Traits& device : all) {
    // An accelerator is most often an FPGA's emulator or an NPU, and slower than the CPU.
    const bool wants_gpus = choice.rule == Rule::automatic || choice.rule == Rule::gpu;
    if (choice.rule == Rule::all || (wants_gpus && device.info.kind == DeviceKind::gpu))
      chosen.push_back(device);
  }
  if (choice.rule == Rule::gpu && chosen.empty()) not_found("GPU", find_devices(CpuDevices::wanted));

  // CPU devices get the cores that the pool leaves: half of them, unless `threads` says otherwise.
  const int cpu_devices = int(std::ranges::count_if(chosen, is_cpu));
  const int pool = threads.value_or(cpu_devices > 0 ? (cores + 1) / 2 : cores);
  int index = 0;
  for (Traits& device : chosen) {
    if (is_cpu(device)) device = confined_to(device, std::max(1, (cores - pool) / cpu_devices), index++);
  }
  return {chosen, pool};
}

Pending<DeviceSet::Selection> DeviceSet::begin_search() {
  return thread_.submit(settings_.patience, [choice = choice_, threads = threads_, cores = cores_] {
    return select(choice, threads, cores);
  });
}

bool DeviceSet::expects_a_gpu() const {
  if (found_) return !std::ranges::all_of(devices_, is_cpu, &Device::traits);
  return choice_.rule != DeviceChoice::Rule::automatic || gpus_in_sight().value_or(1) > 0;
}

void DeviceSet::search() {
  if (found_) return;
  const std::lock_guard lock(mutex_);
  if (search_ && !ran_out_of_memory(*search_)) return;
  if (choice_.rule == DeviceChoice::Rule::automatic && spare_address_space() < address_space_of_drivers) {
    found_ = true;
    return;
  }
  try {
    search_ = begin_search();
  } catch (const Error&) {
    found_ = true;  // with no thread to search on, the CPU works alone
  }
}

void DeviceSet::await_search(const std::stop_token& stop) {
  if (found_) return;
  search();
  std::unique_lock lock(mutex_);
  const auto search = search_;
  lock.unlock();
  if (search) search->wait(stop);
}

void DeviceSet::throw_if_search_timed_out() const {
  if (timed_out_) drivers_are_silent(settings_.patience);
}

bool DeviceSet::search_has_ended() {
  if (found_) return true;
  const std::lock_guard lock(mutex_);
  if (!found_ && search_ && search_->ready()) {
    const Selection& selection = search_->result.get();
    std::vector<std::unique_ptr<Device>> made;
    made.reserve(selection.devices.size());
    for (const Traits& traits : selection.devices)
      made.push_back(std::make_unique<Device>(traits, settings_));
    devices_ = std::move(made);
    pool_threads_ = selection.pool_threads;
    found_ = true;
  }
  if (!found_ && search_ && search_->overdue()) {
    timed_out_ = true;
    found_ = true;
  }
  return found_;
}

}  // namespace hetero::detail
