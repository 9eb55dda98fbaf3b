#include "doctor/windows/gpus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/words.hpp"
#include "platform/windows/registry.hpp"

namespace hetero::cli {
namespace {

struct GpuVendor {
  std::string_view name;
  std::string_view pci_id;
  std::string_view driver;
};

constexpr std::array gpu_vendors{GpuVendor{"NVIDIA", "ven_10de", "NVIDIA's driver from nvidia.com"},
                                 GpuVendor{"AMD", "ven_1002", "AMD Software from amd.com"},
                                 GpuVendor{"Intel", "ven_8086", "Intel's graphics driver from intel.com"}};

Finding diagnose_hidden_gpu(const GpuVendor& vendor, detail::RegistryValues driver) {
  const std::string cure = fmt::format("Install {}, then restart.", vendor.driver);
  if (!driver.contains("DriverDesc") || driver["ProviderName"] == "Microsoft")
    return {Severity::problem, fmt::format("The {} GPU has no driver from its maker.", vendor.name), cure};
  return {Severity::problem,
          fmt::format("OpenCL does not list the {} GPU, {}.", vendor.name, driver["DriverDesc"]),
          "See that Device Manager shows it as working. " + cure};
}

}  // namespace

std::vector<SeenGpu> find_gpus() {
  const std::vector<detail::InstalledDevice> adapters = detail::display_adapters();
  std::vector<SeenGpu> gpus;
  for (const GpuVendor& vendor : gpu_vendors) {
    const auto adapter = std::ranges::find_if(
        adapters, [&](const auto& each) { return contains(lower_case(each.hardware_id), vendor.pci_id); });
    if (adapter == adapters.end()) continue;
    gpus.push_back(
        {vendor.name, [vendor, driver = adapter->driver] { return diagnose_hidden_gpu(vendor, driver); }});
  }
  return gpus;
}

Finding diagnose_watchdog() {
  constexpr int usual_seconds = 2;
  const std::string key = R"(SYSTEM\CurrentControlSet\Control\GraphicsDrivers)";
  detail::RegistryValues settings = detail::read_registry(key);
  if (settings["TdrLevel"] == "0") return {Severity::ok, "It is off."};
  const long long seconds =
      settings.contains("TdrDelay") ? std::atoll(settings["TdrDelay"].c_str()) : usual_seconds;
  return {
      seconds < usual_seconds ? Severity::warning : Severity::ok,
      fmt::format("Windows resets a GPU that one launch holds for {} s.", seconds),
      "A reset blanks the screen, the device fails with an error such as CL_OUT_OF_RESOURCES, and the CPU "
      "finishes the work. If that happens, allow more time as administrator, and restart:",
      fmt::format(R"(reg add HKLM\{} /v TdrDelay /t REG_DWORD /d {} /f)", key, std::max(10LL, 2 * seconds))};
}

}  // namespace hetero::cli
