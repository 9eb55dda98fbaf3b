// Solves and decompositions in the manner of numpy.linalg. They take any Eigen expression, keep their inputs,
// and return Eigen's matrices. They throw Error where NumPy would raise, and if a matrix to decompose
// spectrally is not finite.
#pragma once

#include <algorithm>
#include <hetero/eigen/in_place.hpp>
#include <limits>

namespace hetero::linalg {

template <class T, int cols = Eigen::Dynamic>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, cols>;
template <class T>
using Values = Matrix<detail::RealFactor<T>, 1>;

template <class T>
struct Qr {
  Matrix<T> q;
  Matrix<T> r;
};

template <class T>
struct Eigh {
  Values<T> values;
  Matrix<T> vectors;
};

template <class T>
struct Svd {
  Matrix<T> u;
  Values<T> values;
  Matrix<T> vh;
};

}  // namespace hetero::linalg

namespace hetero::detail {

// It makes a copy only of what has no view.
template <class A>
using Readable = Eigen::Ref<const Eigen::Matrix<typename A::Scalar, Eigen::Dynamic, Eigen::Dynamic,
                                                A::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor>>;

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw Error(ErrorCode::invalid_argument, otherwise);
}

}  // namespace hetero::detail

namespace hetero::linalg {

// The X for which A * X = B.
template <class A, class B, class T = typename A::Scalar>
Matrix<T, B::ColsAtCompileTime> solve(Context& context, const Eigen::MatrixBase<A>& a,
                                      const Eigen::MatrixBase<B>& b, const CallOptions& call = {}) {
  Matrix<T, B::ColsAtCompileTime> x = b;
  detail::require(hetero::solve(context, Matrix<T>(a), x, call) == 0, "the matrix is singular");
  return x;
}

template <class A, class T = typename A::Scalar>
Matrix<T> inv(Context& context, const Eigen::MatrixBase<A>& a, const CallOptions& call = {}) {
  Matrix<T> inverse = a;
  detail::require(hetero::invert(context, inverse, call) == 0, "the matrix is singular");
  return inverse;
}

// The shortest X that brings A * X nearest to B. Singular values up to `cutoff` times the largest count as
// zero. By default that is epsilon times A's longer side.
template <class A, class B, class T = typename A::Scalar>
Matrix<T, B::ColsAtCompileTime> lstsq(Context& context, const Eigen::MatrixBase<A>& a,
                                      const Eigen::MatrixBase<B>& b, std::optional<double> cutoff = {},
                                      const CallOptions& call = {}) {
  detail::require(a.rows() == b.rows(), "A and B must have as many rows");
  const Eigen::Index longer = std::max(a.rows(), a.cols());
  Matrix<T, B::ColsAtCompileTime> x(longer, b.cols());
  x.topRows(b.rows()) = b;
  Values<T> values(std::min(a.rows(), a.cols()));
  const double usual = double(longer) * std::numeric_limits<detail::RealFactor<T>>::epsilon();
  const auto rank =
      hetero::least_squares(context, detail::Readable<A>(a), x, values, cutoff.value_or(usual), call);
  detail::require(rank >= 0, "the matrix is not finite");
  return x.topRows(a.cols());
}

// Q has min(rows, cols) columns.
template <class A, class T = typename A::Scalar>
Qr<T> qr(Context& context, const Eigen::MatrixBase<A>& a, const CallOptions& call = {}) {
  const Eigen::Index order = std::min(a.rows(), a.cols());
  Qr<T> found{Matrix<T>(a.rows(), order), Matrix<T>::Zero(order, a.cols())};
  detail::Routines::explicit_qr(context, type_of<T>, view(detail::Readable<A>(a)), view(found.q),
                                view(found.r), call);
  return found;
}

// Of a Hermitian matrix, from that triangle. The values rise.
template <class A, class T = typename A::Scalar>
Eigh<T> eigh(Context& context, const Eigen::MatrixBase<A>& a, Uplo uplo = Uplo::lower,
             const CallOptions& call = {}) {
  detail::require(a.rows() == a.cols(), "the matrix is not square");
  Eigh<T> found{Values<T>(a.rows()), Matrix<T>(a.rows(), a.rows())};
  detail::require(hetero::eigh(context, uplo, detail::Readable<A>(a), found.values, found.vectors, call) == 0,
                  "the matrix is not finite");
  return found;
}

// The thin one, so that A = u * values.asDiagonal() * vh. The values fall.
template <class A, class T = typename A::Scalar>
Svd<T> svd(Context& context, const Eigen::MatrixBase<A>& a, const CallOptions& call = {}) {
  const Eigen::Index order = std::min(a.rows(), a.cols());
  Svd<T> found{Matrix<T>(a.rows(), order), Values<T>(order), Matrix<T>(order, a.cols())};
  detail::require(hetero::svd(context, detail::Readable<A>(a), found.values, found.u, found.vh, call) == 0,
                  "the matrix is not finite");
  return found;
}

}  // namespace hetero::linalg
