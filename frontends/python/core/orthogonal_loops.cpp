// The loops of the decompositions that are built on reflectors. Most read their input where it lies, and
// write straight to their outputs.
#include <limits>

#include "core/loops.hpp"

namespace hetero::python {
namespace {

template <class T, blas::Routine routine, bool finds_vectors = false>
blas::Call describe_matrix(const LoopArguments& loop) {
  const Index m = loop.sizes[1];
  const Index n = loop.sizes[routine == blas::Routine::syevd ? 1 : 2];
  return {.routine = routine,
          .type = letter_of<T>,
          .m = m,
          .n = n,
          .k = std::min(m, n),
          .count = loop.count(),
          .finds_vectors = finds_vectors};
}

// (m, n) -> (m, q), (p, n). R must hold zeros.
template <class T>
Verdict explicit_qr_of_each(const LoopArguments& loop, const Means& means) {
  const Index m = loop.sizes[1];
  const Index n = loop.sizes[2];
  const auto a = loop.matrix<T>(0, m, n, 3);
  const auto q = loop.matrix<T>(1, m, loop.sizes[3], 5);
  const auto r = loop.matrix<T>(2, std::min(m, n), n, 7);
  for (Index index = 0; index < loop.count(); ++index) {
    detail::Routines::explicit_qr(means.context, type_of<T>,
                                  Workable<T>::for_input(a[index], means.threads).view(),
                                  q[index].view().value(), r[index].view().value(), means.call);
  }
  return Verdict::fine;
}

// (m, n) -> (m, n), (p)
template <class T>
Verdict raw_qr_of_each(const LoopArguments& loop, const Means& means) {
  const auto a = loop.matrix<T>(0, loop.sizes[1], loop.sizes[2], 3);
  const auto factors = loop.matrix<T>(1, a.rows, a.cols, 5);
  const auto tau = loop.column<T>(2, loop.sizes[3], 7);
  for (Index index = 0; index < loop.count(); ++index) {
    assign(factors[index], a[index], means.threads, a[index]);
    means.context.qr(factors[index].view().value(), {&tau[index](0, 0), std::size_t(tau.rows)}, means.call);
  }
  return Verdict::fine;
}

void deliver_values(std::span<const double> values, const Strided<double>& to) {
  for (Index row = 0; row < to.rows; ++row) to(row, 0) = values[row];
}

// (m, m) -> (m), (m, m); or (m, m) -> (m)
template <class T, Uplo uplo, bool finds_vectors>
Verdict eigh_of_each(const LoopArguments& loop, const Means& means) {
  const Index n = loop.sizes[1];
  constexpr int step = finds_vectors ? 3 : 2;
  const auto a = loop.matrix<T>(0, n, n, step);
  const auto vectors = finds_vectors ? loop.matrix<T>(2, n, n, step + 3) : Strided<T>{};
  std::vector<double> values(n);
  Verdict verdict = Verdict::fine;
  for (Index index = 0; index < loop.count(); ++index) {
    const auto z = Workable<T>::for_output(vectors[index]);
    detail::Subset all;
    if (detail::Routines::eigh(means.context, type_of<T>, uplo,
                               Workable<T>::for_input(a[index], means.threads).view(), std::span(values),
                               z.view(), all, eigh_deflation, means.call) != 0)
      verdict = Verdict::invalid;
    deliver_values(values, loop.column<double>(1, n, step + 2)[index]);
    z.deliver(vectors[index], means.threads);
  }
  return verdict;
}

enum class Singular { values, thin, full };

// (m, n) -> (p); or (m, n) -> (m, p), (p), (p, n); or (m, n) -> (m, m), (p), (n, n)
template <class T, Singular wanted>
Verdict svd_of_each(const LoopArguments& loop, const Means& means) {
  constexpr bool finds_vectors = wanted != Singular::values;
  const auto a = loop.matrix<T>(0, loop.sizes[1], loop.sizes[2], finds_vectors ? 4 : 2);
  const Index order = loop.sizes[3];
  const bool is_full = wanted == Singular::full;
  const auto left = finds_vectors ? loop.matrix<T>(1, a.rows, is_full ? a.rows : order, 6) : Strided<T>{};
  const auto right = finds_vectors ? loop.matrix<T>(3, is_full ? a.cols : order, a.cols, 9) : Strided<T>{};
  std::vector<double> values(order);
  Verdict verdict = Verdict::fine;
  for (Index index = 0; index < loop.count(); ++index) {
    const auto u = Workable<T>::for_output(left[index]);
    const auto vh = Workable<T>::for_output(right[index]);
    if (detail::Routines::svd(means.context, type_of<T>,
                              Workable<T>::for_input(a[index], means.threads).view(), std::span(values),
                              u.view(), vh.view(), svd_deflation, means.call) != 0)
      verdict = Verdict::invalid;
    deliver_values(values, loop.column<double>(finds_vectors ? 2 : 1, order, finds_vectors ? 8 : 4)[index]);
    u.deliver(left[index], means.threads);
    vh.deliver(right[index], means.threads);
  }
  return verdict;
}

// (m, n), (m, sides), () -> (n, sides), (sides), (), (p): the solution, the squares of the residuals, the
// rank and the singular values
template <class T>
struct Lstsq {
  static blas::Call describe(const LoopArguments& loop) {
    blas::Call call = describe_matrix<T, blas::Routine::gelsd>(loop);
    call.m = std::max(call.m, call.n);
    call.n = loop.sizes[3];
    return call;
  }

