#include "tournament.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "table.hpp"

namespace bench {
namespace {

// From here on, a call of a peer takes a good part of a second, and one timing is steady enough.
constexpr double single_round_gflop = 4000;

// All contenders on one product.
class Match {
 public:
  Match(const Product& product, const Contenders& contenders)
      : contenders_(contenders), operands_(product), turns_(contenders.size()) {
    for (const Contender& contender : contenders) results_.push_back({&contender});
  }

  [[nodiscard]] const Product& product() const { return operands_.product(); }
  [[nodiscard]] const std::vector<Result>& results() const { return results_; }

  void play(std::size_t index, double budget, benchmark::State& state) {
    Result& result = results_[index];
    if (result.failure) return state.SkipWithError(result.failure->c_str());
    Sample sample;
    try {
      if (!turns_[index]) turns_[index] = contenders_[index].warm_up(operands_);
      sample = turns_[index](budget);
    } catch (const std::exception& error) {
      result.failure = error.what();
      return state.SkipWithError(error.what());
    }
    if (sample.seconds == 0) return state.SkipWithError(sample.setting.c_str());
    result.samples.push_back(sample);
    while (state.KeepRunning()) state.SetIterationTime(sample.seconds);
    state.counters["GFLOP/s"] = product().gflop() / sample.seconds;
    if (sample.share) state.counters["share"] = *sample.share;
    state.SetLabel(sample.setting);
  }

 private:
  const Contenders& contenders_;
  Operands operands_;
  std::vector<Turn> turns_;
  std::vector<Result> results_;
};

// Holds one match at a time, since the matrices of one may fill the machine. It takes the place of Google
// Benchmark's console output; --benchmark_out still records every turn.
class Scoreboard : public benchmark::BenchmarkReporter {
 public:
  Scoreboard(const Contenders& contenders, const Rules& rules) : contenders_(contenders), rules_(rules) {}

  Match& match_for(const Product& product) {
    if (&product != current_) {
      Finalize();
      match_.emplace(product, contenders_);
      current_ = &product;
    }
    return *match_;
  }

  [[nodiscard]] bool all_passed() const { return all_passed_; }

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
  void Finalize() override {
    if (!match_) return;
    fmt::print("\n{}", format_table(match_->product(), match_->results(), rules_.ceilings));
    std::fflush(stdout);
    all_passed_ &= std::ranges::none_of(match_->results(),
                                        [](const Result& result) { return result.failure.has_value(); });
    match_.reset();
  }

 private:
  const Contenders& contenders_;
  const Rules& rules_;
  const Product* current_ = nullptr;
  std::optional<Match> match_;
  bool all_passed_ = true;
};

int rounds_for(const Contender& contender, const Product& product, const Rules& rules) {
  if (contender.takes_routines != (product.routine != Routine::gemm)) return 0;
  if (product.count > 1 && !contender.takes_batches) return 0;
  if (product.is_half() && !contender.takes_halves) return 0;
  if (!contender.suits(product) || contender.cpu_share * product.gflop() > rules.cpu_limit_gflop) return 0;
  return contender.role != Role::ours && product.gflop() > single_round_gflop ? 1 : rules.rounds;
}

}  // namespace

bool run_tournament(const std::vector<Product>& products, const Contenders& contenders, const Rules& rules) {
  Scoreboard scoreboard(contenders, rules);
  for (const Product& product : products) {
    for (int round = 0; round < rules.rounds; ++round) {
      for (std::size_t index = 0; index < contenders.size(); ++index) {
        if (round >= rounds_for(contenders[index], product, rules)) continue;
        const auto turn = [&, index](benchmark::State& state) {
          scoreboard.match_for(product).play(index, rules.turn_seconds, state);
        };
        const std::string name = fmt::format("{}/{}/round:{}", product.name(), contenders[index].name, round);
        benchmark::RegisterBenchmark(name.c_str(), turn)
            ->Iterations(1)
            ->UseManualTime()
            ->Unit(benchmark::kMillisecond);
      }
    }
  }
  benchmark::RunSpecifiedBenchmarks(&scoreboard);
  benchmark::ClearRegisteredBenchmarks();
  return scoreboard.all_passed();
}

}  // namespace bench
