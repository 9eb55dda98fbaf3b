#include "tournament.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "table.hpp"

namespace bench {
namespace {

// A match while it is played. Nothing is allocated until its first turn.
class Arena {
 public:
  Arena(const Match& match, int rounds) : match_(match), rounds_(rounds), turns_(match.contenders.size()) {
    for (const Contender& contender : match.contenders) results_.push_back({&contender});
  }

  [[nodiscard]] bool was_used() const { return operands_.has_value(); }
  [[nodiscard]] const std::vector<Result>& results() const { return results_; }

  void play(std::size_t index, benchmark::State& state) {
    Result& result = results_[index];
    if (!operands_) operands_.emplace(match_.product);
    try {
      if (!turns_[index]) turns_[index] = result.contender->warm_up(*operands_);
      const Sample sample = turns_[index](Timer(state));
      while (result.contender->times_itself && state.KeepRunning()) state.SetIterationTime(sample.seconds);
      state.counters["GFLOP/s"] = match_.product.gflop() / sample.seconds;
      state.counters["share"] = sample.share.value_or(result.contender->cpu_share == 1 ? 0 : 1);
      state.SetLabel(sample.setting);
      // The turns before the repetitions only search for the number of calls.
      if (std::ssize(result.samples) == rounds_) result.samples.erase(result.samples.begin());
      result.samples.push_back(sample);
    } catch (const std::exception& error) {
      result.failure = error.what();
      state.SkipWithError(error.what());
    }
  }

 private:
  const Match& match_;
  int rounds_;
  std::optional<Operands> operands_;
  std::vector<Turn> turns_;
  std::vector<Result> results_;
};

void register_cases(const Match& match, Arena& arena) {
  for (std::size_t index = 0; index < match.contenders.size(); ++index) {
    const Contender& contender = match.contenders[index];
    const std::string name = fmt::format("{}/{}", match.product.name(), contender.name);
    auto* const registered = benchmark::RegisterBenchmark(
        name.c_str(), [&arena, index](benchmark::State& state) { arena.play(index, state); });
    // The calling thread's processor time, which is the default, leaves out the devices and the other
    // threads.
    registered->MeasureProcessCPUTime();
    contender.times_itself ? registered->Iterations(1)->UseManualTime() : registered->UseRealTime();
  }
}

}  // namespace

bool run_tournament(const std::vector<Match>& matches, const Rules& rules) {
  Output output(rules.output);
  bool all_passed = true;
  std::size_t cases = 0;
  for (const Match& match : matches) {
    for (const std::string& absence : match.absences)
      fmt::print(stderr, "hetero_bench: left out of {}: {}\n", match.product.name(), absence);
    if (match.contenders.empty()) continue;
    Arena arena(match, rules.rounds);
    register_cases(match, arena);
    cases += benchmark::RunSpecifiedBenchmarks(&output);
    benchmark::ClearRegisteredBenchmarks();
    all_passed &=
        std::ranges::none_of(arena.results(), [](const Result& each) { return each.failure.has_value(); });
    if (rules.output.shows_tables && arena.was_used())
      fmt::print("\n{}", format_table(match.product, arena.results(), rules.ceilings));
    std::fflush(stdout);
  }
  output.close();
  if (cases > 0) return all_passed;
  const std::string complaints = output.complaints();
  throw std::invalid_argument("nothing was run. " + complaints.substr(0, complaints.find('\n')));
}

}  // namespace bench
