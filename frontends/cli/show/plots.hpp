// The report's pictures, each a complete SVG element.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "run/run.hpp"

namespace hetero::cli {

std::string sweep_plot(const Sweep& sweep);
std::string size_plot(const std::vector<Measurement>& measurements);  // by rising size
std::string settling_plot(std::span<const Run> runs);                 // of the first hundred
std::string tile_map(const Run& run);
std::string timeline_plot(const Run& run);

}  // namespace hetero::cli
