// The routines on Eigen's types, checked by Eigen's own arithmetic.
#include <gmock/gmock.h>

#include <hetero/eigen.hpp>

#include "dense/reference.hpp"

namespace hetero::test {
namespace {

TEST(Routines, TakeEigensTypes) {
  using Dense = Eigen::MatrixXcd;
  Context& context = device_context();
  const Dense a = Dense::Random(40, 40);
  const Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> b = Dense::Random(40, 3);
  const auto product = [](const Dense& x, const Dense& y) -> Dense { return x.lazyProduct(y); };

  Dense factors = a;
  std::vector<std::int64_t> pivots(40);
  Dense x = b;
  ASSERT_EQ(lu(context, factors, pivots), 0);
  lu_solve(context, factors, pivots, x.leftCols(2));
  lu_solve(context, Side::left, factors, pivots, x.col(2));
  EXPECT_TRUE(product(a, x).isApprox(b));
  ASSERT_EQ(invert(context, factors, pivots), 0);
  ASSERT_EQ(invert(context, factors), 0);
  EXPECT_TRUE(factors.isApprox(a, 1e-9));

  x = b;
  ASSERT_EQ(solve(context, factors, x), 0);
  EXPECT_TRUE(product(a, x).isApprox(b, 1e-9));

  Dense gram = Dense::Identity(40, 40);
  herk(context, Uplo::lower, 3, a, 1, gram);
  her2k(context, Uplo::lower, -1, a, a, 1, gram);
  hemm(context, Side::left, Uplo::lower, 1, gram, b, 0, x);
  EXPECT_TRUE(x.isApprox(product(a, product(a.adjoint(), b)) + b));
  ASSERT_EQ(cholesky(context, Uplo::lower, gram), 0);
  cholesky_solve(context, Uplo::lower, gram, x);
  trmm(context, Side::left, Uplo::upper, Diag::non_unit, 2, gram.transpose(), x);
  trsm(context, Side::right, Uplo::lower, Diag::non_unit, 0.5, gram, x.transpose());
  EXPECT_TRUE(x.isApprox(b));

  ASSERT_EQ(cholesky_invert(context, Uplo::lower, gram), 0);
  hemm(context, Side::left, Uplo::lower, 1, gram, Dense(product(a, product(a.adjoint(), b)) + b), 0, x);
  EXPECT_TRUE(x.isApprox(b, 1e-9));

  syrk(context, Uplo::upper, 3, a, 0, gram);
  syr2k(context, Uplo::upper, -1, a, a, 1, gram);
  symm(context, Side::left, Uplo::upper, 1, gram, b, 0, x);
  EXPECT_TRUE(x.isApprox(product(a, product(a.transpose(), b))));
}

TEST(Routines, DecomposeEigensTypes) {
  using Dense = Eigen::MatrixXd;
  Context& context = device_context();
  const Dense a = Dense::Random(40, 40);
  const Dense symmetric = a + a.transpose();
  const Eigen::VectorXd b = Eigen::VectorXd::Random(40);

  Dense factors = a;
  Eigen::VectorXd numbers(40);
  Eigen::VectorXd x = b;
  qr(context, factors, numbers);
  apply_q(context, Side::left, Op::transpose, factors, numbers, x);
  form_q(context, factors, numbers);
  EXPECT_TRUE(factors.lazyProduct(x).isApprox(b));

  std::vector<std::int64_t> pivots(40);
  ASSERT_EQ(ldl(context, Uplo::upper, factors = symmetric, pivots), 0);
  ldl_solve(context, Uplo::upper, factors, pivots, x = b);
  EXPECT_TRUE(symmetric.lazyProduct(x).isApprox(b, 1e-9));

  std::vector<double> values(40);
  ASSERT_EQ(eigh(context, Uplo::lower, symmetric, values, {}), 0);
  ASSERT_EQ(eigh(context, Uplo::lower, symmetric, factors = 2 * Dense::Identity(40, 40), numbers, Dense()),
            0);
  EXPECT_NEAR(values[7], 2 * numbers[7], 1e-12);
  ASSERT_EQ(svd(context, a, numbers, {}, factors), 0);
  EXPECT_NEAR(numbers.norm(), a.norm(), 1e-12);
  EXPECT_EQ(least_squares(context, a, x = b, values, 0), 40);
  EXPECT_TRUE(a.lazyProduct(x).isApprox(b, 1e-9));
  EXPECT_THAT(error_from([&] { qr(context, factors, factors.row(0)); }),
              testing::HasSubstr("vector has gaps"));
}

TEST(Linalg, TakesExpressionsAndThrowsWhereNumPyWould) {
  using Dense = Eigen::MatrixXcd;
  Context& context = device_context();
  const Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> tall = Dense::Random(50, 30);
  const Dense a = tall.topRows(30);
  const Eigen::VectorXcd b = Eigen::VectorXcd::Random(30);
  const auto product = [](const Dense& x, const Dense& y) -> Dense { return x.lazyProduct(y); };

  EXPECT_TRUE(product(a.adjoint(), linalg::solve(context, a.adjoint(), b)).isApprox(b, 1e-9));
  EXPECT_TRUE(product(linalg::inv(context, 2 * a), 2 * a).isIdentity(1e-9));
  EXPECT_TRUE(product(tall.adjoint(), linalg::lstsq(context, tall.adjoint(), b)).isApprox(b, 1e-9));
  const auto [q, r] = linalg::qr(context, tall);
  EXPECT_TRUE(product(q, r).isApprox(tall) && r.isUpperTriangular(0) && q.cols() == 30);
  const auto [values, vectors] = linalg::eigh(context, a + a.adjoint());
  EXPECT_TRUE(product(a + a.adjoint(), vectors).isApprox(vectors * values.asDiagonal()));
  const auto [u, singular, vh] = linalg::svd(context, tall);
  EXPECT_TRUE(product(u * singular.asDiagonal(), vh).isApprox(tall));

  const auto expect = [](const char* message, const auto& call) {
    EXPECT_THAT(error_from(call), testing::HasSubstr(message));
  };
  const Dense spoilt = a * not_set;
  expect("singular", [&] { linalg::solve(context, Dense::Zero(30, 30), b); });
  expect("singular", [&] { linalg::inv(context, Dense::Zero(30, 30)); });
  expect("as many rows", [&] { linalg::lstsq(context, tall, b); });
  expect("not square", [&] { linalg::eigh(context, tall); });
  expect("not finite", [&] { linalg::eigh(context, spoilt); });
  expect("not finite", [&] { linalg::svd(context, spoilt); });
  expect("not finite", [&] { linalg::lstsq(context, spoilt, b); });
}

}  // namespace
}  // namespace hetero::test
