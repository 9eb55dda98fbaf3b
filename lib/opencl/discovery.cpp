#include "opencl/discovery.hpp"

#include <fmt/format.h>

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "opencl/identity.hpp"
#include "opencl/queries.hpp"
#include "platform/environment.hpp"
#include "platform/opencl_loader.hpp"
#include "platform/thread.hpp"

namespace hetero::detail {
namespace {

// Queries of cl_nv_device_attribute_query.
constexpr cl_device_info nvidia_major = 0x4000;
constexpr cl_device_info nvidia_minor = 0x4001;

constexpr std::string_view pocl_name = "Portable Computing Language";

// Some drivers cannot start on two threads at once.
std::mutex starting_drivers;

// Drivers pad their strings with blanks and zeros.
std::string trimmed(std::string text) {
  const std::string_view padding(" \t\n\0", 4);
  text.erase(text.find_last_not_of(padding) + 1);
  return text.erase(0, text.find_first_not_of(padding));
}

DeviceKind kind_of(const cl::Device& device, std::string_view platform) {
  const auto type = device.getInfo<CL_DEVICE_TYPE>();
  // A simulator claims every type at once, and is no GPU that `auto` should pick.
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return DeviceKind::cpu;
  if ((type & CL_DEVICE_TYPE_GPU) == 0) return DeviceKind::accelerator;
  // It calls every adapter a GPU: Windows's software renderer too, and NPUs, which have no images.
  if (platform == "OpenCLOn12") {
    constexpr cl_uint microsoft = 0x1414;
    if (device.getInfo<CL_DEVICE_VENDOR_ID>() == microsoft) return DeviceKind::cpu;
    if (device.getInfo<CL_DEVICE_IMAGE_SUPPORT>() == CL_FALSE) return DeviceKind::accelerator;
  }
  return DeviceKind::gpu;
}

Traits traits_of(const cl::Platform& platform, const cl::Device& device) {
  const std::string platform_name = trimmed(platform.getInfo<CL_PLATFORM_NAME>());
  Traits traits;
  traits.id = device();
  traits.info = {.name = trimmed(device.getInfo<CL_DEVICE_NAME>()),
                 .vendor = trimmed(device.getInfo<CL_DEVICE_VENDOR>()),
                 .platform = platform_name,
                 .driver = trimmed(device.getInfo<CL_DRIVER_VERSION>()),
                 .kind = kind_of(device, platform_name),
                 .compute_units = std::max(1, int(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>())),
                 .memory_bytes = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(),
                 .has_fp64 = has_extension(device, "cl_khr_fp64")};
  traits.largest_group = Index(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                        device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0)));
  traits.local_bytes = Index(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>());
  traits.largest_buffer = Index(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
  traits.clock_mhz = int(device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>());
  traits.vector_bytes = std::clamp(int(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>()) * 4, 16, 64);
  if (has_extension(device, "cl_nv_device_attribute_query")) {
    traits.nvidia_capability =
        int(query<cl_uint>(device, nvidia_major) * 10 + query<cl_uint>(device, nvidia_minor));
  }
  const auto floats = device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>();
  traits.floats = {.keeps_denormals = (floats & CL_FP_DENORM) != 0,
                   .rounds_division = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};
  traits.shares_host_memory = query<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE;
  // Other drivers that share memory copy it all the same unless it is aligned to their liking.
  traits.reads_host_memory = traits.info.kind == DeviceKind::cpu && traits.info.platform == pocl_name;
  return traits;
}

template <class Function>
void unless_it_fails(Function function) {
  try {
    function();
  } catch (const cl::Error&) {
    // One broken driver must not hide the others.
  }
}

// Asking PoCL for its devices starts a thread for each core, and it aborts the process if it cannot. Its
// version names the GPU drivers that it was built with, and POCL_DEVICES may name others.
bool offers_only_cpus(const cl::Platform& platform) {
  if (trimmed(platform.getInfo<CL_PLATFORM_NAME>()) != pocl_name) return false;
  const std::string drivers =
      platform.getInfo<CL_PLATFORM_VERSION>() + environment_variable("POCL_DEVICES").value_or("");
  const std::array others{"CUDA", "HSA", "cuda", "hsa", "level0", "vulkan", "remote", "proxy"};
  return std::ranges::none_of(others,
                              [&](const char* name) { return drivers.find(name) != std::string::npos; });
}

bool can_be_divided(const cl::Device& device) {
  const auto ways = device.getInfo<CL_DEVICE_PARTITION_PROPERTIES>();
  return std::ranges::find(ways, CL_DEVICE_PARTITION_EQUALLY) != ways.end();
}

}  // namespace

bool is_safe_to_start_loader() {
  static std::atomic<bool> was_safe{false};
  if (!was_safe) {
    was_safe = environment_variable("OCL_ICD_PLATFORM_SORT") == "none" ||
               has_room_for_threads(2 * int(std::thread::hardware_concurrency()));
  }
  return was_safe;
}

std::vector<Traits> find_devices(CpuDevices cpus) {
  if (!has_opencl_loader()) return {};
  const std::lock_guard lock(starting_drivers);
  std::vector<cl::Platform> platforms;
  unless_it_fails([&] { cl::Platform::get(&platforms); });
  std::vector<Traits> found;
  std::vector<Traits> gpus;
  std::vector<Identity> identities;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    unless_it_fails([&] {
      if (cpus == CpuDevices::wanted || !offers_only_cpus(platform))
        platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    });
    for (const cl::Device& device : devices) {
      unless_it_fails([&] {
        if (device.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) return;
        const Traits traits = traits_of(platform, device);
        const bool is_gpu = traits.info.kind == DeviceKind::gpu;
        if (is_gpu) identities.emplace_back(device, int(&platform - platforms.data()), traits.info.platform);
        (is_gpu ? gpus : found).push_back(traits);
      });
    }
  }
  const std::vector<bool> is_twin = find_twins(identities);
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    if (!is_twin[index]) found.push_back(gpus[index]);
  }
  std::ranges::stable_sort(found, {}, [](const Traits& device) { return device.info.kind; });
  for (std::size_t index = 0; index < found.size(); ++index) found[index].info.index = int(index);
  return found;
}

Traits confined_to(const Traits& device, int cores, int index) {
  if (cores >= device.info.compute_units) return device;
  const std::lock_guard lock(starting_drivers);
  // Never released: PoCL frees a sub-device that queues and programs still point to.
  static auto& divided = *new std::map<std::pair<cl_device_id, int>, std::vector<cl::Device>>;
  auto& parts = divided[{device.id, cores}];
  if (parts.empty()) {
    const std::array<cl_device_partition_property, 3> equally{CL_DEVICE_PARTITION_EQUALLY, cores, 0};
    unless_it_fails([&] {
      // A driver that does not offer this may not even have the function.
      if (cl::Device whole(device.id, true); can_be_divided(whole))
        whole.createSubDevices(equally.data(), &parts);
    });
  }
  if (parts.empty()) return device;
  Traits part = device;
  part.id = parts[index % parts.size()]();
  part.info.compute_units = cores;
  return part;
}

}  // namespace hetero::detail
