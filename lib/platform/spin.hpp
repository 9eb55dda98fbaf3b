// The processor's hint for a busy wait.
#pragma once

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#endif

namespace hetero::detail {

// One turn of a busy wait that will be over sooner than a system call.
inline void spin_briefly() {
#if defined(__x86_64__) || defined(_M_X64)
  _mm_pause();
#elif defined(__aarch64__)
  __asm__ __volatile__("yield");
#endif
}

}  // namespace hetero::detail
