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
