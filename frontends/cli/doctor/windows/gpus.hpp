// The display adapters that Windows knows of, and its watchdog over them.
#pragma once

#include "doctor/diagnosis.hpp"

namespace hetero::cli {

// At most one for each vendor.
std::vector<SeenGpu> find_gpus();

Finding diagnose_watchdog();

}  // namespace hetero::cli
