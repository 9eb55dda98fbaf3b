// Multiplies Eigen matrices, maps and blocks where they lie, without a copy.
#pragma once

#include <Eigen/Core>
#include <hetero/hetero.hpp>
#include <type_traits>
#include <utility>

namespace hetero {

// Takes whatever lies in memory as columns or rows: a Matrix, a Map, a Ref, and their block() and
// transpose(). Evaluate any other expression first. For a conjugate transpose, use view(a).adjoint().
template <class Dense>
auto view(Dense&& matrix) {
  using Plain = std::remove_cvref_t<Dense>;
  static_assert((int(Plain::Flags) & Eigen::DirectAccessBit) != 0,
                "this Eigen expression has no memory of its own: assign it to a matrix first");
  using View = MatrixView<std::remove_pointer_t<decltype(matrix.data())>>;
  const Eigen::Index rows = matrix.rows();
  const Eigen::Index cols = matrix.cols();
  if (matrix.size() == 0) return View(matrix.data(), rows, cols, rows, Layout::col_major);
  if (rows == 1 || matrix.rowStride() == 1) {
    return View(matrix.data(), rows, cols, cols == 1 ? rows : matrix.colStride(), Layout::col_major);
  }
  if (cols == 1 || matrix.colStride() == 1) {
    return View(matrix.data(), rows, cols, matrix.rowStride(), Layout::row_major);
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

template <class Operand>
using ScalarOf = decltype(detail::scalar_of(std::declval<const Operand&>()));

}  // namespace detail

// c = alpha * a * b + beta * c. Each operand is Eigen's or a view. The result is not resized.
template <class A, class B, class C>
void gemm(Context& context, detail::ScalarOf<A> alpha, const A& a, const B& b, detail::ScalarOf<A> beta,
          C&& c, const CallOptions& call = {}) {
  context.gemm(alpha, view(a), view(b), beta, view(c), call);
}

}  // namespace hetero
