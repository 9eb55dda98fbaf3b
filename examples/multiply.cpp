// Multiplies two matrices, and shows who did the work.
#include <cstdio>
#include <hetero/hetero.hpp>
#include <vector>

int main() try {
  const int n = 1000;
  const std::vector<double> a(n * n, 2.0);
  const std::vector<double> b(n * n, 3.0);
  std::vector<double> c(n * n);

  hetero::Context context;  // make one and keep it: it learns how to split the work
  hetero::Report report;
  context.gemm(1.0, hetero::col_major(a.data(), n, n), hetero::col_major(b.data(), n, n), 0.0,
               hetero::col_major(c.data(), n, n), {.report = &report});

  std::printf("C(0, 0) = %g, at %.1f GFLOP/s\n", c[0], report.gflops);
  for (const hetero::WorkerReport& worker : report.workers) {
    std::printf("%3.0f%%  %s\n", 100 * worker.share, worker.name.c_str());
  }
} catch (const hetero::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
