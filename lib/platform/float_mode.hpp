// Gives this thread IEEE's default arithmetic for a while, then puts back its mode and its flags. The
// kernels compute on padding too, which must neither trap nor show in the caller's flags.
#pragma once

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>

#include <cstdint>
#elif defined(__aarch64__)
#include <cstdint>
#else
#include <cfenv>
#endif

namespace hetero::detail {

class DefaultFloatMode {
 public:
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

#if defined(__x86_64__) || defined(_M_X64)
  DefaultFloatMode() : saved_(_mm_getcsr()) {
    constexpr unsigned all_masked_round_to_nearest = 0x1f80;
    if ((saved_ & ~flags) != all_masked_round_to_nearest) _mm_setcsr(all_masked_round_to_nearest);
    asm volatile("fnstcw %0\n\tfnstsw %1" : "=m"(x87_control_), "=a"(x87_status_) : : "memory");
    const std::uint16_t masked = x87_control_ | flags;
    if (masked != x87_control_) asm volatile("fldcw %0" : : "m"(masked) : "memory");
  }
  ~DefaultFloatMode() {
    if (_mm_getcsr() != saved_) _mm_setcsr(saved_);
    std::uint16_t status = 0;
    asm volatile("fnstsw %0" : "=a"(status) : : "memory");
    if (((status ^ x87_status_) & flags) != 0 || (x87_control_ & flags) != flags) restore_x87();
  }

 private:
  static constexpr std::uint16_t flags = 0x3f;  // and in the x87's control word, their masks

  // Checks of a device's results compute in long double, which has a mode and flags of its own.
  void restore_x87() const {
    struct {
      std::uint32_t control, status, rest[5];
    } state{};
    asm volatile("fnstenv %0" : "=m"(state) : : "memory");
    state.control = x87_control_;
    state.status = x87_status_;
    asm volatile("fldenv %0" : : "m"(state) : "memory");
  }

  unsigned saved_;
  std::uint16_t x87_control_ = 0;
  std::uint16_t x87_status_ = 0;
#elif defined(__aarch64__)
  // A control register of 0 rounds to nearest, traps nothing, and keeps denormals and the bits of a NaN.
  // Writing it may drain the pipeline, so that is done only if it differs.
  DefaultFloatMode() {
    asm volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control_), "=r"(flags_) : : "memory");
    if (control_ != 0) asm volatile("msr fpcr, xzr" : : : "memory");
  }
  ~DefaultFloatMode() {
    if (control_ != 0) asm volatile("msr fpcr, %0" : : "r"(control_) : "memory");
    asm volatile("msr fpsr, %0" : : "r"(flags_) : "memory");
  }

 private:
  std::uint64_t control_ = 0;
  std::uint64_t flags_ = 0;
#else
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
#endif
};

}  // namespace hetero::detail
