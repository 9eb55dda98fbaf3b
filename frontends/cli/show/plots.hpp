// The report's pictures, each a complete SVG element.
#pragma once

#include <string>
#include <vector>

#include "run/run.hpp"

namespace hetero::cli {

std::string sweep_plot(const Sweep& sweep);
std::string settling_plot(const std::vector<Run>& runs);
std::string tile_map(const Run& run);
std::string timeline_plot(const Run& run);

}  // namespace hetero::cli
