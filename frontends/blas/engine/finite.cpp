#include "engine/finite.hpp"

#include <atomic>

#include "core/non_finite.hpp"
#include "engine/routines.hpp"
#include "platform/parallel.hpp"

namespace hetero::blas {

bool is_left_for_not_being_finite(const Call& call, int most_threads) {
  using enum Routine;
  if (!call.is_any_of({getri, potrf, potri, posv, sytrf, hetrf, sysv, hesv})) return false;
  const bool solves = call.is_any_of({posv, sysv, hesv});
  const auto* const matrix = static_cast<const std::byte*>(solves ? call.a : call.c);
  const std::int64_t ld = solves ? call.lda : call.ldc;
  const std::int64_t size = detail::element_bytes(element_type(call));
  const detail::ExponentProbe probe(element_type(call));
  using detail::Triangle;
  const Triangle triangle{call.routine == getri ? Triangle::none
                          : call.uplo == 'L'    ? Triangle::lower
                                                : Triangle::upper};

  std::atomic<bool> is_finite{true};
  // A long column goes with a short one.
  detail::in_parallel(
      (call.k + 1) / 2, call.k * size, most_threads, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t pair = begin; pair < end; ++pair) {
          for (const std::int64_t col : {pair, call.k - 1 - pair}) {
            const detail::Range rows = triangle.rows_in(col, {0, call.k});
            if (probe.finds_non_finite(matrix + (rows.begin + col * ld) * size, rows.size() * size))
              is_finite = false;
          }
        }
      });
  return !is_finite;
}

}  // namespace hetero::blas
