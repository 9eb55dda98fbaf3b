// What is written once for each kind of processor: the choice of kernel, the floating-point mode and the
// copy.
#include <numeric>

#include "core/copy.hpp"
#include "cpu/instruction_set.hpp"
#include "support/contexts.hpp"
#include "support/matrix.hpp"

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace hetero::test {
namespace {

#if defined(__aarch64__)
constexpr std::uint64_t flush_to_zero = 1 << 24;
std::uint64_t float_control() {
  std::uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void set_float_control(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }

TEST(Processor, TheKernelIsNeonAndExpectsLittleCores) {
  EXPECT_STREQ(detail::best_cpu_kernel().name, "neon");
  EXPECT_EQ(detail::best_cpu_kernel().core_speed_ratio, 4);
}
#elif defined(__x86_64__) || defined(_M_X64)
constexpr unsigned flush_to_zero = 0x8040;
unsigned float_control() { return _mm_getcsr(); }
void set_float_control(unsigned bits) { _mm_setcsr(bits); }

#if !defined(_MSC_VER)
TEST(Processor, TheKernelIsTheWidestThatTheCompilersRuntimeAllows) {
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq");
  EXPECT_STREQ(detail::best_cpu_kernel().name, !avx2 ? "baseline" : avx512 ? "avx512" : "avx2");
}
#endif
#endif

TEST(Processor, ACallerThatFlushesDenormalsGetsThemAndKeepsItsMode) {
#if defined(__aarch64__) || defined(__x86_64__) || defined(_M_X64)
  Context context = context_with("devices=none threads=2");
  for (const Index side : {8, 200}) {
    const std::vector<float> tiny(side * side, 1e-40F);
    std::vector<float> identity(side * side);
    for (Index i = 0; i < side; ++i) identity[i * side + i] = 1;
    std::vector<float> c(side * side);
    const auto usual = float_control();
    set_float_control(usual | flush_to_zero);
    context.gemm(1.0F, col_major(tiny.data(), side, side), col_major(identity.data(), side, side), 0.0F,
                 col_major(c.data(), side, side));
    const auto afterwards = float_control();
    set_float_control(usual);
    EXPECT_EQ(afterwards, usual | flush_to_zero);
    EXPECT_EQ(c, tiny);
  }
#else
  GTEST_SKIP() << "this test cannot set this processor's mode";
#endif
}

TEST(Processor, TheStagingCopyTakesAnyLengthAndAlignment) {
  std::vector<unsigned char> source(700);
  std::iota(source.begin(), source.end(), 0);
  for (Index offset = 0; offset < 64; ++offset) {
    for (const Index bytes : {1, 63, 64, 65, 128, 300}) {
      constexpr Index pitch = 311;
      std::vector<unsigned char> found(800, 0xee);
      std::vector<unsigned char> expected = found;
      for (const Index line : {0, 1})
        std::copy_n(source.begin() + 3 + line * 307, bytes, expected.begin() + offset + line * pitch);
      detail::stream_lines({reinterpret_cast<const std::byte*>(source.data()) + 3, bytes, 2, 307},
                           reinterpret_cast<std::byte*>(found.data()) + offset, pitch);
      ASSERT_EQ(found, expected) << bytes << " bytes at " << offset;
    }
  }
}

}  // namespace
}  // namespace hetero::test
