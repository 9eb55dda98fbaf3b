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

// Divide and conquer then has nodes whose products are split, in several bands.
TEST(Large, EachRouteDecomposes) {
  constexpr Eigen::Index n = 700;
  const Eigen::MatrixXd a = Eigen::MatrixXd::Random(n + 100, n);
  const Eigen::MatrixXd symmetric = a.topRows(n) + a.topRows(n).transpose();
  const Eigen::VectorXd v = Eigen::VectorXd::Random(n);
  for (const Split& split : {Split::fixed(1), Split::fixed(0.5), Split::automatic()}) {
    Report report;
    const CallOptions call{.report = &report, .split = split};
    const auto is_right = [&](const Eigen::VectorXd& found, const Eigen::VectorXd& expected) {
      EXPECT_TRUE(split.is_automatic() || device_did(report, *split.device_share() / 3)) << to_json(report);
      return found.isApprox(expected, 1e-11);
    };
    const auto [q, r] = linalg::qr(device_context(), a, call);
    EXPECT_TRUE(is_right(q.transpose() * (a * v), r * v));
    const auto [values, z] = linalg::eigh(device_context(), symmetric, Uplo::upper, call);
    EXPECT_TRUE(is_right(z * values.cwiseProduct(z.transpose() * v), symmetric * v));
    const auto [u, singular, vh] = linalg::svd(device_context(), a, call);
    EXPECT_TRUE(is_right(u.transpose() * (a * v), singular.cwiseProduct(vh * v)));
    EXPECT_TRUE(is_right(linalg::lstsq(device_context(), a, a * v, {}, call), v));
  }
}

// Entry by entry, few of their products could be proved.
TEST(Large, ReflectorsAreEmulatedAndLoseNothing) {
  Context context = context_with("devices=0 emulation=on split=1");
  Eigen::MatrixXd a = Eigen::MatrixXd::Random(300, 280);
  for (Eigen::Index row = 0; row < a.rows(); ++row) a.row(row) *= std::exp2(double(row % 7) * -9);
  Report report;
  const auto [q, r] = linalg::qr(context, a, {.report = &report});
  EXPECT_TRUE(device_did(report, 1));
  EXPECT_EQ(report.workers[1].method, "residue");
  EXPECT_LT(report.workers[1].redone, 0.15);
  EXPECT_TRUE((q * r).isApprox(a, 1e-14));
  EXPECT_TRUE((q.transpose() * q).isIdentity(1e-14));
}

// Without the report, the check of a first result would hide a wrong one.
TEST(Large, EveryDecompositionIsRightWhenEmulatedAtAnyScale) {
  for (const char* split : {"split=1", "split=0.5"}) {
    Context context = context_with(std::string("devices=0 emulation=on check=on ") + split);
    for (const double scale : {1.0, 1e-200, 1e200}) {
      const Eigen::MatrixXd unit = Eigen::MatrixXd::Random(90, 70);
      const Eigen::MatrixXd gram = unit.transpose() * unit;
      Report report;
      const auto expect_right = [&](const Eigen::MatrixXd& found, const Eigen::MatrixXd& expected) {
        EXPECT_TRUE(found.isApprox(expected, 1e-13)) << split << ' ' << scale << ' ' << report.operation;
        EXPECT_TRUE(device_did(report, 0.01)) << split << ' ' << scale << ' ' << report.operation;
      };
      const auto [q, r] = linalg::qr(context, scale * unit, {.report = &report});
      expect_right(q * (r / scale), unit);
      const auto [values, z] = linalg::eigh(context, scale * gram, Uplo::lower, {.report = &report});
      expect_right(z * (values / scale).asDiagonal() * z.transpose(), gram);
      const auto [u, singular, vh] = linalg::svd(context, scale * unit, {.report = &report});
      expect_right(u * (singular / scale).asDiagonal() * vh, unit);
      expect_right(linalg::lstsq(context, scale * unit, scale * unit * gram, {}, {.report = &report}), gram);
    }
  }
}

}  // namespace
}  // namespace hetero::test
