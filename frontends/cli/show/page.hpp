// The pages that --report writes: each is one HTML file that needs no script and nothing from elsewhere.
#pragma once

#include <hetero/hetero.hpp>
#include <string>
#include <utility>
#include <vector>

#include "run/run.hpp"

namespace hetero::cli {

struct PageHead {
  std::string command;
  std::vector<std::string> notes;
  std::vector<std::pair<std::string, std::string>> host;
  std::vector<DeviceInfo> devices;
};

// The measurements come by rising size, and the last run of the last has its trace.
std::string report_page(const PageHead& head, const std::vector<Measurement>& measurements);

std::string doctor_page(const PageHead& head, std::string_view findings);

}  // namespace hetero::cli
