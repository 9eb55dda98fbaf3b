#include "schedule/agenda.hpp"

#include <cmath>

namespace hetero::detail {
namespace {

constexpr double noise_limit = 1.25;

Rates slowed(Rates rates, double factor) {
  for (const auto field : {&Rates::compute, &Rates::upload, &Rates::download}) rates.*field *= factor;
  return rates;
}

}  // namespace

Agenda::Agenda(const Workload& workload, const Profile& profile)
    : profile_(profile), holdings_(workload, profile) {}

void Agenda::start(const Box& tile, double now) { running_.push_back({holdings_.take(tile), now}); }

void Agenda::finish(const Cost& cost, double now, double memory_seconds) {
  const Started tile = running_.front();
  running_.pop_front();
  const Rates seen = rates_from(cost, tile.load.work);
  Rates& rates = profile_.rates;
  const double weight = std::min(tile.load.bottleneck_seconds(seen) / memory_seconds, 0.5);
  for (const auto field : rate_fields) {
    if (seen.*field <= 0) continue;
    // Noise is averaged out, and anything larger is believed at once.
    const double change = seen.*field / rates.*field;
    const bool is_noise = !unmeasured() && change < noise_limit && change > 1 / noise_limit;
    rates.*field = is_noise ? std::lerp(rates.*field, seen.*field, weight) : seen.*field;
  }

  clocks_.add(tile.load, rates, tile.at);
  clocks_.download = now - rates.latency;
  clocks_.compute = clocks_.download - cost.download_seconds;
  clocks_.upload = std::min(clocks_.upload, clocks_.compute - cost.compute_seconds);
  clocks_.host = std::min(clocks_.host, clocks_.download);

  finished_.push_back(tile);
  cost_ += cost;
  finished_work_ += tile.load.work;
  last_finish_ = now;
}

Outlook Agenda::outlook(double now, double slowdown) const {
  Outlook outlook{slowed(profile_.rates, slowdown), holdings_, clocks_, {}, now};
  Rates& rates = outlook.rates;
  Load total;
  for (const Started& tile : running_) {
    outlook.committed.add(tile.load, rates, tile.at);
    const double late = now - outlook.committed.finish(rates);
    if (&tile == &running_.front() && late > 0) {
      // An overdue tile is the first sign of a worker that has slowed down, or stopped.
      const double factor = 1 + late / (tile.load.bottleneck_seconds(rates) + rates.latency);
      if (factor > noise_limit) rates = slowed(rates, factor);
      outlook.committed.compute += late;
      outlook.committed.download += late;
    }
    total += tile.load;
  }
  outlook.planned = outlook.committed;
  for (const Box& tile : waiting) {
    const Load load = outlook.holdings.take(tile);
    const double compute_free = outlook.planned.compute;
    outlook.planned.add(load, rates, now);
    outlook.link_slack = std::min(outlook.link_slack, compute_free - outlook.planned.upload);
    total += load;
  }
  if (total.work > 0) {
    outlook.finish = std::max(now, outlook.planned.finish(rates));
    outlook.host_load = total.host_seconds(rates) / (total.bottleneck_seconds(rates) + rates.latency);
  } else {
    total = finished_.empty() ? Load{1} : finished_.back().load;
  }
  outlook.speed = total.work / total.bottleneck_seconds(rates);
  return outlook;
}

std::optional<Rates> Agenda::measured() const {
  if (finished_.empty()) return std::nullopt;
  Rates rates = rates_from(cost_, finished_work_);
  // The latency is whatever the other rates leave unexplained.
  Clocks clocks;
  for (const Started& tile : finished_) clocks.add(tile.load, rates, tile.at);
  rates.latency = std::max(0.0, last_finish_ - clocks.finish(rates));
  return rates;
}

}  // namespace hetero::detail
