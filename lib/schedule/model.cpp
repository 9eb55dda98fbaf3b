#include "schedule/model.hpp"

#include <climits>
#include <cmath>
#include <set>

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

template <class Classes>
auto classes_of_kind(const Classes& classes, const std::string& kind) {
  struct Entries {
    typename Classes::const_iterator first, last;
    [[nodiscard]] auto begin() const { return first; }
    [[nodiscard]] auto end() const { return last; }
  };
  return Entries{classes.lower_bound({kind, INT_MIN, INT_MIN}),
                 classes.upper_bound({kind, INT_MAX, INT_MAX})};
}

template <class Table>
void keep_jobs(Table& table, const std::set<std::string_view>& kept) {
  for (auto& [workers, classes] : table) {
    std::erase_if(classes, [&](const auto& entry) {
      return entry.first.kind.starts_with(job_prefix) && !kept.contains(entry.first.kind);
    });
  }
  std::erase_if(table, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace

ShapeClass ShapeClass::of(std::string kind, const Workload& workload) {
  const Box& whole = workload.whole;
  const double work = workload.work(whole);
  const double points =
      double(whole.rows.size() + whole.cols.size()) * double(whole.depth.size()) + whole.area();
  return {std::move(kind), int(std::lround(2 * std::log2(work))), int(std::lround(std::log2(work / points)))};
}

const std::pair<const ShapeClass, History<Rates>>* Model::nearest_to(const std::string& worker,
                                                                     const ShapeClass& shape) const {
  const auto classes = rates.find(worker);
  if (classes == rates.end()) return nullptr;
  const auto distance = [&](const ShapeClass& other) {
    return std::abs(other.size - shape.size) + 2 * std::abs(other.intensity - shape.intensity);
  };
  const std::pair<const ShapeClass, History<Rates>>* nearest = nullptr;
  // For square products, a factor of about four in their side.
  constexpr int distant = 16;
  for (const auto& entry : classes_of_kind(classes->second, shape.kind)) {
    if (entry.second.samples.empty() || distance(entry.first) > distant) continue;
    if (nearest == nullptr || distance(entry.first) < distance(nearest->first)) nearest = &entry;
  }
  return nearest;
}

bool Model::has_measured(const std::string& worker, const ShapeClass& shape) const {
  const auto* nearest = nearest_to(worker, shape);
  return nearest != nullptr && nearest->second.fresh > 0;
}

std::optional<Rates> Model::estimate(const std::string& worker, const ShapeClass& shape) const {
  const auto* nearest = nearest_to(worker, shape);
  if (nearest == nullptr) return std::nullopt;
  Rates found = typical_rates(nearest->second);
  const double growth = std::exp2((shape.size - nearest->first.size) / 3.0);
  // So short a launch leaves most of a GPU idle, and a larger one takes longer only by its depth.
  constexpr double underfilled_seconds = 100e-6;
  if (found.upload > 0 && found.compute * std::exp2(nearest->first.size / 2.0) < underfilled_seconds)
    found.compute /= std::max(1.0, growth);
  // A larger call's latency holds the filling and draining of a longer pipeline.
  found.latency *= std::min(1.0, growth);
  return found;
}

std::size_t Model::experience(const std::string& worker, const std::string& kind) const {
  std::size_t count = 0;
  if (const auto classes = rates.find(worker); classes != rates.end()) {
    for (const auto& [shape, history] : classes_of_kind(classes->second, kind))
      count += history.samples.size();
  }
  return count;
}

bool Model::learn(const std::string& worker, const ShapeClass& shape, const Rates& measured) {
  if (!(measured.compute > 0) || !std::isfinite(measured.compute)) return false;
  History<Rates>& history = rates[worker][shape];
  const Rates thought = typical_rates(history);
  const auto proved_faster = [&](auto field) {
    return measured.*field > 0 && measured.*field * far_faster < thought.*field;
  };
  const bool surprise = proved_faster(&Rates::compute);
  if (surprise) {
    history = {};
  } else if (std::ranges::any_of(rate_fields, proved_faster)) {
    history.samples.erase(history.samples.begin(), history.samples.end() - Index(history.fresh));
  }
  history.add(measured);
  return surprise;
}

void Model::note_use_of(const std::string& kind) {
  if (!kind.starts_with(job_prefix) || (!jobs.empty() && jobs.front() == kind)) return;
  jobs.remove(kind);
  jobs.push_front(kind);
  if (jobs.size() <= 2 * jobs_remembered) return;
  jobs.resize(jobs_remembered);
  const std::set<std::string_view> kept(jobs.begin(), jobs.end());
  keep_jobs(rates, kept);
  keep_jobs(times, kept);
}

}  // namespace hetero::detail
