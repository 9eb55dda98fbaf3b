// The loops of the decompositions that are built on reflectors. Most read their input where it lies, and
// write straight to their outputs.
#include "core/loops.hpp"

namespace hetero::python {
namespace {

template <class T, blas::Routine routine>
blas::Call describe_matrix(const LoopArguments& loop) {
  const Index m = loop.sizes[1];
  const Index n = loop.sizes[2];
  return {
      .routine = routine, .type = letter_of<T>, .m = m, .n = n, .k = std::min(m, n), .count = loop.count()};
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

}  // namespace

const Loops explicit_qr_loops = in_double_precision([]<class T>(T) {
  return Loop{describe_matrix<T, blas::Routine::qr>, explicit_qr_of_each<T>};
});
const Loops raw_qr_loops = in_double_precision([]<class T>(T) {
  return Loop{describe_matrix<T, blas::Routine::geqrf>, raw_qr_of_each<T>};
});

}  // namespace hetero::python
