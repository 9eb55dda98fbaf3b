// An OpenCL driver that forwards to a real one, and misbehaves on request. A program links with it to give
// these orders; the library under test finds it through the ICD loader, like any other.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace hetero::mock {

// Makes this the loader's only driver, through a file in `folder`. Call it before any OpenCL call.
// `real_driver` names the library whose first device does the work, unless the variable MOCK_REAL_DRIVER
// does.
void install(const std::filesystem::path& folder, const std::string& real_driver);

// The mock's own file.
std::string library();

// In the order in which they are listed. The library reads host memory in place only under PoCL's name. The
// devices of `integrated` share the host's memory.
enum class Platform { empty, first, second, named_pocl, integrated, named_clover, named_rusticl, named_on12 };

// Whose query gives a device's PCI address.
enum class AddressBy { khronos, amd, nvidia };

// What a device claims to be, and holds its user to. 0 stands for the real device's value.
struct DeviceSpec {
  std::string name = "mock";
  Platform platform = Platform::first;
  bool claims_gpu = false;
  bool claims_accelerator = false;
  bool has_images = true;
  bool has_exact_floats = true;  // with denormals, and division that can be rounded correctly
  bool has_fp64 = true;
  bool shares_host_memory = false;
  unsigned vendor = 0;
  char uuid = 0;  // 0: it has none
  char pci_address = 0;
  AddressBy address_by = AddressBy::khronos;
  std::uint64_t memory = 0;
  std::uint64_t largest_buffer = 0;
  std::size_t largest_group = 0;
  unsigned compute_units = 0;
  unsigned clock_mhz = 0;
  unsigned nvidia_capability = 0;
  std::pair<std::string, std::string> edit{};  // its compiler reads the second in place of the first
  std::string slow_options{};                  // kernels whose build options match this claim to take an hour
  unsigned granted_local_bytes = 0;            // a multiply kernel that needs more does not build
  double double_flops = 0;  // its native multiply of doubles is held back to so many each second
};

// For a program that gives no orders, and is timed: one device, and no books kept.
void stand_in(const DeviceSpec& device, const std::string& real_driver);

// Replaces the devices that later searches find.
void offer(const std::vector<DeviceSpec>& devices);

enum class Effect {
  error,          // any call: it does nothing, and returns CL_OUT_OF_RESOURCES
  hang,           // any call: it does not return until heal()
  build_failure,  // a build: it fails, with `text` as its log
  bad_event,      // a command: it gives no result, and its event ends negative
  stalled_event,  // a command: it does not run until heal()
  lost_command,   // a kernel or a transfer: it does nothing, and its event reports success
  wrong_number,   // a download: `text` replaces its first bytes
};

inline constexpr long always = std::numeric_limits<long>::max();

// Strikes the calls that it can apply to. Asking after an unfinished event does not count as a call.
struct Fault {
  Effect effect = Effect::error;
  std::string function{};  // empty: any
  std::string device{};    // empty: any
  long after = 0;          // this many calls pass first
  long times = 1;
  std::string text{};
};

void inject(const Fault& fault);

// Whether a call hangs, or a command is stalled.
bool is_stuck();
// Lets those go on.
void release();
// Withdraws all faults too.
void heal();

struct Tally {
  std::map<std::string, long> calls;
  std::map<Effect, long> strikes;
  std::string last_struck;  // a function's name
  std::uint64_t uploaded_bytes = 0;
  std::uint64_t bytes_mapped_to_fill = 0;
  std::uint64_t peak_device_bytes = 0;
  double slowed_flops = 0;
  long refusals = 0;  // requests beyond a DeviceSpec's limits, or that OpenCL leaves undefined
};

// What has happened since the last take_tally().
Tally tally();
Tally take_tally();

// Contexts, queues, buffers, programs, kernels and events that have not been released.
long live_objects(const std::string& device = "");

// Kernels and transfers that the real driver has not finished.
long commands_in_flight();

}  // namespace hetero::mock
#pragma GCC visibility pop
