// The tables of throughput against split and against size, as text and as CSV.
#pragma once

#include <string>
#include <vector>

#include "run/run.hpp"

namespace hetero::cli {

std::string cpu_threads(const SweepPoint& point);  // "4 CPU threads"

std::string sweep_table(const Sweep& sweep);
std::string sweep_conclusion(const Sweep& sweep);
std::string sweep_csv(const Sweep& sweep);

std::string size_table(const std::vector<Measurement>& measurements);
std::string size_csv(const std::vector<Measurement>& measurements);

}  // namespace hetero::cli
