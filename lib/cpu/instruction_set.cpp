#include "cpu/instruction_set.hpp"

#if defined(__x86_64__) || defined(_M_X64)
#include "platform/x86_features.hpp"
#endif

namespace hetero::detail {

std::vector<const CpuKernel*> usable_cpu_kernels() {
  std::vector<const CpuKernel*> kernels;
#if defined(__x86_64__) || defined(_M_X64)
  if (X86Features::of_this_cpu().avx512) kernels.push_back(&avx512_kernel);
  if (X86Features::of_this_cpu().avx2) kernels.push_back(&avx2_kernel);
#elif defined(__aarch64__)
  kernels.push_back(&neon_kernel);
#endif
  kernels.push_back(&baseline_kernel);
  return kernels;
}

const CpuKernel& best_cpu_kernel() {
  const CpuKernel* chosen = cpu_kernel_under_test;
  return *(chosen != nullptr ? chosen : usable_cpu_kernels().front());
}

}  // namespace hetero::detail
