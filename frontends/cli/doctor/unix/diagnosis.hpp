// The way from a GPU to the OpenCL loader on Linux, and where it breaks.
#pragma once

#include "doctor/diagnosis.hpp"
#include "doctor/unix/machine.hpp"

namespace hetero::cli {

Findings diagnose_icd_files(const Machine& machine);

Findings diagnose_platforms(const Machine& machine, const Probed<DeviceInfo>& devices);

// Looks for GPUs that are in the machine but not among `devices`.
Findings diagnose_gpus(const Machine& machine, const std::vector<DeviceInfo>& devices);

}  // namespace hetero::cli
