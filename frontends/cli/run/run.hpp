// What was measured: single runs, and a sweep's summary of them.
#pragma once

#include <hetero/report.hpp>
#include <optional>
#include <vector>

namespace hetero::cli {

struct Run {
  Report report;
  Trace trace{};             // empty unless it was asked for
  double start_seconds = 0;  // since the first run began
};

// The runs of a sweep at one split.
struct SweepPoint {
  std::optional<double> split;  // the devices' share asked for; none for the adaptive split
  std::vector<Report> reports{};

  // The run of median speed; of two, the slower.
  [[nodiscard]] const Report& median() const;
  [[nodiscard]] double lowest_gflops() const;
  [[nodiscard]] double highest_gflops() const;
};

struct Sweep {
  std::vector<SweepPoint> fixed;
  SweepPoint adaptive;

  [[nodiscard]] const SweepPoint& best_fixed() const;
};

// The part of the work that all devices together did.
double device_share(const Report& report);

// A worker's speed while it was busy.
double worker_gflops(const Report& report, const WorkerReport& worker);

}  // namespace hetero::cli
