#include "engine/deflation.hpp"

#include <numeric>
#include <vector>

#include "engine/arguments.hpp"
#include "engine/inside_own_blas.hpp"

namespace hetero::blas {

// The matrix is the smallest that LAPACK cuts in two, and its halves are coupled by 24 roundoffs. If that
// deflates, no vector has entries on both sides of the cut.
detail::Deflation own_deflation(const Call& call) {
  void* const solver = call.spectral->own_divide_and_conquer;
  if (solver == nullptr || !call.finds_vectors) return detail::Deflation::tight;
  constexpr std::int64_t n = 26;
  constexpr std::int64_t room = 4 * n * n;
  std::vector<double> d(n), e(n, 24 * n * 0x1p-53), u(n * n), vh(n * n), work(room);
  std::iota(d.begin(), d.end(), 1);
  std::vector<std::int64_t> integer_work(room);
  std::int64_t order = 0, size = 0, info = 0;
  write_integer(call, &order, 0, n);
  write_integer(call, &size, 0, room);

  const auto solve = [solver](auto... arguments) {
    const InsideOwnBlas mark;
    reinterpret_cast<void (*)(decltype(arguments)...)>(solver)(arguments...);
  };
  constexpr std::size_t one_letter = 1;
  const bool is_bidiagonal = call.routine == Routine::gesdd;
  if (is_bidiagonal) {
    solve("U", "I", &order, d.data(), e.data(), u.data(), &order, vh.data(), &order, work.data(),
          integer_work.data(), work.data(), integer_work.data(), &info, one_letter, one_letter);
  } else {
    solve("I", &order, d.data(), e.data(), u.data(), &order, work.data(), &size, integer_work.data(), &size,
          &info, one_letter);
  }
  const std::int64_t cut = n / 2 + (is_bidiagonal ? 1 : 0);
  for (std::int64_t col = 0; col < n; ++col) {
    if (u[cut - 1 + col * n] != 0 && u[cut + col * n] != 0) return detail::Deflation::tight;
  }
  return detail::Deflation::loose;
}

}  // namespace hetero::blas
