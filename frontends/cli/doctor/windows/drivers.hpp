// The OpenCL drivers that the registry names, and what is wrong with them.
#pragma once

#include "doctor/diagnosis.hpp"

namespace hetero::cli {

Findings diagnose_drivers();

}  // namespace hetero::cli
