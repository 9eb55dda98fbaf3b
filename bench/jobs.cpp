// Users' own kernels: the adaptive split beside each fixed one, in interleaved rounds.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "../examples/mandelbrot.hpp"
#include "timing.hpp"

namespace {

constexpr int job_rounds = 5;
constexpr double seconds_per_turn = 0.1;
constexpr int adaptive_split = -1;  // the others are tenths

struct Workout {
  std::string name;
  std::vector<int> splits;
  std::function<void(const hetero::CallOptions&)> run;
  std::function<bool()> check_and_clear;
  std::map<int, std::vector<double>> seconds{};
};

Workout mandelbrot_workout(hetero::Context& context) {
  static constexpr int width = 1400;
  static constexpr int limit = 400;
  static constexpr int pixels = width * width / 2;
  static std::vector<int> steps(pixels);
  static std::vector<int> right(pixels);
  mandelbrot({0, pixels}, width, limit, right.data());
  return {"mandelbrot",
          {adaptive_split, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10},
          [&context](const hetero::CallOptions& call) {
            context.run({pixels, mandelbrot_source, "mandelbrot", 0, call}, mandelbrot, width, limit,
                        hetero::out(steps));
          },
          [] { return std::exchange(steps, std::vector<int>(pixels, -1)) == right; }};
}

Workout vector_add_workout(hetero::Context& context) {
  static constexpr int size = 1 << 25;
  static std::vector<float> a(size);
  static const std::vector<float> b(size, 0.5F);
  static std::vector<float> sum(size);
  for (int i = 0; i < size; ++i) a[i] = float(i % 4093);
  return {"vector_add",
          {adaptive_split, 0, 1, 5, 10},
          [&context](const hetero::CallOptions& call) {
            constexpr const char* source = R"(
              kernel void add(global const float* a, global const float* b, global float* sum) {
                sum[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
              })";
            const auto add = [](hetero::Part part, const float* x, const float* y, float* z) {
              for (std::int64_t i = 0; i < part.size; ++i) z[i] = x[i] + y[i];
            };
            context.run({size, source, "add", 0, call}, add, hetero::in(a), hetero::in(b), hetero::out(sum));
          },
          [] {
            bool right = true;
            for (int i = 0; i < size; ++i) right &= std::exchange(sum[i], -1) == a[i] + 0.5F;
            return right;
          }};
}

std::string split_name(int split) {
  return split == adaptive_split ? "adaptive" : fmt::format("split={}", split / 10.0);
}

void take_turn(benchmark::State& state, Workout& workout, int split, bool& all_right) {
  hetero::Report report;
  const hetero::CallOptions call{
      .report = &report,
      .split = split == adaptive_split ? hetero::Split::automatic() : hetero::Split::fixed(split / 10.0)};
  for (int i = 0; split == adaptive_split && workout.seconds[split].empty() && i < 4; ++i) workout.run(call);
  workout.check_and_clear();
  for ([[maybe_unused]] auto iteration : state) {
    state.SetIterationTime(
        workout.seconds[split].emplace_back(bench::Timer(seconds_per_turn)([&] { workout.run(call); })));
  }
  state.counters["share"] = 1 - report.workers[0].share;
  if (workout.check_and_clear()) return;
  state.SkipWithError("wrong result");
  all_right = false;
}

void print_summary(const Workout& workout) {
  std::map<int, double> seconds;
  for (const auto& [split, turns] : workout.seconds) seconds[split] = bench::median(turns);
  if (seconds.size() < workout.splits.size()) return;
  const double adaptive = seconds.extract(adaptive_split).mapped();
  const auto best = std::ranges::min_element(seconds, {}, [](const auto& entry) { return entry.second; });
  fmt::print("{}: adaptive {:.3g} ms, CPU alone {:.3g} ms, devices alone {:.3g} ms\n", workout.name,
             1e3 * adaptive, 1e3 * seconds[0], 1e3 * seconds[10]);
  fmt::print(
      "  adaptive reaches {:.2f} of the CPU alone, {:.2f} of the sides' sum, {:.2f} of the best fixed split "
      "({})\n",
      seconds[0] / adaptive, 1 / adaptive / (1 / seconds[0] + 1 / seconds[10]), best->second / adaptive,
      split_name(best->first));
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  hetero::Context context({.devices = "0"});
  bool all_right = true;
  std::array workouts{mandelbrot_workout(context), vector_add_workout(context)};
  for (Workout& workout : workouts) {
    for (int round = 0; round < job_rounds; ++round) {
      for (const int split : workout.splits) {
        benchmark::RegisterBenchmark(
            fmt::format("{}/{}", workout.name, split_name(split)).c_str(),
            [&, split](benchmark::State& state) { take_turn(state, workout, split, all_right); })
            ->Iterations(1)
            ->UseManualTime()
            ->Unit(benchmark::kMillisecond);
      }
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  for (const Workout& workout : workouts) print_summary(workout);
  return all_right ? 0 : 1;
} catch (const hetero::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
