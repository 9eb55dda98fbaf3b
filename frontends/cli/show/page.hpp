// The page that --report writes: one HTML file that needs no script and nothing from elsewhere.
#pragma once

#include <hetero/hetero.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "run/run.hpp"

namespace hetero::cli {

struct PageContent {
  std::string subject;
  std::vector<std::pair<std::string, std::string>> host;
  std::vector<DeviceInfo> devices;
  std::vector<Run> runs;  // at least one, and the last with its trace
  std::optional<Sweep> sweep;
  std::string verdict;  // empty if the results were not checked
};

std::string report_page(const PageContent& content);

}  // namespace hetero::cli
