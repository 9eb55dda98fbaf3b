#include "schedule/decision.hpp"

#include <limits>

#include "schedule/forecast.hpp"

namespace hetero::detail {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();
// Trying what looks slower may cost this part of the time since it was last tried.
constexpr double curiosity = 0.01;
constexpr int calls_between_tries = 16;
// The model is least exact on short calls, where a wrong try also costs least.
constexpr double negligible_seconds = 2e-3;
// Short calls are decided this many at a time. Deciding takes tens of microseconds, and a worker that has
// been idle is slow for its first few calls, so a shorter try would not be fair.
constexpr int short_calls_in_a_row = 8;
// Both sides together must win by this much, since each can also hold up the other.
constexpr double margin = 1.01;

std::string joined_keys(std::span<const Candidate> candidates) {
  std::string joined;
  for (const Candidate& candidate : candidates)
    joined.append(joined.empty() ? "" : " + ").append(candidate.key);
  return joined;
}

Decision start_from(const Model& model, const ShapeClass& shape, std::span<const Candidate> candidates) {
  Decision decision;
  decision.shape = shape;
  for (const Candidate& candidate : candidates) {
    const auto rates = model.estimate(candidate.key, shape);
    decision.profiles.push_back(
        {rates.value_or(candidate.prior.rates), candidate.prior.least_work, rates.has_value()});
    decision.informed &= rates.has_value();
  }
  return decision;
}

// The three line-ups of one call, each timed if it has been tried and predicted if it has not.
class LineUps {
 public:
  LineUps(const Workload& workload, std::span<const Profile> profiles, const LineUpTimes& times)
      : workload_(workload), profiles_(profiles), times_(times) {
    for (const LineUp line_up : all_line_ups) {
      const auto& samples = times[line_up].samples;
      const double timed = samples.empty() ? never : typical(samples) * workload.work(workload.whole);
      // A first sample may hold the allocation of buffers.
      seconds_[line_up] = samples.size() >= 2 ? timed : std::min(timed, plan(line_up).total_seconds);
    }
  }

  const Plan& plan(LineUp line_up) {
    if (!plans_[line_up]) {
      std::vector<bool> workers(profiles_.size(), line_up != cpu_alone);
      workers[cpu_worker] = line_up != devices_alone;
      plans_[line_up] = balanced_plan(workload_, profiles_, workers);
    }
    return *plans_[line_up];
  }

  [[nodiscard]] double seconds(LineUp line_up) const { return seconds_[line_up]; }

  LineUp choose() {
    const LineUp side = seconds_[devices_alone] < seconds_[cpu_alone] ? devices_alone : cpu_alone;
    const LineUp best =
        seconds_[together] * margin < seconds_[side] && is_distinct(together) ? together : side;
    for (const LineUp other : all_line_ups) {
      if (other != best && deserves_a_try(other, seconds_[best]) && is_distinct(other)) return other;
    }
    return best;
  }

 private:
  bool is_distinct(LineUp line_up) {
    if (line_up != together) return true;
    const auto& seconds = plan(together).seconds;
    return seconds[cpu_worker] > 0 &&
           std::any_of(seconds.begin() + 1, seconds.end(), [](double s) { return s > 0; });
  }

  [[nodiscard]] bool deserves_a_try(LineUp line_up, double best_seconds) const {
    const History<double>& history = times_[line_up];
    const double regret = seconds_[line_up] - best_seconds;
    if (regret > 2 * best_seconds) return false;
    if (history.samples.size() < 3 && regret < negligible_seconds && best_seconds < 4 * negligible_seconds)
      return true;
    if (history.calls_since < calls_between_tries) return false;
    // Rates that were learned side by side understate what either side does alone.
    if (history.samples.empty() && regret < best_seconds) return true;
    return regret * (seconds_[line_up] < negligible_seconds ? short_calls_in_a_row : 1) <=
           curiosity * history.seconds_since;
  }

