#include "engine/finite.hpp"

#include <atomic>

#include "core/non_finite.hpp"
#include "engine/routines.hpp"
#include "platform/parallel.hpp"

namespace hetero::blas {

bool is_finite(const detail::Lines& square, Type type, detail::Triangle triangle, int most_threads) {
  const std::int64_t n = square.count;
  const std::int64_t size = detail::element_bytes(type);
  const detail::ExponentProbe probe(type);
  std::atomic<bool> all{true};
  // A long column goes with a short one.
  detail::in_parallel((n + 1) / 2, square.bytes, most_threads, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t pair = begin; pair < end; ++pair) {
      for (const std::int64_t col : {pair, n - 1 - pair}) {
        const detail::Range rows = triangle.rows_in(col, {0, n});
        if (probe.finds_non_finite(square.data + rows.begin * size + col * square.pitch, rows.size() * size))
          all = false;
      }
    }
  });
  return all;
}

bool is_left_for_not_being_finite(const Call& call, int most_threads) {
  using enum Routine;
  if (!call.is_any_of({getri, potrf, potri, posv, sytrf, hetrf, sysv, hesv})) return false;
  const bool solves = call.is_any_of({posv, sysv, hesv});
  const std::int64_t size = detail::element_bytes(element_type(call));
  const detail::Lines matrix{static_cast<const std::byte*>(solves ? call.a : call.c), call.k * size, call.k,
                             (solves ? call.lda : call.ldc) * size};
  using detail::Triangle;
  const Triangle triangle{call.routine == getri ? Triangle::none
                          : call.uplo == 'L'    ? Triangle::lower
                                                : Triangle::upper};
  return !is_finite(matrix, element_type(call), triangle, most_threads);
}

}  // namespace hetero::blas
