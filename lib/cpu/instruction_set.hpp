// Chooses among the builds of the CPU kernel at run time.
#pragma once

#include <vector>

#include "cpu/cpu_kernel.hpp"

namespace hetero::detail {

// Those that this CPU can run, the fastest first.
std::vector<const CpuKernel*> usable_cpu_kernels();

}  // namespace hetero::detail
