// From what was seen to what it means and what to do about it.
#pragma once

#include <string>
#include <vector>

#include "doctor/machine.hpp"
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

Findings diagnose_icd_files(const Machine& machine);

Findings diagnose_platforms(const Machine& machine, const Probed<DeviceInfo>& devices);

// Looks for GPUs that are in the machine but not among `devices`.
Findings diagnose_gpus(const Machine& machine, const std::vector<DeviceInfo>& devices);

Findings diagnose_device(const DeviceInfo& device);

Findings diagnose_kernels(const DeviceInfo& device, Type type, const Probed<KernelTrial>& trials);

// Indented and wrapped.
std::string format_finding(const Finding& finding);

}  // namespace hetero::cli
