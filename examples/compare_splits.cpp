// Compares split ratios in a benchmark of your own. With no GPU, run it with HETERO_OPTIONS=devices=all.
#include <benchmark/benchmark.h>

#include <hetero/hetero.hpp>
#include <vector>

namespace {

// The devices get `percent` of the product. At -1, libhetero chooses.
void multiply(benchmark::State& state) try {
  static hetero::Context context;
  const auto n = state.range(0);
  const auto percent = double(state.range(1));
  std::vector<double> a(n * n, 2.0);
  std::vector<double> b(n * n, 3.0);
  std::vector<double> c(n * n);
  hetero::Report report;
  const hetero::CallOptions options{
      .report = &report,
      .split = percent < 0 ? hetero::Split::automatic() : hetero::Split::fixed(percent / 100)};
  const auto call = [&] {
    context.gemm(1.0, hetero::col_major(a.data(), n, n), hetero::col_major(b.data(), n, n), 0.0,
                 hetero::col_major(c.data(), n, n), options);
  };
  context.prepare(hetero::Type::f64);  // waits until the devices have started
  call();
  while (state.KeepRunning()) call();
  state.counters["flops"] = {2.0 * double(n * n * n), benchmark::Counter::kIsIterationInvariantRate};
  state.counters["share"] = 1 - report.workers[0].share;
} catch (const hetero::Error& error) {
  state.SkipWithError(error.what());  // such as a split that needs a device, when there is none
}

}  // namespace

// Without UseRealTime, rates count only the time that this thread computes, and come out far too high.
BENCHMARK(multiply)
    ->ArgNames({"n", "percent"})
    ->ArgsProduct({{512, 2048}, {0, 25, 50, 75, 100, -1}})
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

BENCHMARK_MAIN();
