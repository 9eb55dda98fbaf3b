#include "doctor/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/matrix.hpp"
#include "base/words.hpp"
#include "show/tables.hpp"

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

bool is_listed(const GpuVendor& vendor, const std::vector<DeviceInfo>& devices) {
  return std::any_of(devices.begin(), devices.end(), [&](const DeviceInfo& device) {
    const std::string names = lower_case(device.vendor + " " + device.name);
    return device.kind != DeviceKind::cpu &&
           (contains(names, vendor.word) || contains(names, lower_case(vendor.name)));
  });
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
                      "mkdir -p ~/icd && echo {1} > ~/icd/{2} && export OCL_ICD_VENDORS=~/icd",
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

std::string wrapped(std::string_view text, std::size_t indent) {
  constexpr std::size_t line_width = 100;
  std::string result;
  std::size_t column = indent;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word; column += word.size()) {
    if (!result.empty() && column + 1 + word.size() > line_width) {
      result += '\n' + std::string(indent, ' ');
      column = indent;
    } else if (!result.empty()) {
      result += ' ';
      ++column;
    }
    result += word;
  }
  return result + '\n';
}

}  // namespace

Findings diagnose_icd_files(const Machine& machine) {
  Findings findings;
  for (const IcdFile& file : find_icd_files(machine)) findings.push_back(diagnose_icd_file(machine, file));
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
             "mkdir one && cp /etc/OpenCL/vendors/NAME.icd one && OCL_ICD_VENDORS=$PWD/one hetero_gemm "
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
  Findings findings;
  for (const DeviceInfo& device : devices.items) {
    findings.push_back({Severity::ok, fmt::format("{}, driver {}, has device {}.", device.platform,
                                                  device.driver, device.index)});
  }
  return findings;
}

Findings diagnose_gpus(const Machine& machine, const std::vector<DeviceInfo>& devices) {
  const bool has_gpu = std::any_of(devices.begin(), devices.end(),
                                   [](const DeviceInfo& device) { return device.kind != DeviceKind::cpu; });
  Findings findings;
  for (const GpuSighting& gpu : find_gpus(machine)) {
    if (is_listed(*gpu.vendor, devices)) {
      findings.push_back({Severity::ok, fmt::format("OpenCL lists the {} GPU.", gpu.vendor->name)});
      continue;
    }
    findings.push_back(diagnose_hidden_gpu(machine, gpu));
    // Beside a GPU that works, this is likely the integrated one, and unused on purpose.
    if (has_gpu) findings.back().severity = Severity::warning;
  }
  if (!findings.empty()) return findings;
  if (has_gpu) return {{Severity::ok, "OpenCL lists a GPU or an accelerator."}};
  return {
      {Severity::warning, "No GPU from NVIDIA, AMD or Intel was seen.",
       machine.has("/dev/dxg")
           ? "This is WSL, where NVIDIA's driver offers no OpenCL. For an Intel GPU, install "
             "intel-opencl-icd."
           : "A container or virtual machine sees only the GPUs that it is given. Without one, --devices all "
             "splits between an OpenCL CPU device and the CPU threads."}};
}

Findings diagnose_device(const DeviceInfo& device) {
  Findings findings{{Severity::ok, describe_device(device)}};
  if (!device.has_fp64) {
    findings.push_back({Severity::warning,
                        "It has no double precision (fp64), so f64 and c128 stay on the CPU.",
                        "Pass --type f32 or --type c64 to use it."});
    if (device.platform == "rusticl")
      findings.back().advice +=
          " From Mesa 23.2 on, RUSTICL_FEATURES=fp64 turns it on if the hardware has it.";
  }
  return findings;
}

Findings diagnose_kernels(const DeviceInfo& device, Type type, const Probed<KernelTrial>& trials) {
  const std::string update_driver = fmt::format(
      "Update or reinstall the driver; if it is only slow, raise --timeout. Until then, leave device {} out "
      "of --devices. For a bug "
      "report, --dump-kernels DIR saves the kernels and their logs.",
      device.index);
  if (trials.failure) {
    return {{Severity::problem,
             fmt::format("{}: building and testing the kernels {}.", type_name(type), *trials.failure),
             update_driver}};
  }
  if (trials.items.empty()) {
    return {
        {Severity::problem, fmt::format("{}: no kernel suits this device.", type_name(type)), update_driver}};
  }
  const auto working = std::find_if(trials.items.begin(), trials.items.end(),
                                    [](const KernelTrial& trial) { return !trial.failure; });
  Findings findings;
  for (const KernelTrial& trial : trials.items) {
    const std::string kernel = fmt::format("{}, {} kernel", type_name(type), trial.name);
    if (!trial.failure) {
      findings.push_back({Severity::ok, fmt::format("{}: builds, passes its self-test, {} GFLOP/s", kernel,
                                                    format_rate(trial.gflops))});
      continue;
    }
    // A failure's first line is its cause, and may be followed by the build log.
    const std::size_t line_end = std::min(trial.failure->find('\n'), trial.failure->size());
    const std::string log =
        first_lines_of_log(trial.build_log.empty() ? trial.failure->substr(line_end) : trial.build_log);
    const bool has_fallback = working != trials.items.end();
    findings.push_back(
        {has_fallback ? Severity::warning : Severity::problem,
         fmt::format("{}: {}", kernel, trial.failure->substr(0, line_end)),
         has_fallback
             ? fmt::format("The {} kernel is used instead. A newer driver may mend this one.", working->name)
             : update_driver,
         log});
  }
  return findings;
}

std::string format_finding(const Finding& finding) {
  constexpr std::size_t indent = 11;
  constexpr std::array labels{"ok", "warning", "PROBLEM"};
  std::string text = fmt::format("  {:<9}{}", labels.at(static_cast<std::size_t>(finding.severity)),
                                 wrapped(finding.what, indent));
  if (!finding.advice.empty()) text += std::string(indent, ' ') + wrapped(finding.advice, indent);
  std::istringstream lines(finding.verbatim);
  for (std::string line; std::getline(lines, line);) text += std::string(indent + 2, ' ') + line + '\n';
  return text;
}

}  // namespace hetero::cli
