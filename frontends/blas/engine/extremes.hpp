// Scales a column-major matrix whose entries lie near the ends of the range, as LAPACK's gels does.
#pragma once

#include <algorithm>
#include <cmath>
#include <hetero/view.hpp>
#include <limits>
#include <span>
#include <vector>

#include "core/entries.hpp"
#include "platform/parallel.hpp"

namespace hetero::blas {

// The real and imaginary parts of a column.
template <class T>
std::span<detail::RealOf<T>> parts_of(MatrixView<T> a, std::int64_t col) {
  using Real = detail::RealOf<T>;
  return {reinterpret_cast<Real*>(a.data() + col * a.ld()),
          std::size_t(a.rows()) * (std::is_same_v<T, Real> ? 1 : 2)};
}

// A NaN counts as infinite.
template <class T>
detail::RealOf<T> largest_part(MatrixView<T> a, int threads) {
  using Real = detail::RealOf<T>;
  std::vector<Real> largest(a.cols() + 1);
  detail::in_parallel(
      a.cols(), a.rows() * std::int64_t{sizeof(T)}, threads, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t col = begin; col < end; ++col) {
          Real most = 0;
          for (const Real part : parts_of(a, col)) {
            if (!(std::abs(part) <= most))
              most = std::isnan(part) ? std::numeric_limits<Real>::infinity() : std::abs(part);
          }
          largest[col] = most;
        }
      });
  return std::ranges::max(largest);
}

template <class T>
void times_power_of_two(MatrixView<T> a, int exponent) {
  for (std::int64_t col = 0; col < a.cols() && exponent != 0; ++col) {
    for (auto& part : parts_of(a, col)) part = std::ldexp(part, exponent);
  }
}

// Returns the exponent of what it was divided by, which is 0 unless it is extreme. It moves no further than
// it must, so that small columns beside large ones survive.
template <class T>
int bring_into_range(MatrixView<T> a, detail::RealOf<T> largest) {
  using Limits = std::numeric_limits<detail::RealOf<T>>;
  constexpr auto least = Limits::min() / Limits::epsilon();
  if (largest == 0 || std::isinf(largest)) return 0;
  const int exponent = std::ilogb(largest) - std::ilogb(std::clamp(largest, least, 1 / least));
  times_power_of_two(a, -exponent);
  return exponent;
}

}  // namespace hetero::blas
