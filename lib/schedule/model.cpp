#include "schedule/model.hpp"

#include <cmath>

namespace hetero::detail {
namespace {

Rates typical_rates(const History<Rates>& history) {
  Rates rates;
  for (const auto field : rate_fields) {
    std::vector<double> values(history.samples.size());
    std::ranges::transform(history.samples, values.begin(), field);
    rates.*field = typical(std::move(values));
  }
  return rates;
}

}  // namespace

double typical(std::vector<double> seconds) {
  std::erase(seconds, 0.0);
  std::ranges::sort(seconds);
  return seconds.empty() ? 0 : seconds[(seconds.size() - 1) / 2];
}

ShapeClass ShapeClass::of(std::string kind, const Workload& workload) {
  const Box& whole = workload.whole;
  const double work = workload.work(whole);
  const double points =
      double(whole.rows.size() + whole.cols.size()) * double(whole.depth.size()) + whole.area();
  return {std::move(kind), int(std::lround(2 * std::log2(work))), int(std::lround(std::log2(work / points)))};
}

std::optional<Rates> Model::estimate(const std::string& worker, const ShapeClass& shape) const {
  const auto classes = rates.find(worker);
  if (classes == rates.end()) return std::nullopt;
  const auto distance = [&](const ShapeClass& other) {
    return std::abs(other.size - shape.size) + 2 * std::abs(other.intensity - shape.intensity);
  };
  const std::pair<const ShapeClass, History<Rates>>* nearest = nullptr;
  for (const auto& entry : classes->second) {
    if (entry.second.samples.empty() || entry.first.kind != shape.kind) continue;
    if (nearest == nullptr || distance(entry.first) < distance(nearest->first)) nearest = &entry;
  }
  if (nearest == nullptr) return std::nullopt;
  Rates found = typical_rates(nearest->second);
  // A larger call's latency holds the filling and draining of a longer pipeline.
  found.latency *= std::min(1.0, std::exp2((shape.size - nearest->first.size) / 3.0));
  return found;
}

std::size_t Model::experience(const std::string& worker, const std::string& kind) const {
  std::size_t count = 0;
  if (const auto classes = rates.find(worker); classes != rates.end()) {
    for (const auto& [shape, history] : classes->second)
      count += shape.kind == kind ? history.samples.size() : 0;
  }
  return count;
}

bool Model::learn(const std::string& worker, const ShapeClass& shape, const Rates& measured) {
  if (!(measured.compute > 0) || !std::isfinite(measured.compute)) return false;
  History<Rates>& history = rates[worker][shape];
  constexpr double far_faster = 4;
  const bool surprise = measured.compute * far_faster < typical_rates(history).compute;
  if (surprise) history.samples.clear();
  history.add(measured);
  return surprise;
}

}  // namespace hetero::detail
