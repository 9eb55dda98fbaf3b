// The loader's way in, and the mock's platforms, devices and contexts.
#include <algorithm>
#include <sstream>

#include "faults/mock/objects.hpp"

namespace hetero::mock {
namespace {

constexpr cl_device_info nvidia_major_query = 0x4000;
constexpr cl_device_info nvidia_minor_query = 0x4001;
constexpr cl_device_info uuid_query = 0x106A;
constexpr cl_device_info pci_address_query = 0x410F;
constexpr cl_device_info amd_topology_query = 0x4037;
constexpr cl_device_info nvidia_bus_query = 0x4008;
constexpr cl_device_info nvidia_slot_query = 0x4009;

std::array<_cl_platform_id, 8>& platforms() {
  static std::array<_cl_platform_id, 8> all{{{{}, "Empty"},
                                             {{}, "Mock"},
                                             {{}, "Second mock"},
                                             {{}, "Portable Computing Language"},
                                             {{}, "Integrated mock"},
                                             {{}, "Clover"},
                                             {{}, "rusticl"},
                                             {{}, "OpenCLOn12"}}};
  return all;
}

cl_int get_platforms(cl_uint room, cl_platform_id* found, cl_uint* count) {
  for (cl_uint i = 0; i < room && i < platforms().size(); ++i) found[i] = &platforms()[i];
  if (count != nullptr) *count = platforms().size();
  return CL_SUCCESS;
}

cl_int get_platform_info(cl_platform_id platform, cl_platform_info what, size_t room, void* value,
                         size_t* size) {
  if (enter("clGetPlatformInfo", nullptr)) return injected_error;
  const Query query{room, value, size};
  switch (what) {
    case CL_PLATFORM_EXTENSIONS: return query.text("cl_khr_icd");
    case CL_PLATFORM_VERSION: return query.text("OpenCL 1.2 mock");
    case CL_PLATFORM_NAME: return query.text(platform->name);
    default: return query.text("mock");
  }
}

cl_int get_devices(cl_platform_id platform, cl_device_type /*type*/, cl_uint room, cl_device_id* found,
                   cl_uint* count_out) {
  if (enter("clGetDeviceIDs", nullptr)) return injected_error;
  const std::lock_guard lock(state().mutex);
  cl_uint count = 0;
  for (_cl_device_id& device : state().devices) {
    if (!device.offered || &platforms()[int(device.spec.platform)] != platform) continue;
    if (count < room) found[count] = &device;
    ++count;
  }
  if (count_out != nullptr) *count_out = count;
  return count > 0 ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

std::string extensions_of(const DeviceSpec& spec) {
  std::string real(1 << 14, '\0');
  real_api().clGetDeviceInfo(real_driver().device, CL_DEVICE_EXTENSIONS, real.size(), real.data(), nullptr);
  std::map<std::string, bool> has{
      {"cl_khr_fp64", spec.has_fp64},
      {"cl_khr_device_uuid", spec.uuid != 0},
      {"cl_khr_pci_bus_info", spec.pci_address != 0 && spec.address_by == AddressBy::khronos},
      {"cl_amd_device_attribute_query", spec.address_by == AddressBy::amd}};
  if (spec.nvidia_capability != 0 || spec.address_by == AddressBy::nvidia)
    has["cl_nv_device_attribute_query"] = true;
  std::istringstream words(real.erase(real.find('\0')));
  for (std::string word; words >> word;) has.emplace(word, true);
  std::string list;
  for (const auto& [name, present] : has) list += present ? name + ' ' : "";
  return list;
}

cl_int get_device_info(cl_device_id device, cl_device_info what, size_t room, void* value, size_t* size) {
  if (enter("clGetDeviceInfo", device)) return injected_error;
  const Query query{room, value, size};
  const DeviceSpec& spec = device->spec;
  const auto real = [&] { return real_api().clGetDeviceInfo(real_driver().device, what, room, value, size); };
  const auto claimed = [&](auto number) { return number != 0 ? query.number(number) : real(); };
  const bool is_nvidia = spec.nvidia_capability != 0 || spec.address_by == AddressBy::nvidia;
  const auto bus = cl_uchar(spec.pci_address);
  switch (what) {
    case CL_DEVICE_NAME: return query.text(spec.name);
    case CL_DEVICE_PLATFORM: return query.number(&platforms()[int(spec.platform)]);
    case CL_DEVICE_EXTENSIONS: return query.text(extensions_of(spec));
    case CL_DEVICE_TYPE:
      return claimed(cl_device_type(spec.claims_gpu           ? CL_DEVICE_TYPE_GPU
                                    : spec.claims_accelerator ? CL_DEVICE_TYPE_ACCELERATOR
                                                              : 0));
    case CL_DEVICE_VENDOR_ID: return claimed(spec.vendor);
    case CL_DEVICE_IMAGE_SUPPORT: return query.number(cl_bool(spec.has_images));
    case CL_DEVICE_SINGLE_FP_CONFIG:
      return claimed(cl_device_fp_config(spec.has_exact_floats ? 0 : CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN));
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return query.number(cl_bool(spec.shares_host_memory));
    case CL_DEVICE_GLOBAL_MEM_SIZE: return claimed(spec.memory);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return claimed(spec.largest_buffer);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return claimed(spec.largest_group);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return claimed(spec.compute_units);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return claimed(spec.clock_mhz);
    case CL_DEVICE_PARTITION_PROPERTIES: return query.number(cl_device_partition_property{0});
    case nvidia_major_query: return is_nvidia ? query.number(spec.nvidia_capability / 10) : real();
    case nvidia_minor_query: return is_nvidia ? query.number(spec.nvidia_capability % 10) : real();
    case uuid_query: return query.number(std::array<char, 16>{spec.uuid});
    case pci_address_query: return query.number(std::array<cl_uint, 4>{0, bus, 1, 2});
    case amd_topology_query: {
      std::array<cl_uchar, 24> topology{1};
      std::tie(topology[21], topology[22], topology[23]) = std::tuple(bus, 1, 2);
      return query.number(topology);
    }
    case nvidia_bus_query: return claimed(cl_uint{bus});
    case nvidia_slot_query: return query.number(cl_uint{1 << 3 | 2});
    default: return real();
  }
}

}  // namespace

void add_device_functions(cl_icd_dispatch& table) {
  table.clGetPlatformInfo = get_platform_info;
  table.clGetDeviceIDs = get_devices;
  table.clGetDeviceInfo = get_device_info;
  table.clCreateSubDevices = [](auto...) -> cl_int { return refuse(CL_DEVICE_PARTITION_FAILED); };
  table.clRetainDevice = [](cl_device_id device) {
    return enter("clRetainDevice", device) ? injected_error : CL_SUCCESS;
  };
  table.clReleaseDevice = [](cl_device_id device) {
    return enter("clReleaseDevice", device) ? injected_error : CL_SUCCESS;
  };
  table.clCreateContext = [](auto, cl_uint, const cl_device_id* devices, auto, void*,
                             cl_int* status) -> cl_context {
    if (enter("clCreateContext", devices[0])) return fail_with(injected_error, status);
    return create(devices[0], real_driver().context, status);
  };
  table.clRetainContext = [](cl_context context) { return retain("clRetainContext", context); };
  table.clReleaseContext = [](cl_context context) { return release("clReleaseContext", context, [] {}); };
}

const cl_icd_dispatch* dispatch_table() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch functions{};
    add_device_functions(functions);
    add_program_functions(functions);
    add_command_functions(functions);
    return functions;
  }();
  return &table;
}

}  // namespace hetero::mock

extern "C" __attribute__((visibility("default"))) void* clGetExtensionFunctionAddress(const char* name) {
  const std::string_view wanted = name;
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(hetero::mock::get_platforms);
  return wanted == "clGetPlatformInfo" ? reinterpret_cast<void*>(hetero::mock::get_platform_info) : nullptr;
}
