// How Fortran passes its options, and the spellings of its names.
#pragma once

#include <hetero/export.h>

#include <cstddef>

#include "front/intercept.hpp"

namespace hetero::blas {

// A Fortran compiler passes each string's length after the other arguments. Callers in C often do not.
inline constexpr std::size_t one_letter = 1;

// Definition::read() knows its width.
using Integer = const void*;

inline char upper(const char* option) {
  return *option >= 'a' && *option <= 'z' ? char(*option - 'a' + 'A') : *option;
}

}  // namespace hetero::blas

// clang-format off
#define IN_EACH_FORTRAN_SPELLING(NAMES) \
  NAMES(, _)                            \
  NAMES(scipy_, _)    /* SciPy */       \
  NAMES(, _64_)       /* NumPy 1 */     \
  NAMES(scipy_, _64_) /* NumPy 2 */
// clang-format on
