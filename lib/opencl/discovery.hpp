// Finds the OpenCL devices, and what the rest of the library needs to know of each. Call these on a
// DriverThread: they load drivers, which may hang.
#pragma once

#include <hetero/diagnostics.hpp>
#include <hetero/hetero.hpp>

#include "core/box.hpp"

struct _cl_device_id;

namespace hetero::detail {

struct Traits {
  _cl_device_id* id = nullptr;  // valid for the life of the process
  DeviceInfo info;
  Index largest_group = 1;
  Index local_bytes = 0;
  Index largest_buffer = 0;
  int clock_mhz = 0;
  int vector_bytes = 16;
  int nvidia_capability = 0;  // 90 for 9.0; 0 for other vendors
  FloatSupport floats{};
  bool shares_host_memory = false;  // it has none of its own
  bool reads_host_memory = false;   // in place, and as fast as its own

  // Names the device and its driver in stored files.
  [[nodiscard]] std::string key() const { return info.name + " | " + info.platform + " " + info.driver; }
};

enum class CpuDevices { wanted, unwanted };

// To sort several platforms, the ocl-icd loader starts them all, and PoCL aborts the process if the limits
// leave no room for its threads.
bool is_safe_to_start_loader();

// GPUs first. A platform or device that fails to answer is left out, and a GPU that two platforms offer is
// listed once, under the better. If CPU devices are unwanted, a platform that has no others may not be
// started.
std::vector<Traits> find_devices(CpuDevices cpus);

// The index-th group of `cores` cores of a CPU device, as a device; the whole one if it cannot be divided.
Traits confined_to(const Traits& device, int cores, int index);

}  // namespace hetero::detail
