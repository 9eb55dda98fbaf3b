#include "doctor/system.hpp"

#include <fmt/core.h>

#include <fstream>
#include <thread>

#include "base/words.hpp"
#include "doctor/unix/diagnosis.hpp"
#include "platform/opencl_loader.hpp"

namespace hetero::cli {
namespace {

// The value after `key` on its line, in files such as /proc/cpuinfo and /etc/os-release.
std::string value_of(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    std::erase(line, '"');
    return std::string(trimmed(std::string_view(line).substr(line.find_first_of(":=") + 1)));
  }
  return "unknown";
}

Finding diagnose_loader() {
  if (const auto path = detail::opencl_loader_path()) return {Severity::ok, *path};
  return {Severity::problem, "The OpenCL loader, libOpenCL.so.1, cannot be loaded.",
          "Install the package ocl-icd-libopencl1."};
}

}  // namespace

void diagnose_installation(const ShowSection& show) {
  show("Loader", {diagnose_loader()});
  show("ICD files", diagnose_icd_files(Machine::real()));
}

void diagnose_listing(const Probed<DeviceInfo>& devices, const ShowSection& show) {
  const Machine machine = Machine::real();
  show("Platforms", diagnose_platforms(machine, devices));
  if (!devices.failure) show("GPUs", diagnose_gpus(machine, devices.items));
}

std::optional<std::string_view> vendor_of_a_gpu() {
  const std::vector<GpuSighting> gpus = find_gpus(Machine::real());
  return gpus.empty() ? std::nullopt : std::optional(gpus.front().vendor->name);
}

Facts describe_host() {
  const double memory_kib = std::strtod(value_of("/proc/meminfo", "MemTotal").c_str(), nullptr);
  return {{"Processor", fmt::format("{}, {}", value_of("/proc/cpuinfo", "model name"),
                                    count_of(std::thread::hardware_concurrency(), "hardware thread"))},
          {"Memory", format_bytes(1024 * memory_kib)},
          {"System", value_of("/etc/os-release", "PRETTY_NAME")}};
}

}  // namespace hetero::cli
