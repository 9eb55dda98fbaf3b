#include "cpu/instruction_set.hpp"

namespace hetero::detail {

std::vector<const CpuKernel*> usable_cpu_kernels() {
  std::vector<const CpuKernel*> kernels;
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq")) {
      kernels.push_back(&avx512_kernel);
    }
    kernels.push_back(&avx2_kernel);
  }
#endif
  kernels.push_back(&baseline_kernel);
  return kernels;
}

const CpuKernel& best_cpu_kernel() {
  const CpuKernel* chosen = cpu_kernel_under_test;
  return *(chosen != nullptr ? chosen : usable_cpu_kernels().front());
}

}  // namespace hetero::detail
