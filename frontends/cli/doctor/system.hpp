// What the doctor asks of the system that it runs on. unix/ and windows/ each have the answers.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "doctor/diagnosis.hpp"

namespace hetero::cli {

using ShowSection = std::function<void(std::string_view heading, const Findings&)>;

// The loader, and the drivers that it would find.
void diagnose_installation(const ShowSection& show);

// The platforms, and the GPUs that they list or fail to list.
void diagnose_listing(const Probed<DeviceInfo>& devices, const ShowSection& show);

// The vendor of a GPU that is in the machine. No driver is started.
std::optional<std::string_view> vendor_of_a_gpu();

// Pairs such as {"Processor", "..."}.
using Facts = std::vector<std::pair<std::string, std::string>>;
Facts describe_host();

}  // namespace hetero::cli