  const Workload& workload_;
  std::span<const Profile> profiles_;
  const LineUpTimes& times_;
  std::array<std::optional<Plan>, all_line_ups.size()> plans_;
  std::array<double, all_line_ups.size()> seconds_{};
};

// Whether a worker that the plan leaves out should get one small tile, in case it is faster than it seems.
bool deserves_a_tile(Model& model, const Decision& decision, const Candidate& candidate, const Rates& rates) {
  if (model.experience(candidate.key, decision.shape.kind) < 2) return true;
  const History<Rates>& history = model.rates[candidate.key][decision.shape];
  const double tile_seconds = candidate.prior.least_work * rates.compute + rates.latency;
  const double regret =
      std::max(tile_seconds - decision.predicted_seconds, 0.0) + 0.25 * decision.predicted_seconds;
  return history.calls_since >= calls_between_tries && regret <= curiosity * history.seconds_since;
}

}  // namespace

Decision decide(Model& model, const ShapeClass& shape, const Workload& workload,
                std::span<const Candidate> candidates) {
  Decision decision = start_from(model, shape, candidates);
  decision.adaptive = true;
  if (candidates.size() == 1 || !decision.informed) {
    decision.plan = balanced_plan(workload, decision.profiles, std::vector<bool>(candidates.size(), true));
    decision.predicted_seconds = decision.plan.total_seconds;
    return decision;
  }
  LineUps line_ups(workload, decision.profiles, model.times[joined_keys(candidates)][shape]);
  const LineUp chosen = line_ups.choose();
  decision.line_up = chosen;
  decision.plan = line_ups.plan(chosen);
  decision.predicted_seconds = line_ups.seconds(chosen);
  for (std::size_t worker = 0; worker < candidates.size(); ++worker) {
    Profile& profile = decision.profiles[worker];
    if (decision.plan.tiles[worker].empty() &&
        deserves_a_tile(model, decision, candidates[worker], profile.rates)) {
      profile.known = false;
      decision.line_up.reset();
    }
  }
  if (decision.line_up && decision.predicted_seconds < negligible_seconds)
    decision.repeats = short_calls_in_a_row - 1;
  return decision;
}

Decision RecentDecision::decide(Model& model, const ShapeClass& shape, const Workload& workload,
                                std::span<const Candidate> candidates) {
  std::string workers = joined_keys(candidates);
  if (decision_.repeats-- <= 0 || shape != decision_.shape || workload != workload_ || workers != workers_) {
    decision_.repeats = 0;
    decision_ = detail::decide(model, shape, workload, candidates);
    workload_ = workload;
    workers_ = std::move(workers);
  }
  return decision_;
}

Decision decide_fixed(const Model& model, const ShapeClass& shape, const Workload& workload,
                      std::span<const Candidate> candidates, std::span<const double> shares) {
  Decision decision = start_from(model, shape, candidates);
  decision.plan = fixed_plan(workload, decision.profiles, shares);
  decision.predicted_seconds = decision.plan.total_seconds;
  decision.informed = true;
  for (std::size_t worker = 0; worker < shares.size(); ++worker) {
    decision.informed &= decision.profiles[worker].known || shares[worker] == 0;
  }
  return decision;
}

void learn(Model& model, const Decision& decision, const Workload& workload,
           std::span<const Candidate> candidates, std::span<const std::optional<Rates>> measured,
           double seconds) {
  bool surprise = false;
  for (std::size_t worker = 0; worker < candidates.size(); ++worker) {
    if (measured[worker]) {
      surprise |= model.learn(candidates[worker].key, decision.shape, *measured[worker]);
    } else if (decision.adaptive) {
      model.rates[candidates[worker].key][decision.shape].pass_over(seconds);
    }
  }
  if (candidates.size() == 1) return;
  LineUpTimes& times = model.times[joined_keys(candidates)][decision.shape];
  if (surprise) times[devices_alone] = times[together] = {};
  if (!decision.line_up) return;
  for (History<double>& history : times) history.pass_over(seconds);
  times[*decision.line_up].add(seconds / workload.work(workload.whole));
}

}  // namespace hetero::detail
