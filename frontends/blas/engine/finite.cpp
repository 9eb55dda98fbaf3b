#include "engine/finite.hpp"

#include <atomic>
#include <system_error>
#include <thread>

#include "core/non_finite.hpp"
#include "engine/routines.hpp"
#include "platform/thread.hpp"

namespace hetero::blas {

bool has_finite_cholesky_input(const Call& call, int most_threads) {
  const bool solves = call.routine == Routine::posv;
  if (!solves && call.routine != Routine::potrf && call.routine != Routine::potri) return true;
  const auto* const matrix = static_cast<const std::byte*>(solves ? call.a : call.c);
  const std::int64_t ld = solves ? call.lda : call.ldc;
  const std::int64_t size = detail::element_bytes(element_type(call));
  const detail::ExponentProbe probe(element_type(call));
  const detail::Triangle triangle{call.uplo == 'L' ? detail::Triangle::lower : detail::Triangle::upper};

  std::atomic<std::int64_t> next_col{0};
  std::atomic<bool> is_finite{true};
  const auto read_columns = [&] {
    for (std::int64_t col = 0; (col = next_col++) < call.k;) {
      const detail::Range rows = triangle.rows_in(col, {0, call.k});
      if (probe.finds_non_finite(matrix + (rows.begin + col * ld) * size, rows.size() * size))
        is_finite = false;
    }
  };

  // Starting a thread takes a small part of the time that it needs for so much.
  constexpr std::int64_t bytes_per_thread = 4 << 20;
  std::int64_t helpers =
      std::min<std::int64_t>(call.k * call.k / 2 * size / bytes_per_thread, most_threads) - 1;
  if (helpers > 0) helpers = std::min<std::int64_t>(helpers, detail::affordable_threads());
  std::vector<std::jthread> threads;
  try {
    while (std::ssize(threads) < helpers) threads.emplace_back(read_columns);
  } catch (const std::system_error&) {
    // Fewer read it all.
  }
  read_columns();
  threads.clear();
  return is_finite;
}

}  // namespace hetero::blas
