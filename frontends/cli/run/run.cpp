#include "run/run.hpp"

#include <algorithm>

namespace hetero::cli {
namespace {

bool is_slower(const Report& left, const Report& right) { return left.gflops < right.gflops; }

}  // namespace

const Report& SweepPoint::median() const {
  std::vector<const Report*> order;
  order.reserve(reports.size());
  for (const Report& report : reports) order.push_back(&report);
  std::sort(order.begin(), order.end(),
            [](const Report* left, const Report* right) { return is_slower(*left, *right); });
  return *order.at((order.size() - 1) / 2);
}

double SweepPoint::lowest_gflops() const {
  return std::min_element(reports.begin(), reports.end(), is_slower)->gflops;
}

double SweepPoint::highest_gflops() const {
  return std::max_element(reports.begin(), reports.end(), is_slower)->gflops;
}

const SweepPoint& Sweep::best_fixed() const {
  return *std::max_element(fixed.begin(), fixed.end(), [](const SweepPoint& left, const SweepPoint& right) {
    return is_slower(left.median(), right.median());
  });
}

const char* series_name(Series series) {
  constexpr std::array names{"CPU alone", "devices alone", "best fixed", "adaptive"};
  return names.at(static_cast<std::size_t>(series));
}

std::optional<SweepPoint> Measurement::point(Series series) const {
  if (!sweep) return series == Series::cpu_alone ? std::optional(point_of(runs)) : std::nullopt;
  switch (series) {
    case Series::cpu_alone: return sweep->all_cores.value_or(sweep->fixed.front());
    case Series::best_fixed: return sweep->best_fixed();
    case Series::adaptive: return sweep->adaptive;
    case Series::devices_alone: break;
  }
  // The CPU takes over from a device that fails, or lacks the type.
  if (sweep->fixed.back().median().workers.front().share > 0) return std::nullopt;
  return sweep->fixed.back();
}

SweepPoint point_of(std::span<const Run> runs) {
  SweepPoint point;
  for (const Run& run : runs) point.reports.push_back(run.report);
  return point;
}

double device_share(const Report& report) {
  double share = 0;
  for (const WorkerReport& worker : report.workers)
    share += worker.kind == WorkerKind::opencl ? worker.share : 0;
  return share;
}

double worker_gflops(const Report& report, const WorkerReport& worker) {
  return worker.busy_seconds > 0 ? worker.share * report.gflops * report.seconds / worker.busy_seconds : 0;
}

}  // namespace hetero::cli
