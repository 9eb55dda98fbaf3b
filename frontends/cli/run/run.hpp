// What was measured: single runs, sweeps over the split, and all of one product.
#pragma once

#include <array>
#include <hetero/report.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "run/checker.hpp"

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
  std::vector<SweepPoint> fixed;  // from 0 to 1
  SweepPoint adaptive;
  // The CPU alone, with the cores that an OpenCL CPU device holds during the other runs.
  std::optional<SweepPoint> all_cores{};

  [[nodiscard]] const SweepPoint& best_fixed() const;
};

// The ways to run a product that are compared from size to size.
enum class Series { cpu_alone, devices_alone, best_fixed, adaptive };
inline constexpr std::array all_series{Series::cpu_alone, Series::devices_alone, Series::best_fixed,
                                       Series::adaptive};
const char* series_name(Series series);

struct Measurement {
  std::string subject;
  Type type = Type::f64;
  std::int64_t size = 0;  // as --size gives it; for files, m
  std::vector<Run> runs;  // at least one
  std::optional<Sweep> sweep{};
  std::optional<Verdict> verdict{};  // the worst of all runs; none if they were not checked
  bool is_batch = false;

  [[nodiscard]] bool has_failed() const { return verdict && !verdict->passed(); }

  // None if it did not run that way. Without a sweep, the runs are taken to be the CPU's alone.
  [[nodiscard]] std::optional<SweepPoint> point(Series series) const;
};

SweepPoint point_of(std::span<const Run> runs);

// The part of the work that all devices together did.
double device_share(const Report& report);

// A worker's speed while it was busy.
double worker_gflops(const Report& report, const WorkerReport& worker);

}  // namespace hetero::cli
