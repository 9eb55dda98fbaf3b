#include "doctor/probes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/errors.hpp"
#include "base/matrix.hpp"
#include "doctor/child_process.hpp"

namespace hetero::cli {
namespace {

// The library gives up on a silent driver by itself, and says more when it does. This is for a driver that
// hangs where the library cannot see it.
double child_seconds(const Options& options) {
  constexpr double usual_seconds = 120;
  constexpr double timeouts_per_probe = 4;
  return options.timeout ? 1 + timeouts_per_probe * *options.timeout : usual_seconds;
}

}  // namespace

Probed<DeviceInfo> probe_devices(const Options& options) {
  constexpr double seconds_to_start = 60;
  const ChildOutcome outcome = run_in_child(options.timeout ? child_seconds(options) : seconds_to_start, [] {
    Answer answer;
    for (const DeviceInfo& device : list_devices()) {
      answer.insert(answer.end(),
                    {device.name, device.vendor, device.platform, device.driver,
                     fmt::format("{} {} {} {} {:d}", device.index, static_cast<int>(device.kind),
                                 device.compute_units, device.memory_bytes, device.has_fp64)});
    }
    return answer;
  });
  Probed<DeviceInfo> probed{{}, outcome.failure};
  for (auto field = outcome.answer.begin(); field != outcome.answer.end(); field += 5) {
    DeviceInfo device{0, field[0], field[1], field[2], field[3]};
    int kind = 0;
    std::istringstream(field[4]) >> device.index >> kind >> device.compute_units >> device.memory_bytes >>
        device.has_fp64;
    device.kind = static_cast<DeviceKind>(kind);
    probed.items.push_back(device);
  }
  return probed;
}

Probed<KernelTrial> probe_kernels(int device, Type type, std::int64_t size, const Options& options) {
  const ChildOutcome outcome = run_in_child(child_seconds(options), [&] {
    Answer answer;
    for (const KernelTrial& trial : examine_kernels(device, type, size, options)) {
      answer.insert(answer.end(),
                    {trial.name, trial.source, trial.build_options, trial.build_log, trial.binary,
                     trial.failure ? "!" + *trial.failure : "", std::to_string(trial.gflops)});
    }
    return answer;
  });
  Probed<KernelTrial> probed{{}, outcome.failure};
  for (auto field = outcome.answer.begin(); field != outcome.answer.end(); field += 7) {
    const auto failure = field[5].empty() ? std::nullopt : std::optional(field[5].substr(1));
    probed.items.push_back({field[0], field[1], field[2], field[3], field[4], failure, std::stod(field[6])});
  }
  return probed;
}

std::vector<DeviceInfo> chosen_devices(std::vector<DeviceInfo> devices,
                                       const std::optional<std::string>& choice) {
  if (!choice || choice == "all") return devices;
  if (choice == "none") return {};
  if (choice == "auto" || choice == "gpu") {
    std::erase_if(devices, [&](const DeviceInfo& device) {
      return choice == "gpu" ? device.kind != DeviceKind::gpu : device.kind == DeviceKind::cpu;
    });
    return devices;
  }
  std::vector<DeviceInfo> chosen;
  std::istringstream list(*choice);
  for (std::string index; std::getline(list, index, ',');) {
    if (std::stoul(index) >= devices.size()) {
      throw InputError(
          fmt::format("there is no device {}; --list-devices shows those that are there", index));
    }
    chosen.push_back(devices[std::stoul(index)]);
  }
  return chosen;
}

std::vector<Type> chosen_types(const DeviceInfo& device, std::optional<Type> choice) {
  std::vector<Type> types = choice ? std::vector{*choice} : std::vector{Type::f32, Type::f64};
  if (!device.has_fp64) std::erase_if(types, [](Type type) { return !is_single(type); });
  return types;
}

}  // namespace hetero::cli
