// Finds the principal components of some noisy data, and fits a linear model to it, through hetero::linalg.
#include <cstdio>
#include <hetero/eigen.hpp>

int main() {
  constexpr Eigen::Index samples = 3000;
  constexpr Eigen::Index features = 300;
  const Eigen::MatrixXd data = Eigen::MatrixXd::Random(samples, 3) * Eigen::MatrixXd::Random(3, features) +
                               0.01 * Eigen::MatrixXd::Random(samples, features);
  const Eigen::VectorXd weights = Eigen::VectorXd::LinSpaced(features, -1, 1);

  hetero::Context context;
  const auto [u, values, vh] = hetero::linalg::svd(context, data.rowwise() - data.colwise().mean());
  const double explained = values.head(3).squaredNorm() / values.squaredNorm();
  std::printf("three components explain %.2f%% of the variance\n", 100 * explained);

  const Eigen::VectorXd fitted = hetero::linalg::lstsq(context, data, data * weights);
  const double error = (fitted - weights).norm();
  std::printf("the fitted weights are off by %.1e\n", error);
  return explained > 0.99 && error < 1e-9 ? 0 : 1;
}
