#include "doctor/unix/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"

namespace hetero::cli {
namespace {

constexpr std::string_view install_any_driver =
    "Install your GPU's OpenCL driver, or the package pocl-opencl-icd to use the CPU as an OpenCL device.";

// This program has loaded the system's oneTBB, so a driver cannot load the newer one that it came with.
Finding needs_newer_tbb(const Machine& machine, const std::filesystem::path& library,
                        const std::string& what) {
  std::string tbb_folder = "FOLDER";
  for (const std::filesystem::path& folder : {library.parent_path(), library.parent_path().parent_path()}) {
    if (folder.is_absolute() && machine.has(folder / "libtbb.so.12")) tbb_folder = folder;
  }
  return {
      Severity::problem, what,
      "That driver needs a newer oneTBB than the one in use. Put the folder of its own libtbb.so.12 first on "
      "LD_LIBRARY_PATH; libhetero works with that one too.",
      "export LD_LIBRARY_PATH=" + tbb_folder + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"};
}

Finding diagnose_icd_file(const Machine& machine, const IcdFile& file) {
  const std::string path = file.path;
  const std::string library(trimmed(file.library));
  if (library.empty()) {
    return {Severity::problem, fmt::format("{} is empty or cannot be read.", path),
            "It must be readable by all, and hold the name of a driver's library. Reinstall that driver, or "
            "remove the file."};
  }
  if (library != file.library) {
    return {Severity::problem,
            fmt::format("{} has spaces or a Windows line end around the library's name.", path),
            "Write it again:", fmt::format("echo {} | sudo tee {}", library, path)};
  }
  if (const auto reason = machine.why_not_loadable(library)) {
    const std::string what = fmt::format("{} names {}, which cannot be loaded: {}.", path, library, *reason);
    if (contains(*reason, "undefined symbol: _ZN3tbb") || contains(*reason, "libtbb.so"))
      return needs_newer_tbb(machine, library, what);
    return {
        Severity::problem, what,
        "Reinstall that driver, or put the library's full path into the file. If the driver was removed on "
        "purpose, remove this file too."};
  }
  return {Severity::ok, fmt::format("{} names {}, which loads.", path, library)};
}

Finding missing_icd_file(const Machine& machine, const GpuVendor& vendor,
                         const std::filesystem::path& library) {
  const std::string what = fmt::format(
      "The {} GPU has its OpenCL driver, {}, but no ICD file names it. This is common in containers.",
      vendor.name, library.string());
  const std::string folder =
      icd_folder(machine).has_extension() ? "/etc/OpenCL/vendors" : icd_folder(machine);
  return {Severity::problem, what,
          "Add the file with the first line below or, without root, with the second:",
          fmt::format("sudo mkdir -p {0} && echo {1} | sudo tee {0}/{2}\n"
                      "mkdir -p ~/icd && echo {1} > ~/icd/{2} && export OCL_ICD_VENDORS=~/icd/",
                      folder, library.string(), vendor.icd_name)};
}

Finding diagnose_rusticl(const Machine& machine) {
  const std::string too_old =
      "Before Mesa 23.1, as on Debian 12, rusticl has no radeonsi. There, install a newer mesa-opencl-icd, "
      "or rocm-opencl-runtime from AMD's ROCm.";
  if (contains(machine.variable("RUSTICL_ENABLE"), "radeonsi"))
    return {Severity::problem, "Mesa's rusticl does not list the AMD GPU, though it is asked to.", too_old};
  return {Severity::problem, "Mesa's rusticl lists the AMD GPU only when asked to.", too_old,
          "export RUSTICL_ENABLE=radeonsi"};
}

// Each step of the way from the hardware to the loader, until one is missing.
Finding diagnose_hidden_gpu(const Machine& machine, const GpuSighting& gpu) {
  const GpuVendor& vendor = *gpu.vendor;
  const bool is_nvidia = vendor.name == "NVIDIA";
  if (gpu.nodes.empty()) {
    return {Severity::problem,
            fmt::format("A GPU from {} is on the PCI bus, but has no device node in /dev.", vendor.name),
            fmt::format("Install its kernel driver and restart; with Secure Boot, the driver must be signed. "
                        "Start a container with {}.",
                        is_nvidia              ? "--gpus all"
                        : vendor.name == "AMD" ? "--device /dev/dri --device /dev/kfd"
                                               : "--device /dev/dri")};
  }
  for (const std::filesystem::path& node : gpu.nodes) {
    if (const auto reason = machine.why_not_openable(machine.under_root(node))) {
      return {Severity::problem,
              fmt::format("The {} GPU's device node {} cannot be opened: {}.", vendor.name, node.string(),
                          *reason),
              "Join the group that owns it, then log in again. Give a container that group with --group-add.",
              fmt::format("sudo usermod -aG \"$(stat -c %G {})\" \"$USER\"", node.string())};
    }
  }
  const std::vector<IcdFile> files = find_icd_files(machine);
  const auto has_icd_file = [&](std::string_view library) {
    return std::ranges::any_of(files, [&](const IcdFile& file) {
      // Debian's and Ubuntu's loader ignores this variable, and the GPU is not listed, so a file is the cure.
      return file.path != "OCL_ICD_FILENAMES" &&
             contains(file.library, library.substr(0, library.find(".so")));
    });
  };
  if (std::ranges::none_of(vendor.libraries, has_icd_file)) {
    for (const std::string_view name : vendor.libraries) {
      if (const auto library = find_library(machine, name))
        return missing_icd_file(machine, vendor, *library);
    }
    return {Severity::problem, fmt::format("The {} GPU has no OpenCL driver.", vendor.name),
            std::string(vendor.how_to_install)};
  }
  if (vendor.name == "AMD" && has_icd_file("libRusticlOpenCL") && !has_icd_file("libamdocl64"))
    return diagnose_rusticl(machine);
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    if (!machine.environment.contains(name) || std::string_view(name).starts_with("CUDA") != is_nvidia)
      continue;
    return {
        Severity::problem,
        fmt::format("The {} GPU may be hidden by {}={}.", vendor.name, name, excerpt(machine.variable(name))),
        "Unset the variable or, on a cluster, ask the scheduler for a GPU.", fmt::format("unset {}", name)};
  }
  return {Severity::problem,
          fmt::format("The {} GPU has an ICD file, but its driver lists no device.", vendor.name),
          fmt::format("After a driver update, restart the machine: the library and the kernel driver must be "
                      "of one version. Otherwise: {}",
                      vendor.how_to_install)};
}

}  // namespace

Findings diagnose_icd_files(const Machine& machine) {
  Findings findings;
  for (const IcdFile& file : find_icd_files(machine)) findings.push_back(diagnose_icd_file(machine, file));
  if (!findings.empty() && machine.list(icd_folder(machine)).empty() &&
      !machine.variable("OCL_ICD_VENDORS").empty()) {
    findings.push_back(
        {Severity::warning, "OCL_ICD_VENDORS does not name a folder of ICD files.",
         "Only the ocl-icd loader takes a file or a library there. Khronos's, which comes with CUDA and "
         "oneAPI, then finds no driver. Both take a folder, with a slash at its end."});
  }
  if (!findings.empty()) return findings;
  const std::string folder = icd_folder(machine);
  const bool is_redirected = folder != "/etc/OpenCL/vendors";
  return {{Severity::warning,
           fmt::format("There is no ICD file in {}. The loader finds drivers through these files.", folder),
           is_redirected ? "OCL_ICD_VENDORS or OPENCL_VENDOR_PATH names that folder. Unset the variable to "
                           "use the system's drivers."
                         : ""}};
}

Findings diagnose_platforms(const Machine& machine, const Probed<DeviceInfo>& devices) {
  if (devices.failure) {
    return {{Severity::problem, fmt::format("Listing the devices {}.", *devices.failure),
             "Find the driver at fault by trying one ICD file at a time, then reinstall it or remove its "
             "file. Until then, --devices none keeps all drivers out.",
             "mkdir one && cp /etc/OpenCL/vendors/NAME.icd one && OCL_ICD_VENDORS=$PWD/one/ hetero_gemm "
             "--doctor"}};
  }
  if (devices.items.empty()) {
    const std::vector<IcdFile> files = find_icd_files(machine);
    const bool has_pocl = std::any_of(files.begin(), files.end(), [&](const IcdFile& file) {
      return contains(file.library, "pocl") && !machine.why_not_loadable(file.library);
    });
    return {{Severity::problem,
             "There is no OpenCL platform with a device, so only the CPU threads can multiply.",
             std::string(has_pocl ? "PoCL is installed, but lists no device when it cannot make its cache "
                                    "folder. Set POCL_CACHE_DIR to a "
                                    "folder that you can write, and unset POCL_DEVICES."
                                  : install_any_driver)}};
  }
  return list_platforms(devices.items);
}

Findings diagnose_gpus(const Machine& machine, const std::vector<DeviceInfo>& devices) {
  std::vector<SeenGpu> gpus;
  for (const GpuSighting& gpu : find_gpus(machine))
    gpus.push_back({gpu.vendor->name, [&machine, gpu] { return diagnose_hidden_gpu(machine, gpu); }});
  return judge_gpus(
      gpus, devices,
      machine.has("/dev/dxg")
          ? "This is WSL, where NVIDIA's driver offers no OpenCL. For an Intel GPU, install "
            "intel-opencl-icd."
          : "A container or virtual machine sees only the GPUs that it is given. Without one, --devices all "
            "splits between an OpenCL CPU device and the CPU threads.");
}

}  // namespace hetero::cli
