// What a small call costs beyond the bare CPU kernel, which only the library's own objects can reach.
#include <benchmark/benchmark.h>
#include <hetero/hetero.h>

#include <hetero/hetero.hpp>

#include "cpu/cpu_kernel.hpp"
#include "cpu/instruction_set.hpp"

namespace {

constexpr int side = 32;

template <class Multiply>
void time_small(benchmark::State& state, Multiply multiply) {
  const std::vector<double> a(side * side, 2);
  const std::vector<double> b(side * side, 3);
  std::vector<double> c(side * side);
  for ([[maybe_unused]] auto iteration : state) multiply(a.data(), b.data(), c.data());
  if (c != std::vector<double>(side * side, 6 * side)) state.SkipWithError("wrong result");
}

void bare_kernel(benchmark::State& state) {
  const auto& kernel = hetero::detail::usable_cpu_kernels().front()->f64;
  constexpr int widest_sliver = 96;
  alignas(64) std::array<std::array<double, widest_sliver * side>, 2> packed{};
  time_small(state, [&](const double* a, const double* b, double* c) {
    kernel.pack_a({a, 1, side, false, false, 1, 0}, side, side, packed[0].data());
    kernel.pack_b({b, side, 1, false, false, 1, 0}, side, side, packed[1].data());
    kernel.multiply(side, side, side, 1, packed[0].data(), packed[1].data(), 0, c, side);
  });
}

void through_cpp(benchmark::State& state) {
  hetero::Context context;
  time_small(state, [&](const double* a, const double* b, double* c) {
    context.gemm(1.0, hetero::col_major(a, side, side), hetero::col_major(b, side, side), 0.0,
                 hetero::col_major(c, side, side));
  });
}

void through_c(benchmark::State& state) {
  hetero_context* context = nullptr;
  hetero_context_create(nullptr, &context);
  time_small(state, [&](const double* a, const double* b, double* c) {
    hetero_dgemm(context, HETERO_COL_MAJOR, HETERO_NO_TRANS, HETERO_NO_TRANS, side, side, side, 1, a, side, b,
                 side, 0, c, side);
  });
  hetero_context_destroy(context);
}

BENCHMARK(bare_kernel);
BENCHMARK(through_cpp);
BENCHMARK(through_c);

}  // namespace

BENCHMARK_MAIN();
