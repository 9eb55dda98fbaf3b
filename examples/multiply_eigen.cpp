// Multiplies Eigen matrices where they lie: a transpose times a block, with no copy of either.
#include <cstdio>
#include <hetero/eigen.hpp>

int main() try {
  const Eigen::MatrixXd a = Eigen::MatrixXd::Constant(500, 300, 2.0);
  const Eigen::MatrixXd b = Eigen::MatrixXd::Constant(600, 400, 3.0);
  Eigen::MatrixXd c(300, 400);

  hetero::Context context;
  hetero::gemm(context, 1.0, a.transpose(), b.topRows(500), 0.0, c);

  std::printf("C ranges from %g to %g\n", c.minCoeff(), c.maxCoeff());
} catch (const hetero::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
