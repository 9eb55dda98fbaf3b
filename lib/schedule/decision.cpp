#include "schedule/decision.hpp"

#include "schedule/routing.hpp"

namespace hetero::detail {
namespace {

// Deciding takes tens of microseconds, so a settled decision serves this many calls that are short.
constexpr int short_calls_in_a_row = 8;
// Both sides together must win by this much, since each can also hold up the other. A short call has less
// time in which to put that right.
constexpr double together_handicap = 1.01;
constexpr double short_together_handicap = 1.05;
// What the forecast leaves out: the pool answers the devices later while it multiplies.
constexpr double together_overhead_seconds = 200e-6;
// A worker that is left out on the word of stored rates is measured after this many calls.
constexpr int calls_on_trust = 8;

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
    decision.profiles.push_back({rates.value_or(candidate.prior.rates), candidate.prior.least_work,
                                 candidate.prior.grid, rates.has_value()});
    decision.informed &= rates.has_value();
  }
  return decision;
}

bool is_staged(std::span<const Profile> profiles) {
  return std::ranges::any_of(profiles, [](const Profile& profile) { return profile.rates.host > 0; });
}

// As in a thin product. What such sides cost each other is hard to foresee, so their sharing is always timed.
bool are_matched(std::span<const Profile> profiles, double cpu_seconds, double device_seconds) {
  constexpr double factor = 3;
  const auto [faster, slower] = std::minmax(cpu_seconds, device_seconds);
  return is_staged(profiles) && slower <= factor * faster && faster > 5 * together_overhead_seconds;
}

// With no tile of their own, all threads stage at once and wait for memory. That sets the device's pace. But
// it overstates what staging takes from the CPU's arithmetic, beside which a few threads stage at full speed.
std::vector<Profile> side_by_side(std::vector<Profile> profiles) {
  constexpr double part_of_the_pool = 0.5;  // 16 threads copy about half as fast as 16 times one
  for (Profile& profile : profiles) {
    Rates& rates = profile.rates;
    rates.upload = std::max(rates.upload, rates.host);
    rates.download = std::max(rates.download, rates.host);
    rates.host *= part_of_the_pool;
  }
  return profiles;
}

// It takes forever if both sides are to work, and one of them would only slow the other.
Plan plan_of(Route route, const Workload& workload, std::span<const Profile> profiles, bool matched) {
  std::vector<bool> taking_part(profiles.size(), route != cpu_alone);
  taking_part[cpu_worker] = route != devices_alone;
  Plan plan = balanced_plan(workload, profiles, taking_part, matched ? 2 : 1);
  const auto& seconds = plan.seconds;
  if (route == together &&
      (seconds[cpu_worker] == 0 || *std::max_element(seconds.begin() + 1, seconds.end()) == 0))
    plan.total_seconds = never;
  return plan;
}

double doubt_about(Route route, const Plan& plan, std::span<const Profile> profiles, bool matched) {
  constexpr double slight = 0.01;
  constexpr double grave = 0.5;
  if (route == together) return matched ? grave : 0;
  if (plan.total_seconds < short_call_seconds) return 0.1;
  // Staging takes the memory's bandwidth from the CPU's own tiles.
  return route == cpu_alone && is_staged(profiles) ? grave : slight;
}

// Whether a worker that the plan leaves out should get one small tile, in case it is faster than it seems.
bool deserves_a_tile(Model& model, const Decision& decision, const Workload& workload,
                     const Candidate& candidate, const Rates& rates) {
  if (model.experience(candidate.key, decision.shape.kind) < 2) return true;
  const History<Rates>& history = model.rates[candidate.key][decision.shape];
  if (history.calls_since == calls_on_trust && !model.has_measured(candidate.key, decision.shape))
    return true;
  const double tile_seconds = candidate.prior.trial_work(workload) * rates.compute + rates.latency;
  const double upset =
      std::max(decision.predicted_seconds / 4, std::min(decision.predicted_seconds, short_call_seconds / 4));
  const double regret = std::max(tile_seconds - decision.predicted_seconds, 0.0) + upset;
  return history.calls_since >= calls_between_tries && regret <= exploration_budget * history.seconds_since;
}

