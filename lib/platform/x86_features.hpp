// Which of x86-64's extensions both the processor and the system support.
#pragma once

#include <cstdint>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#endif

namespace hetero::detail {

class X86Features {
 public:
  bool avx2 = false;    // with FMA
  bool avx512 = false;  // F, DQ and VL

  static const X86Features& of_this_cpu() {
    static const X86Features features;
    return features;
  }

 private:
  struct Leaf {
    std::uint32_t eax, ebx, ecx, edx;
  };

  // __builtin_cpu_supports needs a library that Microsoft's linker is not given.
#if defined(_MSC_VER) && !defined(__clang__)
  static Leaf cpuid(int number) {
    Leaf leaf{};
    __cpuidex(reinterpret_cast<int*>(&leaf), number, 0);
    return leaf;
  }
  static std::uint32_t saved_registers() { return std::uint32_t(_xgetbv(0)); }
#else
  static Leaf cpuid(int number) {
    Leaf leaf{};
    asm("cpuid" : "=a"(leaf.eax), "=b"(leaf.ebx), "=c"(leaf.ecx), "=d"(leaf.edx) : "a"(number), "c"(0));
    return leaf;
  }
  static std::uint32_t saved_registers() {
    std::uint32_t low = 0;
    asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
    return low;
  }
#endif

  X86Features() {
    constexpr std::uint32_t fma_osxsave_avx = 1U << 12 | 1U << 27 | 1U << 28;
    constexpr std::uint32_t avx2_bit = 1U << 5;
    constexpr std::uint32_t avx512_f_dq_vl = 1U << 16 | 1U << 17 | 1U << 31;
    constexpr std::uint32_t ymm_state = 0x06;
    constexpr std::uint32_t zmm_state = 0xe0;
    const auto has = [](std::uint32_t bits, std::uint32_t all) { return (bits & all) == all; };
    if (cpuid(0).eax < 7 || !has(cpuid(1).ecx, fma_osxsave_avx)) return;
    const std::uint32_t extended = cpuid(7).ebx;
    avx2 = has(extended, avx2_bit) && has(saved_registers(), ymm_state);
    avx512 = avx2 && has(extended, avx512_f_dq_vl) && has(saved_registers(), zmm_state);
  }
};

}  // namespace hetero::detail
