// Each routine that is built on reflectors, and LDL', as a function from a matrix to all its results. The
// CPU's are the reference for a device that fails, or that is watched for races.
#pragma once

#include <functional>

#include "support/matrix.hpp"

namespace hetero::test {

template <class T>
struct Decomposition {
  // It gets a copy of the matrix, which is not wide, and room for results that has as many rows and over
  // twice the columns.
  using Function =
      std::function<void(Context&, MatrixView<T>, MatrixView<T>, std::span<RealOf<T>>, const CallOptions&)>;

  // The matrix afterwards, and that room with the values in its last column.
  std::array<Matrix<T>, 2> of(Context& context, const Matrix<T>& given, const CallOptions& call) const {
    Matrix<T> a = given;
    const MatrixView<T> view = a.view();
    Matrix<T> results(view.rows(), 2 * view.cols() + 1, 2, view.layout());
    std::vector<RealOf<T>> values(view.cols());
    function(context, view, results.view(), values, call);
    for (Index i = 0; i < view.cols(); ++i) results(i, 2 * view.cols()) = values[i];
    return {a, results};
  }

  const char* name;
  Function function;
};

template <class T>
std::vector<Decomposition<T>> all_decompositions() {
  using View = MatrixView<T>;
  using Values = std::span<RealOf<T>>;
  const auto square = [](View a, Index col = 0, Index n = 0) {
    return a.block(0, col, n > 0 ? n : a.cols(), n > 0 ? n : a.cols());
  };
  return {{"qr",
           [](Context& context, View a, View room, Values, const CallOptions& call) {
             std::vector<T> tau(a.cols());
             context.qr(a, tau, call);
             context.apply_q(Side::left, Op::adjoint, a, tau, room.block(0, 0, a.rows(), 3), call);
             context.form_q(a, tau, call);
           }},
          {"ldl",
           [=](Context& context, View a, View, Values values, const CallOptions& call) {
             std::vector<std::int64_t> pivots(a.cols());
             EXPECT_EQ(context.ldl(Uplo::upper, square(a), pivots, call), 0);
             std::ranges::transform(pivots, values.begin(), [](Index pivot) { return RealOf<T>(pivot); });
           }},
          {"eigh",
           [=](Context& context, View a, View room, Values values, const CallOptions& call) {
             EXPECT_EQ(context.eigh(Uplo::upper, square(a), values, square(room, 0, a.cols()), call), 0);
           }},
          {"svd",
           [=](Context& context, View a, View room, Values values, const CallOptions& call) {
             EXPECT_EQ(context.svd(a, values, room.block(0, 0, a.rows(), a.cols()),
                                   square(room, a.cols(), a.cols()), call),
                       0);
           }},
          {"least_squares", [](Context& context, View a, View room, Values values, const CallOptions& call) {
             EXPECT_EQ(context.least_squares(a, room.block(0, 0, a.rows(), 2), values, 0, call), a.cols());
           }}};
}

template <class T>
testing::AssertionResult same(const std::array<Matrix<T>, 2>& found, const std::array<Matrix<T>, 2>& expected,
                              double tolerance) {
  const auto first = same(found[0], expected[0], tolerance);
  return first ? same(found[1], expected[1], tolerance) : first;
}

}  // namespace hetero::test
