// Usage: eigen_user [KERNEL]
// A host whose own Eigen is built for plain SSE2. It returns from main with its context still alive.
#include <Eigen/Core>
#include <cstdio>
#include <hetero/eigen.hpp>

int main(int argc, char** argv) {
  static hetero::Context context(hetero::parse_options("devices=none cache=off threads=2"));
  const Eigen::MatrixXd a = Eigen::MatrixXd::Random(150, 130);
  const Eigen::MatrixXd b = Eigen::MatrixXd::Random(130, 140);
  Eigen::MatrixXd c(150, 140);
  hetero::Report report;
  hetero::gemm(context, 1.0, a, b, 0.0, c, {.report = &report});
  const double error = (c - a * b).norm();
  const std::string& kernel = report.workers[0].kernel;
  std::printf("the %s kernel differs from Eigen by %g\n", kernel.c_str(), error);
  return error < 1e-10 && (argc < 2 || kernel == argv[1]) ? 0 : 1;
}
