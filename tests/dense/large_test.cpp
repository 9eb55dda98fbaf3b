// Sizes at which the adaptive route has its largest blocks, look-ahead and several tiles; checked with Eigen.
#include <hetero/eigen.hpp>

#include "support/contexts.hpp"

namespace hetero::test {
namespace {

// A fixed split of 1 goes first, which also builds the kernels that the adaptive route may choose.
TEST(Large, EachRouteFactorsSolvesAndInverts) {
  constexpr Eigen::Index n = 2100;
  using Dense = Eigen::MatrixXd;
  const Dense a = Dense::Random(n, n);
  const Dense positive = a + a.transpose() + 200 * Dense::Identity(n, n);
  const Eigen::VectorXd v = Eigen::VectorXd::Random(n);
  for (const Split& split : {Split::fixed(1), Split::automatic()}) {
    Report report;
    const CallOptions call{.report = &report, .split = split};
    const auto is_right = [&](const Eigen::VectorXd& found) {
      EXPECT_EQ(report.workers.at(1).failure, std::nullopt);
      EXPECT_TRUE(split.is_automatic() || device_did(report, 1)) << to_json(report);
      return (found - v).norm() < 1e-8 * v.norm();
    };
    Dense factors = a;
    Eigen::VectorXd x = v;
    ASSERT_EQ(solve(device_context(), factors, x, call), 0);
    EXPECT_TRUE(is_right(a * x));
    factors = a;
    ASSERT_EQ(invert(device_context(), factors, call), 0);
    EXPECT_TRUE(is_right(factors * (a * v)));
    factors = positive;
    ASSERT_EQ(cholesky(device_context(), Uplo::upper, factors, call), 0);
    const Dense u = factors.triangularView<Eigen::Upper>();
    EXPECT_TRUE(is_right(u.transpose() * (u * v) - positive * v + v));
    ASSERT_EQ(cholesky_invert(device_context(), Uplo::upper, factors, call), 0);
    EXPECT_TRUE(is_right(factors.selfadjointView<Eigen::Upper>() * (positive * v)));
  }
}

}  // namespace
}  // namespace hetero::test
