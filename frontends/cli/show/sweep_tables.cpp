#include "show/sweep_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/words.hpp"

namespace hetero::cli {
namespace {

struct SweepRow {
  std::string name;
  const SweepPoint* point;
};

std::vector<SweepRow> rows_of(const Sweep& sweep) {
  std::vector<SweepRow> rows;
  if (sweep.all_cores) rows.push_back({"all cores", &*sweep.all_cores});
  for (const SweepPoint& point : sweep.fixed) rows.push_back({fmt::format("{:.1f}", *point.split), &point});
  rows.push_back({"adaptive", &sweep.adaptive});
  return rows;
}

int threads_of(const SweepPoint& point) { return point.median().workers.front().units; }

}  // namespace

std::string cpu_threads(const SweepPoint& point) { return count_of(threads_of(point), "CPU thread"); }

std::string sweep_table(const Sweep& sweep) {
  constexpr int bar_width = 30;
  const std::vector<SweepRow> rows = rows_of(sweep);
  double fastest = 0;
  for (const SweepRow& row : rows) fastest = std::max(fastest, row.point->median().gflops);
  std::string table =
      fmt::format("{:>9} {:>8} {:>10} {:>8} {:>17}\n", "split", "devices", "time", "GFLOP/s", "range");
  for (const auto& [name, point] : rows) {
    const Report& median = point->median();
    table +=
        fmt::format("{:>9} {:>7.1f}% {:>10} {:>8} {:>17}  {}\n", name, 100 * device_share(median),
                    format_seconds(median.seconds), format_rate(median.gflops),
                    format_rate(point->lowest_gflops()) + " to " + format_rate(point->highest_gflops()),
                    std::string(fastest > 0 ? std::lround(bar_width * median.gflops / fastest) : 0, '#'));
  }
  return table;
}

std::string sweep_conclusion(const Sweep& sweep) {
  const SweepPoint& best = sweep.best_fixed();
  const auto speed_against = [&](const SweepPoint& other) {
    return other.median().seconds / sweep.adaptive.median().seconds;
  };
  std::string conclusion = fmt::format(
      "The adaptive split ran at {:.2f} times the speed of the best fixed split, {:.1f} (medians of {} and "
      "{}).",
      speed_against(best), *best.split, sweep.adaptive.reports.size(),
      count_of(std::ssize(best.reports), "run"));
  if (!sweep.all_cores) return conclusion;
  return conclusion +
         fmt::format(
             "\nThat is {:.2f} times the speed of the CPU alone on all cores, with {}; the split 0.0 has {}.",
             speed_against(*sweep.all_cores), count_of(threads_of(*sweep.all_cores), "thread"),
             count_of(threads_of(sweep.fixed.front()), "thread"));
}

std::string sweep_csv(const Sweep& sweep) {
  std::string table = "split,cpu_threads,device_share,seconds,gflops,lowest_gflops,highest_gflops\n";
  for (const auto& [name, point] : rows_of(sweep)) {
    const Report& median = point->median();
    table += fmt::format("{},{},{:.4f},{:g},{:g},{:g},{:g}\n", name, threads_of(*point), device_share(median),
                         median.seconds, median.gflops, point->lowest_gflops(), point->highest_gflops());
  }
  return table;
}

std::string size_table(const std::vector<Measurement>& measurements) {
  constexpr int column_width = 17;
  std::string table = fmt::format("GFLOP/s, and the devices' share:\n{:>7}", "size");
  for (const Series series : all_series) table += fmt::format("{:>{}}", series_name(series), column_width);
  for (const Measurement& measurement : measurements) {
    table += fmt::format("\n{:>7}", measurement.size);
    for (const Series series : all_series) {
      const std::optional<SweepPoint> point = measurement.point(series);
      std::string cell = point ? format_rate(point->median().gflops) : "-";
      if (point && (series == Series::best_fixed || series == Series::adaptive))
        cell += fmt::format(" {:>4.0f}%", 100 * device_share(point->median()));
      table += fmt::format("{:>{}}", cell, column_width);
    }
  }
  return table + '\n';
}

std::string size_csv(const std::vector<Measurement>& measurements) {
  std::string table =
      "size,cpu_alone_gflops,devices_alone_gflops,best_fixed_gflops,adaptive_gflops,best_fixed_share,"
      "adaptive_share\n";
  for (const Measurement& measurement : measurements) {
    table += std::to_string(measurement.size);
    for (const Series series : all_series) {
      const std::optional<SweepPoint> point = measurement.point(series);
      table += point ? fmt::format(",{:g}", point->median().gflops) : ",";
    }
    for (const Series series : {Series::best_fixed, Series::adaptive}) {
      const std::optional<SweepPoint> point = measurement.point(series);
      table += point ? fmt::format(",{:.4f}", device_share(point->median())) : ",";
    }
    table += '\n';
  }
  return table;
}

}  // namespace hetero::cli
