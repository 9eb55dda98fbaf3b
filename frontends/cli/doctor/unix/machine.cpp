#include "doctor/unix/machine.hpp"

#include <uv.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/words.hpp"
#include "doctor/probes.hpp"
#include "platform/file.hpp"

namespace hetero::cli {
namespace {

namespace fs = std::filesystem;

const std::vector<GpuVendor>& gpu_vendors() {
  static const std::vector<GpuVendor> vendors{
      {"NVIDIA",
       "0x10de",
       {"libnvidia-opencl.so.1"},
       "nvidia.icd",
       "Install NVIDIA's OpenCL driver: nvidia-opencl-icd on Debian, or libnvidia-compute-NNN on Ubuntu, "
       "where NNN "
       "is the driver's version. Start a container with --gpus all and "
       "NVIDIA_DRIVER_CAPABILITIES=compute,utility."},
      {"AMD",
       "0x1002",
       {"libamdocl64.so", "libRusticlOpenCL.so.1", "libMesaOpenCL.so.1"},
       "amd.icd",
       "Install rocm-opencl-runtime from AMD's ROCm, or mesa-opencl-icd 23.1 or later (Debian 12's is too "
       "old) and set RUSTICL_ENABLE=radeonsi."},
      {"Intel", "0x8086", {"libigdrcl.so"}, "intel.icd", "Install the package intel-opencl-icd."}};
  return vendors;
}

std::optional<std::string> try_opening(const fs::path& node) {
  if (detail::File(std::fopen(node.c_str(), "r+"))) return std::nullopt;
  return std::strerror(errno);
}

std::vector<std::string> split_path_list(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ':');) {
    if (!item.empty()) items.push_back(item);
  }
  return items;
}

std::vector<fs::path> nodes_of(const Machine& machine, const GpuVendor& vendor) {
  std::vector<fs::path> nodes;
  if (vendor.name == "NVIDIA") {
    for (const fs::path& node : machine.list("/dev")) {
      const std::string name = node.filename();
      if (name == "nvidiactl" || name == "nvidia-uvm" || (name.starts_with("nvidia") && is_digit(name[6]))) {
        nodes.push_back(node);
      }
    }
    return nodes;
  }
  if (vendor.name == "AMD" && machine.has("/dev/kfd")) nodes.emplace_back("/dev/kfd");
  for (const fs::path& node : machine.list("/dev/dri")) {
    const fs::path vendor_file = "/sys/class/drm" / node.filename() / "device/vendor";
    if (node.filename().string().starts_with("renderD") && machine.first_line(vendor_file) == vendor.pci_id) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

bool is_on_pci_bus(const Machine& machine, const GpuVendor& vendor) {
  const std::vector<fs::path> devices = machine.list("/sys/bus/pci/devices");
  return std::any_of(devices.begin(), devices.end(), [&](const fs::path& device) {
    constexpr std::string_view display_class = "0x03";
    return machine.first_line(device / "class").starts_with(display_class) &&
           machine.first_line(device / "vendor") == vendor.pci_id;
  });
}

}  // namespace

Machine Machine::real() {
  Machine machine{"/", {}, try_opening, probe_loading};
  uv_env_item_t* variables = nullptr;
  int count = 0;
  uv_os_environ(&variables, &count);
  for (int index = 0; index < count; ++index)
    machine.environment.emplace(variables[index].name, variables[index].value);
  uv_os_free_environ(variables, count);
  return machine;
}

fs::path Machine::under_root(const fs::path& path) const {
  return path.is_absolute() ? root / path.relative_path() : path;
}

bool Machine::has(const fs::path& path) const {
  std::error_code ignored;
  return fs::exists(under_root(path), ignored);
}

std::string Machine::first_line(const fs::path& path) const {
  std::ifstream file(under_root(path));
  std::string line;
  std::getline(file, line);
  return line;
}

std::vector<fs::path> Machine::list(const fs::path& folder) const {
  std::vector<fs::path> paths;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(under_root(folder), ignored)) {
    paths.push_back(folder / entry.path().filename());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string Machine::variable(const std::string& name) const {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

std::vector<GpuSighting> find_gpus(const Machine& machine) {
  std::vector<GpuSighting> gpus;
  for (const GpuVendor& vendor : gpu_vendors()) {
    std::vector<fs::path> nodes = nodes_of(machine, vendor);
    if (!nodes.empty() || is_on_pci_bus(machine, vendor)) gpus.push_back({&vendor, std::move(nodes)});
  }
  return gpus;
}

std::optional<fs::path> find_library(const Machine& machine, std::string_view name) {
  std::vector<std::string> folders = split_path_list(machine.variable("LD_LIBRARY_PATH"));
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64",
                                 "/usr/lib", "/usr/local/lib", "/usr/local/nvidia/lib64", "/opt/rocm/lib"});
  for (const fs::path folder : folders) {
    for (const fs::path& path : {folder / name, folder / "intel-opencl" / name}) {
      if (machine.has(path)) return path;
    }
  }
  return std::nullopt;
}

fs::path icd_folder(const Machine& machine) {
  for (const char* name : {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"}) {
    if (const std::string folder = machine.variable(name); !folder.empty()) return folder;
  }
  return "/etc/OpenCL/vendors";
}

std::vector<IcdFile> find_icd_files(const Machine& machine) {
  std::vector<IcdFile> files;
  const fs::path folder = icd_folder(machine);
  // ocl-icd also takes one ICD file, or a library, in place of the folder.
  if (folder.extension() == ".icd") {
    const fs::path system_file = "/etc/OpenCL/vendors" / folder;
    const fs::path& path = machine.has(system_file) ? system_file : folder;
    files.push_back({path, machine.first_line(path)});
  } else if (contains(folder.filename().string(), ".so")) {
    files.push_back({"OCL_ICD_VENDORS", folder});
  }
  for (const fs::path& path : machine.list(folder)) {
    if (path.extension() == ".icd") files.push_back({path, machine.first_line(path)});
  }
  for (const std::string& library : split_path_list(machine.variable("OCL_ICD_FILENAMES"))) {
    files.push_back({"OCL_ICD_FILENAMES", library});
  }
  return files;
}

}  // namespace hetero::cli
