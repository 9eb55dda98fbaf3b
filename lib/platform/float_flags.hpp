// This thread's flags for an overflow and for an invalid operation. Raising one here never traps.
#pragma once

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#elif defined(__aarch64__)
#include <cstdint>
#else
#include <cfenv>
#endif

namespace hetero::detail {

using FloatFlags = unsigned;

#if defined(__x86_64__) || defined(_M_X64)
inline constexpr FloatFlags invalid_flag = 1;
inline constexpr FloatFlags overflow_flag = 8;

inline FloatFlags float_flags() { return _mm_getcsr() & (invalid_flag | overflow_flag); }
inline void flip_float_flags(FloatFlags flags) { _mm_setcsr(_mm_getcsr() ^ flags); }
#elif defined(__aarch64__)
inline constexpr FloatFlags invalid_flag = 1;
inline constexpr FloatFlags overflow_flag = 4;

inline std::uint64_t float_status() {
  std::uint64_t status = 0;
  asm volatile("mrs %0, fpsr" : "=r"(status) : : "memory");
  return status;
}
inline FloatFlags float_flags() { return FloatFlags(float_status()) & (invalid_flag | overflow_flag); }
inline void flip_float_flags(FloatFlags flags) {
  asm volatile("msr fpsr, %0" : : "r"(float_status() ^ flags) : "memory");
}
#else
inline constexpr FloatFlags invalid_flag = FE_INVALID;
inline constexpr FloatFlags overflow_flag = FE_OVERFLOW;

inline FloatFlags float_flags() { return std::fetestexcept(invalid_flag | overflow_flag); }
inline void flip_float_flags(FloatFlags flags) {
  const FloatFlags wanted = flags & ~float_flags();
  std::fenv_t saved;
  std::fexcept_t states;
  std::feholdexcept(&saved);
  std::feraiseexcept(int(wanted));
  std::fegetexceptflag(&states, int(flags));
  std::fesetenv(&saved);
  std::fesetexceptflag(&states, int(flags));
}
#endif

// Writing the register is slow, so it is done only for a change.
inline void set_float_flags(FloatFlags flags) {
  if (const FloatFlags change = float_flags() ^ flags) flip_float_flags(change);
}

inline void raise_float_flags(FloatFlags flags) {
  if (flags != 0) set_float_flags(float_flags() | flags);
}

// Runs function(), and returns the flags that it raised instead of leaving them raised.
template <class Function>
FloatFlags flags_raised_by(const Function& function) {
  const FloatFlags before = float_flags();
  if (before != 0) flip_float_flags(before);
  function();
  const FloatFlags raised = float_flags();
  if (raised != before) flip_float_flags(raised ^ before);
  return raised;
}

}  // namespace hetero::detail
