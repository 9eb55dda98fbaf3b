// Views of Eigen's matrices, maps and blocks.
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

template <class Expression>
inline constexpr bool is_conjugate = false;
template <class T, class Nested>
inline constexpr bool is_conjugate<Eigen::CwiseUnaryOp<Eigen::internal::scalar_conjugate_op<T>, Nested>> =
    true;
template <class Expression>
inline constexpr bool is_transpose = false;
template <class Nested>
inline constexpr bool is_transpose<Eigen::Transpose<Nested>> = true;

template <class Dense>
auto view_of_memory(Dense& matrix) {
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

}  // namespace detail

// Takes whatever lies in memory as columns or rows: a Matrix, a Map, a Ref, and their block(), transpose(),
// conjugate() and adjoint(). Evaluate any other expression first.
template <class Dense>
auto view(Dense&& matrix) {
  using Plain = std::remove_cvref_t<Dense>;
  if constexpr ((int(Plain::Flags) & Eigen::DirectAccessBit) != 0) {
    return detail::view_of_memory(matrix);
  } else if constexpr (detail::is_conjugate<Plain>) {
    return hetero::view(matrix.nestedExpression()).adjoint().transposed();
  } else if constexpr (detail::is_transpose<Plain>) {
    return hetero::view(matrix.nestedExpression()).transposed();
  } else {
    static_assert(sizeof(Plain) == 0,
                  "this Eigen expression has no memory of its own: assign it to a matrix first");
    // Only so that the message above is the one error.
    return MatrixView<typename Plain::Scalar>(nullptr, 0, 0, 0, Layout::col_major);
  }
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

template <class Numbers>
concept Sequence = (int(std::remove_cvref_t<Numbers>::IsVectorAtCompileTime) != 0) ||
                   !requires(Numbers numbers) {
  numbers.rows();
};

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

}  // namespace hetero
