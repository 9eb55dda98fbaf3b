#include "doctor/system.hpp"

#include <fmt/core.h>
#include <uv.h>

#include "base/words.hpp"
#include "doctor/windows/drivers.hpp"
#include "doctor/windows/gpus.hpp"
#include "platform/cores.hpp"
#include "platform/opencl_loader.hpp"
#include "platform/windows/registry.hpp"

namespace hetero::cli {
namespace {

constexpr const char* install_a_driver =
    "Install the driver from your GPU's maker: NVIDIA, AMD or Intel. It brings OpenCL with it.";

Finding diagnose_loader() {
  if (const auto path = detail::opencl_loader_path()) return {Severity::ok, path->string()};
  return {Severity::problem, "The OpenCL loader, OpenCL.dll, is missing or is not a 64-bit one.",
          install_a_driver};
}

Findings diagnose_platforms(const Probed<DeviceInfo>& devices) {
  if (devices.failure) {
    return {{Severity::problem, fmt::format("Listing the devices {}.", *devices.failure),
             "Reinstall the drivers named above. Until then, --devices none keeps all drivers out."}};
  }
  if (!devices.items.empty()) return list_platforms(devices.items);
  return {{Severity::problem,
           "There is no OpenCL platform with a device, so only the CPU threads can multiply.",
           install_a_driver}};
}

}  // namespace

void diagnose_installation(const ShowSection& show) {
  show("Loader", {diagnose_loader()});
  show("Drivers", diagnose_drivers());
  show("Display watchdog", {diagnose_watchdog()});
}

void diagnose_listing(const Probed<DeviceInfo>& devices, const ShowSection& show) {
  show("Platforms", diagnose_platforms(devices));
  if (devices.failure) return;
  show("GPUs", judge_gpus(find_gpus(), devices.items,
                          "A virtual machine sees only the GPUs that it is given. Without one, --devices all "
                          "splits between an OpenCL CPU device and the CPU threads."));
}

std::optional<std::string_view> vendor_of_a_gpu() {
  const std::vector<SeenGpu> gpus = find_gpus();
  return gpus.empty() ? std::nullopt : std::optional(gpus.front().vendor);
}

Facts describe_host() {
  auto processor = detail::read_registry(R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)");
  uv_utsname_t system{};
  uv_os_uname(&system);
  return {{"Processor", fmt::format("{}, {}", trimmed(processor["ProcessorNameString"]),
                                    count_of(detail::allowed_cores(), "hardware thread"))},
          {"Memory", format_bytes(static_cast<double>(uv_get_total_memory()))},
          {"System", fmt::format("{}, {}", system.version, system.release)}};
}

}  // namespace hetero::cli
