// Solves a dense system that lies in Eigen's matrices, and says who did the work.
#include <cstdio>
#include <cstdlib>
#include <hetero/eigen.hpp>

int main(int argc, char** argv) try {
  const long n = argc > 1 ? std::max(1L, std::atol(argv[1])) : 3000;
  const Eigen::MatrixXd a = Eigen::MatrixXd::Random(n, n);
  const Eigen::VectorXd b = Eigen::VectorXd::Random(n);

  hetero::Context context;
  context.prepare(hetero::Type::f64);  // or the CPU would begin alone, while the devices start

  Eigen::MatrixXd factors = a;
  Eigen::VectorXd x = b;
  hetero::Report report;
  if (hetero::solve(context, factors, x, {.report = &report}) != 0) {
    std::fputs("the matrix is singular\n", stderr);
    return 1;
  }

  std::printf("residual |Ax - b| / (|A| |x|) = %.1e\n", (a * x - b).norm() / (a.norm() * x.norm()));
  std::printf("%ld equations took %.3f s\n", n, report.seconds);
  for (const hetero::WorkerReport& worker : report.workers)
    std::printf("  %s did %.0f%%\n", worker.name.c_str(), 100 * worker.share);
} catch (const hetero::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
