// Chooses among the builds of the CPU kernel at run time.
#pragma once

#include <atomic>
#include <vector>

#include "cpu/cpu_kernel.hpp"

namespace hetero::detail {

// Those that this CPU can run, the fastest first.
std::vector<const CpuKernel*> usable_cpu_kernels();

// No option names the kernel, so this is how a test makes new contexts take one that is not the best.
inline std::atomic<const CpuKernel*> cpu_kernel_under_test{nullptr};

const CpuKernel& best_cpu_kernel();

}  // namespace hetero::detail
