// A parent that has started only threads forks, and its child must still have the devices. This cannot be a
// case of faults_test, in which a driver is loaded from the start.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <hetero/hetero.hpp>
#include <vector>

namespace {

constexpr int n = 150;

bool is_right(const std::vector<double>& c) { return std::ranges::count(c, n) == std::ssize(c); }

}  // namespace

int main() try {
  const std::vector<double> ones(std::size_t{n} * n, 1);
  const auto a = hetero::col_major(ones.data(), n, n);
  std::vector<double> c(ones.size());
  hetero::Context inherited(hetero::parse_options("devices=all threads=2 cache=off timeout=3600"));
  inherited.gemm(1.0, a, a, 0.0, hetero::col_major(c.data(), n, n));
  inherited.gemm_async(1.0, a, a, 0.0, hetero::col_major(c.data(), n, n)).wait();
  if (fork() != 0) {
    int status = -1;
    wait(&status);
    return status == 0 && is_right(c) ? 0 : 1;
  }

  hetero::Context fresh(hetero::parse_options("devices=0 cache=off timeout=3600"));
  for (hetero::Context* context : {&inherited, &fresh}) {
    std::ranges::fill(c, 0);
    hetero::Report report;
    context->gemm(1.0, a, a, 0.0, hetero::col_major(c.data(), n, n),
                  {.report = &report, .split = hetero::Split::fixed(1)});
    if (!is_right(c) || report.workers.at(0).share > 0) {
      std::fputs("no device multiplied in the child\n", stderr);
      return 1;
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
