// Whether a name of BLAS or LAPACK takes 64-bit integers. Some spellings say so, but the plain ones do not.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace hetero::blas {

// find(other_name) gives another function of the same BLAS, or null. With none to ask, integers have 32 bits.
template <class Find>
bool takes_wide_integers(const char* name, const Find& find) {
  if (std::strstr(name, "64_") != nullptr) return true;
  if (std::strstr(name, "scipy_") == name || sizeof(void*) < 8 || std::endian::native != std::endian::little)
    return false;

  // Read as 32 bits this is 2, and the second number is the largest. As 64 it is negative, and the answer is
  // 0.
  const auto count = std::int64_t(0xffffffff00000002);
  const std::int64_t step = 1;
  const float numbers[] = {0, 1};
  if (void* const largest = std::strstr(name, "cblas_") == name ? find("cblas_isamax") : nullptr)
    return reinterpret_cast<int (*)(std::int64_t, const float*, std::int64_t)>(largest)(count, numbers,
                                                                                        step) == 0;
  if (void* const largest = find("isamax_"))
    return reinterpret_cast<int (*)(const void*, const float*, const void*)>(largest)(&count, numbers,
                                                                                      &step) == 0;

  // A LAPACK may hide its BLAS. It overwrites either half of each of these, or all.
  std::int64_t version[] = {-1, -1, -1};
  if (void* const tell = find("ilaver_"))
    reinterpret_cast<void (*)(void*, void*, void*)>(tell)(&version[0], &version[1], &version[2]);
  return version[0] >= 0;
}

}  // namespace hetero::blas