  static Verdict run(const LoopArguments& loop, const Means& means) {
    const auto a = loop.matrix<T>(0, loop.sizes[1], loop.sizes[2], 7);
    const auto b = loop.matrix<T>(1, a.rows, loop.sizes[3], 9);
    const auto x = loop.matrix<T>(3, a.cols, b.cols, 11);
    const auto room = Workable<T>::fresh({nullptr, std::max(a.rows, a.cols), b.cols, 1, 2});
    const Strided<T>& sides = room.matrix();
    std::vector<double> values(loop.sizes[4]);
    Verdict verdict = Verdict::fine;
    for (Index index = 0; index < loop.count(); ++index) {
      assign(sides.top(a.rows), b[index], means.threads, b[index]);
      const Index rank =
          means.context.least_squares(Workable<T>::for_input(a[index], means.threads).view(), room.view(),
                                      values, loop.number<double>(2, index), means.call);
      if (rank < 0) verdict = Verdict::invalid;
      assign(x[index], sides, means.threads, sides);
      for (Index col = 0; col < b.cols; ++col) {
        double squares = rank == a.cols ? 0 : std::numeric_limits<double>::quiet_NaN();
        for (Index row = a.cols; row < a.rows; ++row) squares += std::norm(sides(row, col));
        loop.column<double>(4, b.cols, 13)[index](col, 0) = squares;
      }
      loop.number<int>(5, index) = int(rank);
      deliver_values(values, loop.column<double>(6, std::ssize(values), 14)[index]);
    }
    return verdict;
  }
};

template <Uplo uplo, bool finds_vectors>
constexpr Loops diagonalising = in_double_precision([]<class T>(T) {
  return Loop{describe_matrix<T, blas::Routine::syevd, finds_vectors>, eigh_of_each<T, uplo, finds_vectors>};
});
template <Singular wanted>
constexpr Loops decomposing = in_double_precision([]<class T>(T) {
  return Loop{describe_matrix<T, blas::Routine::gesdd, wanted != Singular::values>, svd_of_each<T, wanted>};
});

}  // namespace

const Loops explicit_qr_loops = in_double_precision([]<class T>(T) {
  return Loop{describe_matrix<T, blas::Routine::qr>, explicit_qr_of_each<T>};
});
const Loops raw_qr_loops = in_double_precision([]<class T>(T) {
  return Loop{describe_matrix<T, blas::Routine::geqrf>, raw_qr_of_each<T>};
});
const Loops eigh_lower_loops = diagonalising<Uplo::lower, true>;
const Loops eigh_upper_loops = diagonalising<Uplo::upper, true>;
const Loops eigvalsh_lower_loops = diagonalising<Uplo::lower, false>;
const Loops eigvalsh_upper_loops = diagonalising<Uplo::upper, false>;
const Loops singular_value_loops = decomposing<Singular::values>;
const Loops thin_svd_loops = decomposing<Singular::thin>;
const Loops full_svd_loops = decomposing<Singular::full>;
const Loops lstsq_loops = in_double_precision([]<class T>(T) {
  return Loop{Lstsq<T>::describe, Lstsq<T>::run};
});

}  // namespace hetero::python
