// Gives this thread IEEE's default arithmetic for a while, then puts back its mode and its flags. The
// kernels compute on padding too, which must neither trap nor show in the caller's flags.
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace hetero::detail {

class DefaultFloatMode {
 public:
#if defined(__x86_64__)
  DefaultFloatMode() : saved_(_mm_getcsr()) {
    constexpr unsigned flags = 0x3f;
    constexpr unsigned all_masked_round_to_nearest = 0x1f80;
    if ((saved_ & ~flags) != all_masked_round_to_nearest) _mm_setcsr(all_masked_round_to_nearest);
  }
  ~DefaultFloatMode() {
    if (_mm_getcsr() != saved_) _mm_setcsr(saved_);
  }
#else
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }
#endif
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  unsigned saved_;
#else
  std::fenv_t saved_{};
#endif
};

}  // namespace hetero::detail