// A worker's first calls of a class allocate buffers, which would pass for latency.
bool learn_rates(Model& model, const Candidate& candidate, const ShapeClass& shape, Rates measured) {
  if (model.rates[candidate.key][shape].fresh < 2)
    measured.latency = std::min(measured.latency, candidate.prior.rates.latency);
  return model.learn(candidate.key, shape, measured);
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
  const RouteTimes& times = model.times[joined_keys(candidates)][shape];
  std::array<Plan, all_routes.size()> plans;
  for (const Route route : {cpu_alone, devices_alone})
    plans[route] = plan_of(route, workload, decision.profiles, false);
  const bool matched =
      are_matched(decision.profiles, plans[cpu_alone].total_seconds, plans[devices_alone].total_seconds);
  auto sharing = matched ? side_by_side(decision.profiles) : decision.profiles;
  plans[together] = plan_of(together, workload, sharing, matched);
  std::vector<Contender> contenders;
  contenders.reserve(all_routes.size());
  for (const Route route : all_routes) {
    contenders.push_back({times[route], plans[route].total_seconds, 1,
                          doubt_about(route, plans[route], decision.profiles, matched)});
  }
  contenders[together].predicted_seconds += together_overhead_seconds;
  contenders[together].handicap =
      plans[together].total_seconds < short_call_seconds ? short_together_handicap : together_handicap;
  const RouteChoice choice = choose_route(contenders, workload.work(workload.whole), !model.calls_overlap);
  decision.route = Route(choice.route);
  decision.plan = std::move(plans[choice.route]);
  if (choice.route == together) decision.profiles = std::move(sharing);
  decision.predicted_seconds = choice.seconds;
  for (std::size_t worker = 0; worker < candidates.size(); ++worker) {
    Profile& profile = decision.profiles[worker];
    if (decision.plan.tiles[worker].empty() &&
        deserves_a_tile(model, decision, workload, candidates[worker], profile.rates)) {
      profile.known = false;
      decision.route.reset();
    }
  }
  if (decision.route && !choice.is_try && times[choice.route].fresh >= 2 &&
      choice.seconds < short_call_seconds / 4)
    decision.repeats = short_calls_in_a_row - 1;
  return decision;
}

Decision RecentDecision::decide(Model& model, const ShapeClass& shape, const Workload& workload,
                                std::span<const Candidate> candidates) {
  if (decision_.repeats-- <= 0 || shape != decision_.shape || workload != workload_ ||
      !std::ranges::equal(candidates, candidates_)) {
    decision_.repeats = 0;
    candidates_.assign(candidates.begin(), candidates.end());
    workload_ = workload;
    decision_ = detail::decide(model, shape, workload, candidates);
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
  model.note_use_of(decision.shape.kind);
  model.calls_overlap = false;
  RouteTimes unused;
  RouteTimes& times = candidates.size() == 1 ? unused : model.times[joined_keys(candidates)][decision.shape];
  const bool has_staged =
      std::ranges::any_of(measured, [](const auto& rates) { return rates && rates->host > 0; });
  for (std::size_t worker = 0; worker < candidates.size(); ++worker) {
    if (!measured[worker]) {
      if (decision.adaptive) model.rates[candidates[worker].key][decision.shape].pass_over(seconds);
      continue;
    }
    Rates rates = *measured[worker];
    // The time that the CPU gave to staging would pass for its latency, and be counted twice.
    if (worker == cpu_worker && has_staged) rates.latency = 0;
    if (learn_rates(model, candidates[worker], decision.shape, rates))
      times[worker == cpu_worker ? cpu_alone : devices_alone] = times[together] = {};
  }
  if (decision.route) record_route(times, *decision.route, seconds, workload.work(workload.whole));
}

void learn_roughly(Model& model, const Decision& decision, std::span<const Candidate> candidates,
                   std::span<const std::optional<Rates>> measured) {
  model.note_use_of(decision.shape.kind);
  model.calls_overlap = true;
  for (std::size_t worker = 0; worker < candidates.size(); ++worker) {
    if (!measured[worker]) continue;
    if (model.rates[candidates[worker].key][decision.shape].fresh >= 2) continue;
    Rates rates = *measured[worker];
    rates.latency = candidates[worker].prior.rates.latency;
    model.learn(candidates[worker].key, decision.shape, rates);
  }
}

}  // namespace hetero::detail
