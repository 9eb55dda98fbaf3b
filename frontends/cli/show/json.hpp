// Everything that hetero_gemm writes as JSON.
#pragma once

#include <hetero/hetero.hpp>
#include <string>
#include <vector>

#include "run/run.hpp"

namespace hetero::cli {

std::string measurements_json(const std::vector<Measurement>& measurements);

std::string devices_json(const std::vector<DeviceInfo>& devices);

// The Chrome trace format. Each worker is a process, and each track one of its threads.
std::string trace_json(const std::vector<Run>& runs);

}  // namespace hetero::cli
