// From what was seen to what it means and what to do about it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "doctor/probes.hpp"

namespace hetero::cli {

// A warning is something to know; a problem keeps a device from working.
enum class Severity { ok, warning, problem };

struct Finding {
  Severity severity = Severity::ok;
  std::string what;
  std::string advice{};
  std::string verbatim{};  // a command to paste, or a build log
};

using Findings = std::vector<Finding>;

Findings list_platforms(const std::vector<DeviceInfo>& devices);

// A GPU that the system knows of.
struct SeenGpu {
  std::string_view vendor;
  std::function<Finding()> why_hidden;
};

// Says of each whether it is among `devices`, and if not, why.
Findings judge_gpus(const std::vector<SeenGpu>& gpus, const std::vector<DeviceInfo>& devices,
                    const std::string& advice_without_gpu);

Findings diagnose_device(const DeviceInfo& device);

Findings diagnose_floats(const FloatSupport& floats);

Findings diagnose_kernels(const DeviceInfo& device, Type type, const Probed<KernelTrial>& trials);

// Whether the devices will help, from a product and a solve in this type.
Findings judge_gain(Type type, const Probed<Race>& races);

// Indented and wrapped.
std::string format_finding(const Finding& finding);

}  // namespace hetero::cli
