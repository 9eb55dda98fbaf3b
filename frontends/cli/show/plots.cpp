#include "show/plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/words.hpp"
#include "show/svg.hpp"
#include "show/sweep_tables.hpp"
#include "show/tracks.hpp"

namespace hetero::cli {
namespace {

constexpr double plot_width = 760;
constexpr Box plot_area{70, 40, 660, 270};
constexpr double legend_row_height = 20;
constexpr std::string_view grid_colour = "#dde1e6";

// Okabe and Ito's colours, which stay distinct under colour blindness.
constexpr std::array<std::string_view, 7> palette{"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                  "#56b4e9", "#d55e00", "#f0e442"};

std::string_view colour_of(std::size_t index) { return palette[index % palette.size()]; }

std::string_view colour_of(Series series) {
  constexpr std::array colours{palette[2], palette[1], palette[0], palette[5]};
  return colours.at(static_cast<std::size_t>(series));
}

std::string product_label(const Report& report) {
  return fmt::format("{}, m = {}, n = {}, k = {}", report.type, report.m, report.n, report.k);
}

std::string span_label(const Span& span) {
  return fmt::format("{} {} x {} x {} at ({}, {}), {}", activity_name(span.activity), span.rows, span.cols,
                     span.depth, span.row, span.col, format_seconds(span.end_seconds - span.start_seconds));
}

// Draws the grid and the labels of a vertical axis that reaches at least `most`.
Axis draw_value_axis(Svg& svg, double most, std::string_view title) {
  if (!(most > 0)) most = 1;
  const double step = tick_step(most);
  const int ticks = static_cast<int>(std::ceil(most / step));
  const Axis axis{ticks * step, plot_area.bottom(), plot_area.y};
  for (int tick = 0; tick <= ticks; ++tick) {
    const double y = axis(tick * step);
    svg.line({{plot_area.x, y}, {plot_area.right(), y}}, tick == 0 ? ink_colour : grid_colour);
    svg.text({plot_area.x - 8, y}, fmt::format("{:g}", tick * step), Anchor::end);
  }
  svg.upward_text({12, plot_area.y + plot_area.height / 2}, title);
  return axis;
}

// One worker on each line, from `top` down. Gives the picture's height.
double draw_worker_legend(Svg& svg, const Report& report, double top, bool with_shares) {
  for (std::size_t index = 0; index < report.workers.size(); ++index, top += legend_row_height) {
    const WorkerReport& worker = report.workers[index];
    svg.rect({plot_area.x, top - 6, 12, 12}, colour_of(index));
    svg.text({plot_area.x + 18, top},
             with_shares ? fmt::format("{}: {:.1f}%", worker.name, 100 * worker.share) : worker.name);
  }
  return top;
}

void draw_sweep_point(Svg& svg, const SweepPoint& point, double x, const Axis& y, double radius,
                      std::string_view colour) {
  svg.line({{x, y(point.lowest_gflops())}, {x, y(point.highest_gflops())}}, colour);
  svg.dot({x, y(point.median().gflops)}, radius, colour, format_rate(point.median().gflops) + " GFLOP/s");
}

void draw_level(Svg& svg, double y, std::string_view colour) {
  svg.line({{plot_area.x, y}, {plot_area.right(), y}}, colour, 1, true);
}

// Two entries to a line, under the plot area.
class Legend {
 public:
  void add(Svg& svg, double radius, std::string_view colour, std::string_view text) {
    const Point at{plot_area.x + 6 + (entries_ % 2) * plot_area.width / 2, line_y(entries_ / 2)};
    svg.dot(at, radius, colour);
    svg.text({at.x + 14, at.y}, text);
    ++entries_;
  }

  [[nodiscard]] double bottom() const { return line_y((entries_ + 1) / 2); }

 private:
  static double line_y(int line) { return plot_area.bottom() + 64 + line * legend_row_height; }

  int entries_ = 0;
};

// The spans that put values into C.
std::vector<Span> finishing_spans(const Run& run) {
  std::vector<Span> spans;
  for (const Span& span : run.trace) {
    const bool is_cpu = run.report.workers.at(span.worker).kind == WorkerKind::cpu;
    if (span.activity == (is_cpu ? Activity::multiply : Activity::merge)) spans.push_back(span);
  }
  return spans;
}

}  // namespace

std::string sweep_plot(const Sweep& sweep) {
  const std::string_view fixed_colour = colour_of(Series::best_fixed);
  const std::string_view adaptive_colour = colour_of(Series::adaptive);
  const Report& adaptive = sweep.adaptive.median();
  Svg svg("Throughput against split");
  svg.text({plot_area.x, 16}, "Throughput against split: " + product_label(adaptive));
  double most = sweep.adaptive.highest_gflops();
  for (const SweepPoint& point : sweep.fixed) most = std::max(most, point.highest_gflops());
  if (sweep.all_cores) most = std::max(most, sweep.all_cores->highest_gflops());
  const Axis y = draw_value_axis(svg, 1.02 * most, "GFLOP/s");
  const Axis x{1, plot_area.x + 15, plot_area.right() - 15};

  std::vector<Point> curve;
  for (const SweepPoint& point : sweep.fixed) {
    curve.push_back({x(*point.split), y(point.median().gflops)});
    svg.text({x(*point.split), plot_area.bottom() + 14}, fmt::format("{:.1f}", *point.split), Anchor::middle);
  }
  svg.text({x(0.5), plot_area.bottom() + 36},
           fmt::format("devices' share of the work (at 0, {} alone; at 1, devices alone)",
                       cpu_threads(sweep.fixed.front())),
           Anchor::middle);
  svg.line(curve, fixed_colour, 2);
  for (const SweepPoint& point : sweep.fixed)
    draw_sweep_point(svg, point, x(*point.split), y, 4, fixed_colour);
  draw_level(svg, y(adaptive.gflops), adaptive_colour);
  draw_sweep_point(svg, sweep.adaptive, x(device_share(adaptive)), y, 7, adaptive_colour);

  Legend legend;
  const SweepPoint& best = sweep.best_fixed();
  legend.add(
      svg, 4, fixed_colour,
      fmt::format("fixed: at best {} GFLOP/s, at {:.1f}", format_rate(best.median().gflops), *best.split));
  legend.add(
      svg, 7, adaptive_colour,
      fmt::format("adaptive: {} GFLOP/s, at {:.2f}", format_rate(adaptive.gflops), device_share(adaptive)));
  if (sweep.all_cores) {
    const std::string_view colour = colour_of(Series::cpu_alone);
    const double gflops = sweep.all_cores->median().gflops;
    draw_level(svg, y(gflops), colour);
    draw_sweep_point(svg, *sweep.all_cores, x(0), y, 4, colour);
    legend.add(svg, 4, colour, fmt::format("CPU alone on all cores: {} GFLOP/s", format_rate(gflops)));
  }
  return svg.finish(plot_width, legend.bottom());
}

std::string size_plot(const std::vector<Measurement>& measurements) {
  constexpr double least_label_distance = 44;
  Svg svg("Throughput against size");
  svg.text({plot_area.x, 16},
           fmt::format("Throughput against size: {}", type_name(measurements.front().type)));
  double most = 0;
  for (const Measurement& measurement : measurements) {
    for (const Series series : all_series) {
      if (const auto point = measurement.point(series)) most = std::max(most, point->highest_gflops());
    }
  }
  const Axis y = draw_value_axis(svg, 1.02 * most, "GFLOP/s");
  const auto octave = [&](const Measurement& measurement) {
    return std::log2(static_cast<double>(measurement.size) / static_cast<double>(measurements.front().size));
  };
  const Axis octaves{octave(measurements.back()), plot_area.x + 30, plot_area.right() - 30};
  const auto x = [&](const Measurement& measurement) {
    return measurements.size() > 1 ? octaves(octave(measurement)) : plot_area.x + plot_area.width / 2;
  };

  double labelled = 0;
  for (const Measurement& measurement : measurements) {
    if (x(measurement) < labelled + least_label_distance) continue;
    labelled = x(measurement);
    svg.text({labelled, plot_area.bottom() + 14}, std::to_string(measurement.size), Anchor::middle);
  }
  svg.text({plot_area.x + plot_area.width / 2, plot_area.bottom() + 36}, "size (logarithmic)",
           Anchor::middle);

  Legend legend;
  for (const Series series : all_series) {
    // Curves often coincide, so each has smaller dots than the one under it.
    const double radius = 6.5 - static_cast<int>(series);
    std::vector<Point> curve;
    std::string name = series_name(series);
    for (const Measurement& measurement : measurements) {
      const auto point = measurement.point(series);
      if (!point) continue;
      curve.push_back({x(measurement), y(point->median().gflops)});
      draw_sweep_point(svg, *point, x(measurement), y, radius, colour_of(series));
      if (series == Series::cpu_alone) name = cpu_threads(*point) + " alone";
    }
    if (curve.empty()) continue;
    svg.line(curve, colour_of(series), 2, series == Series::best_fixed);
    legend.add(svg, radius, colour_of(series), name);
  }
  return svg.finish(plot_width, legend.bottom());
}

std::string settling_plot(std::span<const Run> runs) {
  constexpr std::size_t most_labels = 12;
  constexpr std::size_t most_bars = 100;
  runs = runs.first(std::min(runs.size(), most_bars));
  Svg svg("Each worker's share, run by run");
  svg.text({plot_area.x, 12}, "Each worker's share, run by run, under the run's GFLOP/s");
  const Axis y = draw_value_axis(svg, 100, "share in %");
  const double slot = plot_area.width / static_cast<double>(runs.size());
  const double bar = std::min(0.8 * slot, 70.0);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const Report& report = runs[index].report;
    const double centre = plot_area.x + (static_cast<double>(index) + 0.5) * slot;
    double below = 0;
    // The devices go at the bottom, so that the axis reads their share, as the option `split` does.
    for (std::size_t worker = report.workers.size(); worker-- > 0;) {
      const double share = 100 * report.workers[worker].share;
      svg.rect({centre - bar / 2, y(below + share), bar, y(0) - y(share)}, colour_of(worker),
               fmt::format("{}: {:.1f}%", report.workers[worker].name, share));
      below += share;
    }
    if (index % ((runs.size() + most_labels - 1) / most_labels) != 0) continue;
    svg.text({centre, plot_area.y - 9}, format_rate(report.gflops), Anchor::middle);
    svg.text({centre, plot_area.bottom() + 14}, std::to_string(index + 1), Anchor::middle);
  }
  svg.text({plot_area.x + plot_area.width / 2, plot_area.bottom() + 36}, "run", Anchor::middle);
  return svg.finish(plot_width, draw_worker_legend(svg, runs.back().report, plot_area.bottom() + 56, false));
}

std::string tile_map(const Run& run) {
  constexpr double longest_side = 420;
  constexpr double shortest_side = 60;
  const Report& report = run.report;
  const auto m = std::max(1.0, static_cast<double>(report.m));
  const auto n = std::max(1.0, static_cast<double>(report.n));
  const Box area{plot_area.x, 40, std::max(shortest_side, longest_side * n / std::max(m, n)),
                 std::max(shortest_side, longest_side * m / std::max(m, n))};
  const Axis x{n, area.x, area.right()};
  const Axis y{m, area.y, area.bottom()};
  const std::vector<Span> spans = finishing_spans(run);
  const bool cuts_k =
      std::any_of(spans.begin(), spans.end(), [&](const Span& span) { return span.depth < report.k; });

  Svg svg("Who computed each tile of C");
  svg.text({area.x, 16},
           cuts_k ? "Who computed each tile of C; k is cut, and a tile's stripes are its parts of k"
                  : "Who computed each tile of C");
  svg.rect(area, grid_colour);
  for (auto span = spans.begin(); span != spans.end(); ++span) {
    Box tile{x(span->col), y(span->row), x(span->cols) - area.x, y(span->rows) - area.y};
    if (cuts_k) {
      // The stripe starts where the earlier parts of k under the tile's first element end.
      double depth_before = 0;
      for (auto other = spans.begin(); other != span; ++other) {
        const bool covers = other->row <= span->row && span->row < other->row + other->rows &&
                            other->col <= span->col && span->col < other->col + other->cols;
        if (covers) depth_before += static_cast<double>(other->depth);
      }
      const double width_per_depth = tile.width / static_cast<double>(report.k);
      tile.width = width_per_depth * static_cast<double>(span->depth);
      tile.x += width_per_depth * std::min(depth_before, static_cast<double>(report.k - span->depth));
    }
    svg.rect(tile, colour_of(span->worker), span_label(*span), "white");
  }
  svg.upward_text({area.x - 14, area.y + area.height / 2}, count_of(report.m, "row"));
  svg.text({area.x + area.width / 2, area.bottom() + 14}, count_of(report.n, "column"), Anchor::middle);
  return svg.finish(plot_width, draw_worker_legend(svg, report, area.bottom() + 42, true));
}

std::string timeline_plot(const Run& run) {
  constexpr double left = 90;
  constexpr double band_height = 16;
  constexpr double thinnest_track = 4;
  const std::vector<Track> tracks = lay_out_tracks(run.trace);
  const Axis x{std::max(run.report.seconds, 1e-6), left, plot_area.right()};
  Svg svg("Timeline");
  svg.text({10, 16}, "Timeline: " + product_label(run.report));

  double y = 30;
  int worker = -1;
  for (const Track& track : tracks) {
    if (track.worker != worker) {
      worker = track.worker;
      svg.text({10, y + 16}, run.report.workers.at(worker).name);
      y += 26;
    }
    const auto lanes =
        static_cast<double>(std::count_if(tracks.begin(), tracks.end(), [&](const Track& other) {
          return other.worker == worker && other.activity == track.activity;
        }));
    const double height = std::max(band_height / lanes, thinnest_track);
    if (track.lane == 0) {
      y += 4;
      svg.rect({left, y, plot_area.right() - left, lanes * height}, "#f3f4f6");
      svg.text({left - 8, y + lanes * height / 2}, activity_name(track.activity), Anchor::end);
    }
    for (const Span& span : track.spans) {
      const double width = x(span.end_seconds) - x(span.start_seconds);
      svg.rect({x(span.start_seconds), y, std::max(width, 0.5), height}, colour_of(worker), span_label(span),
               width > 2 ? "white" : "none");
    }
    y += height;
  }

  y += 10;
  svg.line({{left, y}, {plot_area.right(), y}}, ink_colour);
  const double step = tick_step(x.most);
  for (int tick = 0; tick * step <= x.most; ++tick) {
    svg.line({{x(tick * step), y}, {x(tick * step), y + 4}}, ink_colour);
    svg.text({x(tick * step), y + 14}, fmt::format("{:g}", 1e3 * tick * step), Anchor::middle);
  }
  svg.text({(left + plot_area.right()) / 2, y + 36}, "milliseconds", Anchor::middle);
  return svg.finish(plot_width, y + 52);
}

}  // namespace hetero::cli
