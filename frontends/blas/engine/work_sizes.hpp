// The least work space that LAPACK's routines allow. We use none of it.
#pragma once

#include <algorithm>

#include "call.hpp"

namespace hetero::blas {

struct WorkSizes {
  std::int64_t numbers = 1;
  std::int64_t reals = 1;
  std::int64_t integers = 1;
};

inline WorkSizes least_work_sizes(const Call& call) {
  const std::int64_t n = call.n;
  const std::int64_t k = call.k;
  const bool is_complex = call.is_complex();
  const auto sizes = [&]() -> WorkSizes {
    switch (call.routine) {
      case Routine::getri:
      case Routine::orgqr: return {n};
      case Routine::geqrf: return {call.m > 0 ? n : 0};
      case Routine::ormqr: return {call.side == 'L' ? n : call.m};
      case Routine::gels: return {k + std::max(k, n)};
      case Routine::syev: return {(is_complex ? 2 : 3) * n - 1};
      case Routine::syevr: return {(is_complex ? 2 : 26) * n, 24 * n, 10 * n};
      case Routine::syevd:
      case Routine::sygvd:
        if (n <= 1) return {};
        if (!call.finds_vectors) return {(is_complex ? n : 2 * n) + 1, n};
        return {is_complex ? 2 * n + n * n : 1 + 6 * n + 2 * n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n};
      // These differ from one LAPACK to the next, and none takes less.
      case Routine::gesdd:
      case Routine::gesvd:
      case Routine::gelsd: return {(is_complex ? 2 : 3) * k};
      default: return {};
    }
  }();
  const auto at_least_one = [](std::int64_t size) { return std::max<std::int64_t>(1, size); };
  return {at_least_one(sizes.numbers), at_least_one(sizes.reals), at_least_one(sizes.integers)};
}

}  // namespace hetero::blas
