// The orders that tests give, and the choice of which call a fault strikes.
#include <dlfcn.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <fstream>

#include "faults/mock/objects.hpp"

namespace hetero::mock {
namespace {

struct Orders {
  std::string real_driver;
  std::vector<Fault> faults;
  bool stuck = false;
  long healings = 0;
  std::condition_variable healed;
};

// Under the state's lock.
Orders& orders() {
  static Orders& only = *new Orders;
  return only;
}

void choose_real_driver(const std::string& name) {
  const char* chosen = std::getenv("MOCK_REAL_DRIVER");
  orders().real_driver = chosen != nullptr ? chosen : name;
}

RealDriver load(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto find = reinterpret_cast<void* (*)(const char*)>(
      library != nullptr ? dlsym(library, "clGetExtensionFunctionAddress") : nullptr);
  const auto list = reinterpret_cast<decltype(&clIcdGetPlatformIDsKHR)>(
      find != nullptr ? find("clIcdGetPlatformIDsKHR") : nullptr);
  RealDriver driver;
  cl_platform_id platform = nullptr;
  if (list != nullptr && list(1, &platform, nullptr) == CL_SUCCESS) {
    driver.api = *reinterpret_cast<const cl_icd_dispatch**>(platform);
    if (driver.api->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &driver.device, nullptr) == CL_SUCCESS)
      driver.context = driver.api->clCreateContext(nullptr, 1, &driver.device, nullptr, nullptr, nullptr);
  }
  if (driver.context != nullptr) return driver;
  std::fprintf(stderr, "the mock driver finds no device in '%s'\n", name.c_str());
  std::abort();
}

}  // namespace

State& state() {
  static State& only = *new State;
  return only;
}

const RealDriver& real_driver() {
  static const RealDriver driver = load(orders().real_driver);
  return driver;
}

std::string library() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&dispatch_table), &self);
  return std::filesystem::absolute(self.dli_fname);
}

void stand_in(const DeviceSpec& device, const std::string& real_driver) {
  choose_real_driver(real_driver);
  state().keeps_books = false;
  offer({device});
}

void install(const std::filesystem::path& folder, const std::string& real_driver) {
  choose_real_driver(real_driver);
  std::ofstream(folder / "mock.icd") << library() << '\n';
  setenv("OCL_ICD_VENDORS", (folder / "").c_str(), 1);
  setenv("OCL_ICD_PLATFORM_SORT", "none", 1);
  unsetenv("OCL_ICD_FILENAMES");
}

void offer(const std::vector<DeviceSpec>& devices) {
  const std::lock_guard lock(state().mutex);
  for (_cl_device_id& device : state().devices) device.offered = false;
  for (const DeviceSpec& spec : devices) {
    DeviceSpec& offered = state().devices.emplace_back().spec = spec;
    offered.shares_host_memory |= spec.platform == Platform::integrated;
  }
}

void inject(const Fault& fault) {
  const std::lock_guard lock(state().mutex);
  orders().faults.push_back(fault);
}

bool is_stuck() {
  const std::lock_guard lock(state().mutex);
  return orders().stuck;
}

void heal() {
  {
    const std::lock_guard lock(state().mutex);
    orders().faults.clear();
  }
  release();
}

void release() {
  std::unique_lock lock(state().mutex);
  orders().stuck = false;
  ++orders().healings;
  std::vector<cl_event> gates;
  gates.swap(state().gates);
  lock.unlock();
  orders().healed.notify_all();
  for (cl_event gate : gates) {
    real_api().clSetUserEventStatus(gate, CL_COMPLETE);
    real_api().clReleaseEvent(gate);
  }
}

std::optional<Fault> enter(const char* function, cl_device_id device, const std::set<Effect>& effects) {
  if (!state().keeps_books) return std::nullopt;
  std::unique_lock lock(state().mutex);
  ++state().tally.calls[function];
  for (Fault& fault : orders().faults) {
    const bool applies =
        (fault.effect == Effect::error || fault.effect == Effect::hang || effects.contains(fault.effect)) &&
        (fault.function.empty() || fault.function == function) &&
        (fault.device.empty() || (device != nullptr && fault.device == device->spec.name));
    if (!applies || fault.times == 0 || fault.after-- > 0) continue;
    --fault.times;
    ++state().tally.strikes[fault.effect];
    state().tally.last_struck = function;
    orders().stuck |= fault.effect == Effect::stalled_event || fault.effect == Effect::hang;
    if (fault.effect == Effect::stalled_event)
      state().gates.push_back(real_api().clCreateUserEvent(real_driver().context, nullptr));
    if (fault.effect != Effect::hang) return fault;
    orders().healed.wait(lock, [before = orders().healings] { return orders().healings != before; });
    break;
  }
  return std::nullopt;
}

cl_int refuse(cl_int status) {
  const std::lock_guard lock(state().mutex);
  ++state().tally.refusals;
  return status;
}

Tally tally() {
  const std::lock_guard lock(state().mutex);
  return state().tally;
}

Tally take_tally() {
  const std::lock_guard lock(state().mutex);
  Tally taken;
  std::swap(taken, state().tally);
  return taken;
}

long live_objects(const std::string& device) {
  const std::lock_guard lock(state().mutex);
  long count = 0;
  for (const _cl_device_id& each : state().devices)
    count += device.empty() || device == each.spec.name ? each.live_objects.load() : 0;
  return count;
}

long commands_in_flight() {
  const std::lock_guard lock(state().mutex);
  std::erase_if(state().in_flight, [](cl_event event) {
    cl_int status = CL_QUEUED;
    real_api().clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    return status <= CL_COMPLETE && real_api().clReleaseEvent(event) == CL_SUCCESS;
  });
  return std::ssize(state().in_flight);
}

}  // namespace hetero::mock
