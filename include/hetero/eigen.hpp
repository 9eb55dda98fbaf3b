// Works on Eigen matrices, maps and blocks where they lie, without a copy.
#pragma once

#include <Eigen/Core>
#include <hetero/hetero.hpp>
#include <type_traits>
#include <utility>

namespace Eigen {
struct bfloat16;  // which versions before 3.4 lack
}

namespace hetero {

namespace detail {

// Eigen's 16-bit types have the bits of ours.
template <class T>
T* elements_at(T* data) {
  return data;
}
inline Half* elements_at(Eigen::half* data) { return reinterpret_cast<Half*>(data); }
inline const Half* elements_at(const Eigen::half* data) { return reinterpret_cast<const Half*>(data); }
inline BFloat16* elements_at(Eigen::bfloat16* data) { return reinterpret_cast<BFloat16*>(data); }
inline const BFloat16* elements_at(const Eigen::bfloat16* data) {
  return reinterpret_cast<const BFloat16*>(data);
}

}  // namespace detail

// Takes whatever lies in memory as columns or rows: a Matrix, a Map, a Ref, and their block() and
// transpose(). Evaluate any other expression first. For a conjugate transpose, use view(a).adjoint().
template <class Dense>
auto view(Dense&& matrix) {
  using Plain = std::remove_cvref_t<Dense>;
  static_assert((int(Plain::Flags) & Eigen::DirectAccessBit) != 0,
                "this Eigen expression has no memory of its own: assign it to a matrix first");
  auto* const data = detail::elements_at(matrix.data());
  using View = MatrixView<std::remove_pointer_t<decltype(data)>>;
  const Eigen::Index rows = matrix.rows();
  const Eigen::Index cols = matrix.cols();
  if (matrix.size() == 0) return View(data, rows, cols, rows, Layout::col_major);
  if (rows == 1 || matrix.rowStride() == 1) {
    return View(data, rows, cols, cols == 1 ? rows : matrix.colStride(), Layout::col_major);
  }
  if (cols == 1 || matrix.colStride() == 1) {
    return View(data, rows, cols, matrix.rowStride(), Layout::row_major);
  }
  throw Error(ErrorCode::invalid_argument,
              "this Eigen map has gaps within both its rows and its columns: copy it to a matrix first");
}

template <class T>
MatrixView<T> view(MatrixView<T> matrix) {
  return matrix;
}

namespace detail {

template <class Dense>
typename Dense::Scalar scalar_of(const Dense& matrix);
template <class T>
std::remove_const_t<T> scalar_of(const MatrixView<T>& matrix);

// That of alpha and beta: the element's own, or float for a 16-bit one.
template <class Operand, class T = decltype(detail::scalar_of(std::declval<const Operand&>()))>
using ScalarOf = std::conditional_t<Element<T>, T, float>;

// Takes an Eigen vector, or any container without gaps.
template <class Vector>
auto span_of(Vector& numbers) {
  if constexpr (requires { numbers.innerStride(); }) {
    static_assert(Vector::IsVectorAtCompileTime, "this must be a vector, not a matrix");
    if (numbers.size() > 1 && numbers.innerStride() != 1)
      throw Error(ErrorCode::invalid_argument, "this Eigen vector has gaps: copy it to one of its own first");
  }
  return std::span(std::data(numbers), std::size_t(std::size(numbers)));
}

}  // namespace detail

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

}  // namespace hetero
