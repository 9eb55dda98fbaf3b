// hetero_bench_first_calls: what the adaptive split pays for exploring. It times calls 3 to 30 of shapes that
// its context has never seen, beside the same calls under each fixed split.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <hetero/hetero.hpp>
#include <map>

#include "operands.hpp"
#include "timing.hpp"

namespace bench {
namespace {

constexpr int rounds = 5;

double time_first_calls(hetero::Context& context, const Operands& operands, const hetero::Split& split) {
  const Product& product = operands.product();
  operands.spoil(operands.c());
  auto start = std::chrono::steady_clock::now();
  for (int call = 1; call <= 30; ++call) {
    if (call == 3) start = std::chrono::steady_clock::now();
    with_element(product.type, [&]<class T>(T) {
      context.gemm(T{1}, product.view_a<T>(operands.a()), product.view_b<T>(operands.b()), T{0},
                   product.view_c<T>(operands.c()), {.split = split});
    });
  }
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  operands.check(operands.c());
  return seconds;
}

void compare(const char* type, const std::filesystem::path& cache) {
  std::vector<Operands> shapes;
  for (const char* side : {"1000", "500", "1500", "700", "1200"})
    shapes.emplace_back(parse_product(type, side));
  std::vector<std::vector<double>> adaptive(shapes.size());
  std::vector<std::map<double, std::vector<double>>> fixed(shapes.size());
  for (int round = 0; round < rounds; ++round) {
    std::filesystem::remove(cache / "throughput.json");  // the kernels stay
    hetero::Context learner({.cache = cache.string()});
    hetero::Context other({.cache = cache.string()});
    for (hetero::Context* context : {&learner, &other}) context->prepare(shapes[0].product().type);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      adaptive[i].push_back(time_first_calls(learner, shapes[i], hetero::Split::automatic()));
      for (const double share : {0.0, 0.5, 0.7, 0.8, 0.9, 1.0})
        fixed[i][share].push_back(time_first_calls(other, shapes[i], hetero::Split::fixed(share)));
    }
  }
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const auto best =
        std::ranges::min_element(fixed[i], {}, [](const auto& entry) { return median(entry.second); });
    fmt::print("{:<20} adaptive {:7.2f} ms; split={:<3g} {:7.2f} ms; {:.2f} times as long\n",
               shapes[i].product().name(), median(adaptive[i]) * 1e3, best->first, median(best->second) * 1e3,
               median(adaptive[i]) / median(best->second));
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc != 2 || std::filesystem::exists(argv[1])) {
    std::fputs("usage: hetero_bench_first_calls FOLDER, a new one to use as the cache\n", stderr);
    return 2;
  }
  for (const char* type : {"f32", "f64"}) bench::compare(type, argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "hetero_bench_first_calls: %s\n", error.what());
  return 1;
}
