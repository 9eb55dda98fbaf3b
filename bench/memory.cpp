// hetero_bench_memory: the host memory and the times of a process's first four calls, in f64.
#include "platform/memory.hpp"

#include <fmt/core.h>

#include <chrono>
#include <hetero/hetero.hpp>

#include "routine_operands.hpp"

namespace bench {
namespace {

double peak_mebibytes() { return hetero::detail::peak_memory() / (1 << 20); }

template <class Function>
double milliseconds_for(Function function) {
  const auto start = std::chrono::steady_clock::now();
  function();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void measure(const Product& product, bool prepare) {
  const Operands operands(product);
  const auto routine =
      product.routine == Routine::gemm ? nullptr : std::make_unique<RoutineOperands>(operands);
  const double before = peak_mebibytes();
  hetero::Context context;
  fmt::print("{}:", product.name());
  if (prepare) fmt::print(" prepare {:.0f} ms;", milliseconds_for([&] { context.prepare(product.type); }));
  for (int call = 0; call < 4; ++call) {
    hetero::Report report;
    if (routine) routine->restore();
    fmt::print(" {:.4g} ms;", milliseconds_for([&] {
                 if (routine) return run_routine(context, *routine, {.report = &report});
                 context.gemm(1.0, product.view_a<double>(operands.a()), product.view_b<double>(operands.b()),
                              0.0, product.view_c<double>(operands.c()));
               }));
  }
  routine ? routine->check() : void(operands.check(operands.c()));
  fmt::print(" the peak rose by {:.0f} MiB\n", peak_mebibytes() - before);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const bool prepare = argc > 2 && std::string_view(argv[argc - 1]) == "prepare";
  const int others = argc - (prepare ? 1 : 0);
  if (others < 2 || others > 3) {
    std::fputs("usage: hetero_bench_memory SHAPE [ROUTINE] [prepare]\n", stderr);
    return 2;
  }
  const bench::Product product = bench::parse_product("f64", argv[1]);
  if (product.count > 1) throw std::invalid_argument("name one product, not a batch");
  bench::measure(bench::with_routine(product, others == 3 ? argv[2] : "gemm"), prepare);
} catch (const std::exception& error) {
  std::fprintf(stderr, "hetero_bench_memory: %s\n", error.what());
  return 1;
}
