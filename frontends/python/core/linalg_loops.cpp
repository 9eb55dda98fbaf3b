// NumPy's own loops transpose each matrix on one thread, which takes longer than factoring it. These copy it
// as it lies, on all threads.
#include <cmath>
#include <limits>

#include "core/loops.hpp"
#include "platform/float_flags.hpp"

namespace hetero::python {
namespace {

using blas::Routine;

template <class T, Routine routine>
blas::Call describe_square(const LoopArguments& loop) {
  const Index n = loop.sizes[1];
  return {.routine = routine, .type = letter_of<T>, .m = n, .n = n, .k = n, .count = loop.count()};
}

// Fills each result by compute(index, result), or with NaN if that returns LAPACK's info for a bad pivot.
template <class T, class Compute>
Verdict fill_each(const Strided<T>& results, Index count, const Means& means, const Compute& compute) {
  Verdict verdict = Verdict::fine;
  for (Index index = 0; index < count; ++index) {
    const auto result = Workable<T>::for_output(results[index]);
    if (compute(index, result) != 0) {
      verdict = Verdict::invalid;
      const T spoilt = T{1} * std::numeric_limits<double>::quiet_NaN();
      assign(result.matrix(), result.matrix(), means.threads, [=](Index, Index) { return spoilt; });
    }
    result.deliver(results[index], means.threads);
  }
  return verdict;
}

// (n, n), (n, sides) -> (n, sides); or (n, n), (n) -> (n)
template <class T, bool is_vector>
struct Solve {
  static blas::Call describe(const LoopArguments& loop) {
    blas::Call call = describe_square<T, Routine::gesv>(loop);
    call.n = is_vector ? 1 : loop.sizes[2];
    return call;
  }

  static Verdict run(const LoopArguments& loop, const Means& means) {
    const Index n = loop.sizes[1];
    const auto a = loop.matrix<T>(0, n, n, 3);
    const auto b = is_vector ? loop.column<T>(1, n, 5) : loop.matrix<T>(1, n, loop.sizes[2], 5);
    const auto x = is_vector ? loop.column<T>(2, n, 6) : loop.matrix<T>(2, n, loop.sizes[2], 7);
    return fill_each(x, loop.count(), means, [&](Index index, const Workable<T>& result) {
      const auto factors = Workable<T>::copy_of(a[index], means.threads);
      assign(result.matrix(), b[index], means.threads, b[index]);
      return means.context.solve(factors.view(), result.view(), means.call);
    });
  }
};

// (n, n) -> (n, n)
template <class T>
Verdict invert_each(const LoopArguments& loop, const Means& means) {
  const Index n = loop.sizes[1];
  const auto a = loop.matrix<T>(0, n, n, 2);
  return fill_each(loop.matrix<T>(1, n, n, 4), loop.count(), means,
                   [&](Index index, const Workable<T>& result) {
                     assign(result.matrix(), a[index], means.threads, a[index]);
                     return means.context.invert(result.view(), means.call);
                   });
}

// (n, n) -> (n, n)
template <class T, Uplo uplo>
Verdict cholesky_each(const LoopArguments& loop, const Means& means) {
  const Index n = loop.sizes[1];
  const auto stack = loop.matrix<T>(0, n, n, 2);
  return fill_each(
      loop.matrix<T>(1, n, n, 4), loop.count(), means, [&](Index index, const Workable<T>& result) {
        assign(result.matrix(), stack, means.threads, [a = stack[index]](Index row, Index col) {
          return (uplo == Uplo::lower ? row >= col : row <= col) ? a(row, col) : T{};
        });
        const std::int64_t info = means.context.cholesky(uplo, result.view(), means.call);
        // LAPACK takes a NaN for a bad pivot, and OpenBLAS does not. The outcome must not depend on the
        // route.
        if (info != 0 && means.has_original && !std::isfinite(std::real(result.matrix()(info - 1, info - 1))))
          throw std::domain_error("a pivot is not finite");
        return info;
      });
}

// (n, n) -> (); or with the sign and the logarithm apart, (n, n) -> (), ()
template <class T, bool apart>
Verdict determinant_of_each(const LoopArguments& loop, const Means& means) {
  const Index n = loop.sizes[1];
  const auto a = loop.matrix<T>(0, n, n, apart ? 3 : 2);
  std::vector<std::int64_t> pivots(n);
  for (Index index = 0; index < loop.count(); ++index) {
    const auto factors = Workable<T>::copy_of(a[index], means.threads);
    const bool singular = means.context.lu(factors.view(), pivots, means.call) != 0;
    T sign = singular ? 0 : 1;
    double logarithm = singular ? -std::numeric_limits<double>::infinity() : 0;
    for (Index i = 0; i < n && !singular; ++i) {
      const T pivot = factors.matrix()(i, i);
      if constexpr (std::is_floating_point_v<T>) {
        sign *= pivot < 0 ? -1 : 1;
      } else {
        sign *= pivot / std::abs(pivot);
      }
      if (pivots[i] != i + 1) sign = -sign;
      logarithm += std::log(std::abs(pivot));
    }
    const double size = apart ? 1 : std::exp(logarithm);
    // Not every C library's exp() raises it.
    if (std::isinf(size) && std::isfinite(logarithm)) detail::raise_float_flags(detail::overflow_flag);
    loop.number<T>(1, index) = sign * size;
    if (apart) loop.number<double>(2, index) = logarithm;
  }
  return Verdict::fine;
}

template <bool is_vector>
constexpr Loops solving = in_double_precision([]<class T>(T) {
  return Loop{Solve<T, is_vector>::describe, Solve<T, is_vector>::run};
});
template <Uplo uplo>
constexpr Loops factoring = in_double_precision([]<class T>(T) {
  return Loop{describe_square<T, Routine::potrf>, cholesky_each<T, uplo>};
});
template <bool apart>
constexpr Loops determining = in_double_precision([]<class T>(T) {
  return Loop{describe_square<T, Routine::getrf>, determinant_of_each<T, apart>};
});

}  // namespace

const Loops solve_loops = solving<false>;
const Loops solve_vector_loops = solving<true>;
const Loops inv_loops = in_double_precision([]<class T>(T) {
  return Loop{describe_square<T, Routine::getri>, invert_each<T>};
});
const Loops cholesky_lower_loops = factoring<Uplo::lower>;
const Loops cholesky_upper_loops = factoring<Uplo::upper>;
const Loops det_loops = determining<false>;
const Loops slogdet_loops = determining<true>;

}  // namespace hetero::python
