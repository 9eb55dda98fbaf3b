#include "schedule/plan.hpp"

#include <cmath>
#include <numeric>

#include "schedule/cuts.hpp"
#include "schedule/forecast.hpp"

namespace hetero::detail {
namespace {

Plan plan_for(const Workload& workload, std::span<const Profile> profiles, std::span<const double> shares,
              const Extent& grain) {
  const auto regions = regions_for(workload, shares, grain);
  Plan plan{std::vector<std::vector<Box>>(regions.size()), std::vector<double>(regions.size())};
  double host_seconds = 0;
  for (int worker = 0; worker < std::ssize(regions); ++worker) {
    if (regions[worker].empty()) continue;
    plan.tiles[worker] = workload.trimmed(tiles_in(profiles[worker].grid, regions[worker]));
    Holdings holdings(workload, profiles[worker]);
    Clocks clocks;
    for (const Box& tile : plan.tiles[worker]) clocks.add(holdings.take(tile), profiles[worker].rates, 0);
    plan.seconds[worker] = clocks.finish(profiles[worker].rates);
    host_seconds += clocks.host;
  }
  // Staging and merging go first, so the CPU's own tiles end that much later.
  if (!plan.tiles[cpu_worker].empty()) plan.seconds[cpu_worker] += host_seconds;
  plan.total_seconds = std::max(host_seconds, std::ranges::max(plan.seconds));
  return plan;
}

// Moves shares from the late to the early, and returns the best plan met on the way.
Plan balance(const Workload& workload, std::span<const Profile> profiles, std::vector<double> shares) {
  const Index most_rounds = 4 * std::ssize(shares);
  constexpr double close_enough = 0.01;
  Plan best;
  for (int round = 0; round < most_rounds; ++round) {
    const Plan plan = plan_for(workload, profiles, shares, workload.grain);
    const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
    const double mean = std::inner_product(shares.begin(), shares.end(), plan.seconds.begin(), 0.0) / sum;
    if (round == 0 || plan.total_seconds < best.total_seconds) best = plan;
    if (plan.total_seconds <= mean * (1 + close_enough)) break;
    for (std::size_t worker = 0; worker < shares.size(); ++worker) {
      if (plan.seconds[worker] == 0) continue;
      // Ever smaller moves, since a change of share can redraw the regions and throw the others off.
      const double damping = 1 - 0.8 * round / double(most_rounds);
      shares[worker] *= std::pow(std::clamp(mean / plan.seconds[worker], 0.1, 4.0), damping);
    }
  }
  return best;
}

}  // namespace

Plan fixed_plan(const Workload& workload, std::span<const Profile> profiles, std::span<const double> shares) {
  return plan_for(workload, profiles, shares, {1, 1, 1});
}

Plan balanced_plan(const Workload& workload, std::span<const Profile> profiles,
                   const std::vector<bool>& taking_part, int fewest_workers) {
  // Each starts from its speed on the whole problem.
  std::vector<double> shares(profiles.size());
  for (int worker = 0; worker < std::ssize(shares); ++worker) {
    if (!taking_part[worker]) continue;
    const Box& whole = workload.whole;
    const Grid& grid = profiles[worker].grid;
    const double bytes = double(whole.depth.size()) * (double(whole.rows.size()) * grid.row_bytes +
                                                       double(whole.cols.size()) * grid.col_bytes);
    const Load load{workload.work(whole), bytes, whole.area() * grid.result_bytes};
    shares[worker] = 1 / (load.bottleneck_seconds(profiles[worker].rates) + profiles[worker].rates.latency);
  }
  Plan best = balance(workload, profiles, shares);
  while (std::ranges::count_if(best.seconds, [](double seconds) { return seconds > 0; }) > fewest_workers) {
    shares[std::ranges::max_element(best.seconds) - best.seconds.begin()] = 0;
    Plan without_last = balance(workload, profiles, shares);
    if (without_last.total_seconds >= best.total_seconds) break;
    best = std::move(without_last);
  }
  return best;
}

}  // namespace hetero::detail
