// Context's routines on Eigen's matrices where they lie, without a copy.
#pragma once

#include <hetero/eigen/view.hpp>

namespace hetero {

// c = alpha * a * b + beta * c. Each operand is Eigen's or a view. The result is not resized.
// With a and b of Eigen::half or Eigen::bfloat16, c is of their type or of float, and alpha and beta are
// floats.
template <class A, class B, class C>
void gemm(Context& context, detail::ScalarOf<A> alpha, const A& a, const B& b, detail::ScalarOf<A> beta,
          C&& c, const CallOptions& call = {}) {
  context.gemm(alpha, view(a), view(b), beta, view(c), call);
}

// The others are those of Context too, with the same arguments.

template <class A, class B, class C>
void symm(Context& context, Side side, Uplo uplo, detail::ScalarOf<A> alpha, const A& a, const B& b,
          detail::ScalarOf<A> beta, C&& c, const CallOptions& call = {}) {
  context.symm(side, uplo, alpha, view(a), view(b), beta, view(c), call);
}

template <class A, class B, class C>
void hemm(Context& context, Side side, Uplo uplo, detail::ScalarOf<A> alpha, const A& a, const B& b,
          detail::ScalarOf<A> beta, C&& c, const CallOptions& call = {}) {
  context.hemm(side, uplo, alpha, view(a), view(b), beta, view(c), call);
}

template <class A, class C>
void syrk(Context& context, Uplo uplo, detail::ScalarOf<A> alpha, const A& a, detail::ScalarOf<A> beta, C&& c,
          const CallOptions& call = {}) {
  context.syrk(uplo, alpha, view(a), beta, view(c), call);
}

template <class A, class C>
void herk(Context& context, Uplo uplo, detail::RealFactor<detail::ScalarOf<A>> alpha, const A& a,
          detail::RealFactor<detail::ScalarOf<A>> beta, C&& c, const CallOptions& call = {}) {
  context.herk(uplo, alpha, view(a), beta, view(c), call);
}

template <class A, class B, class C>
void syr2k(Context& context, Uplo uplo, detail::ScalarOf<A> alpha, const A& a, const B& b,
           detail::ScalarOf<A> beta, C&& c, const CallOptions& call = {}) {
  context.syr2k(uplo, alpha, view(a), view(b), beta, view(c), call);
}

template <class A, class B, class C>
void her2k(Context& context, Uplo uplo, detail::ScalarOf<A> alpha, const A& a, const B& b,
           detail::RealFactor<detail::ScalarOf<A>> beta, C&& c, const CallOptions& call = {}) {
  context.her2k(uplo, alpha, view(a), view(b), beta, view(c), call);
}

template <class A, class B>
void trmm(Context& context, Side side, Uplo uplo, Diag diag, detail::ScalarOf<A> alpha, const A& a, B&& b,
          const CallOptions& call = {}) {
  context.trmm(side, uplo, diag, alpha, view(a), view(b), call);
}

template <class A, class B>
void trsm(Context& context, Side side, Uplo uplo, Diag diag, detail::ScalarOf<A> alpha, const A& a, B&& b,
          const CallOptions& call = {}) {
  context.trsm(side, uplo, diag, alpha, view(a), view(b), call);
}

template <class A>
[[nodiscard]] std::int64_t lu(Context& context, A&& a, std::span<std::int64_t> pivots,
                              const CallOptions& call = {}) {
  return context.lu(view(a), pivots, call);
}

template <class A, class B>
void lu_solve(Context& context, Side side, const A& factors, std::span<const std::int64_t> pivots, B&& b,
              const CallOptions& call = {}) {
  context.lu_solve(side, view(factors), pivots, view(b), call);
}

template <class A, class B>
void lu_solve(Context& context, const A& factors, std::span<const std::int64_t> pivots, B&& b,
              const CallOptions& call = {}) {
  context.lu_solve(view(factors), pivots, view(b), call);
}

template <class A, class B>
[[nodiscard]] std::int64_t solve(Context& context, A&& a, B&& b, const CallOptions& call = {}) {
  return context.solve(view(a), view(b), call);
}

template <class A>
[[nodiscard]] std::int64_t cholesky(Context& context, Uplo uplo, A&& a, const CallOptions& call = {}) {
  return context.cholesky(uplo, view(a), call);
}

template <class A, class B>
void cholesky_solve(Context& context, Uplo uplo, const A& factor, B&& b, const CallOptions& call = {}) {
  context.cholesky_solve(uplo, view(factor), view(b), call);
}

template <class A>
[[nodiscard]] std::int64_t cholesky_invert(Context& context, Uplo uplo, A&& factor,
                                           const CallOptions& call = {}) {
  return context.cholesky_invert(uplo, view(factor), call);
}

template <class A>
[[nodiscard]] std::int64_t invert(Context& context, A&& a, const CallOptions& call = {}) {
  return context.invert(view(a), call);
}

template <class A>
[[nodiscard]] std::int64_t invert(Context& context, A&& factors, std::span<const std::int64_t> pivots,
                                  const CallOptions& call = {}) {
  return context.invert(view(factors), pivots, call);
}

template <class A>
[[nodiscard]] std::int64_t ldl(Context& context, Uplo uplo, A&& a, std::span<std::int64_t> pivots,
                               const CallOptions& call = {}) {
  return context.ldl(uplo, view(a), pivots, call);
}

template <class A, class B>
void ldl_solve(Context& context, Uplo uplo, const A& factors, std::span<const std::int64_t> pivots, B&& b,
               const CallOptions& call = {}) {
  context.ldl_solve(uplo, view(factors), pivots, view(b), call);
}

template <class A, class Tau>
void qr(Context& context, A&& a, Tau&& tau, const CallOptions& call = {}) {
  context.qr(view(a), detail::span_of(tau), call);
}

template <class A, class Tau>
void form_q(Context& context, A&& factors, const Tau& tau, const CallOptions& call = {}) {
  context.form_q(view(factors), detail::span_of(tau), call);
}

template <class A, class Tau, class C>
void apply_q(Context& context, Side side, Op op, const A& factors, const Tau& tau, C&& c,
             const CallOptions& call = {}) {
  context.apply_q(side, op, view(factors), detail::span_of(tau), view(c), call);
}

// An empty matrix, or {}, skips vectors.
template <class A, detail::Sequence Values, class Vectors = MatrixView<detail::ScalarOf<A>>>
[[nodiscard]] std::int64_t eigh(Context& context, Uplo uplo, const A& a, Values&& values, Vectors&& vectors,
                                const CallOptions& call = {}) {
  return context.eigh(uplo, view(a), detail::span_of(values), view(vectors), call);
}

template <class A, class B, class Values, class Vectors = MatrixView<detail::ScalarOf<A>>>
requires(!detail::Sequence<B>) [[nodiscard]] std::int64_t
    eigh(Context& context, Uplo uplo, const A& a, B&& b, Values&& values, Vectors&& vectors,
         const CallOptions& call = {}) {
  return context.eigh(uplo, view(a), view(b), detail::span_of(values), view(vectors), call);
}

template <class A, class Values, class U = MatrixView<detail::ScalarOf<A>>,
          class Vh = MatrixView<detail::ScalarOf<A>>>
[[nodiscard]] std::int64_t svd(Context& context, const A& a, Values&& values, U&& u, Vh&& vh,
                               const CallOptions& call = {}) {
  return context.svd(view(a), detail::span_of(values), view(u), view(vh), call);
}

template <class A, class B, class Values>
std::int64_t least_squares(Context& context, const A& a, B&& b, Values&& values, double cutoff,
                           const CallOptions& call = {}) {
  return context.least_squares(view(a), view(b), detail::span_of(values), cutoff, call);
}

}  // namespace hetero
