#include "show/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "show/tables.hpp"
#include "show/tracks.hpp"

namespace hetero::cli {
namespace {

using Json = nlohmann::ordered_json;

// Drivers' names are not always valid UTF-8.
std::string json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json runs_json(const SweepPoint& point) {
  Json runs = Json::array();
  for (const Report& report : point.reports) runs.push_back(Json::parse(to_json(report)));
  return runs;
}

Json sweep_point_json(const SweepPoint& point) {
  return {{"split", point.split ? Json(*point.split) : Json("auto")}, {"runs", runs_json(point)}};
}

Json verified_json(std::span<const Measurement> measurements) {
  if (!measurements.front().verdict) return nullptr;
  return std::ranges::none_of(measurements, &Measurement::has_failed);
}

Json measurement_json(const Measurement& measurement) {
  Json json{{"verified", verified_json({&measurement, 1})}, {"runs", runs_json(point_of(measurement.runs))}};
  if (const std::optional<Sweep>& sweep = measurement.sweep) {
    for (const SweepPoint& point : sweep->fixed) json["sweep"].push_back(sweep_point_json(point));
    json["sweep"].push_back(sweep_point_json(sweep->adaptive));
    if (sweep->all_cores) json["all_cores"] = runs_json(*sweep->all_cores);
  }
  return json;
}

Json naming_event(const char* what, int process, int thread, const std::string& name) {
  return {{"ph", "M"}, {"name", what}, {"pid", process}, {"tid", thread}, {"args", {{"name", name}}}};
}

// Both ends are rounded to the nanoseconds that viewers keep, so that neighbours do not come to overlap.
Json timed_event(const std::string& name, int process, int thread, double start, double end,
                 const Json& details) {
  const double first = std::round(start * 1e9);
  const double last = std::round(end * 1e9);
  return {{"ph", "X"},      {"name", name},      {"pid", process},
          {"tid", thread},  {"ts", first / 1e3}, {"dur", (last - first) / 1e3},
          {"args", details}};
}

}  // namespace

std::string measurements_json(const std::vector<Measurement>& measurements) {
  if (measurements.size() == 1) return json_line(measurement_json(measurements.front()));
  Json json{{"verified", verified_json(measurements)}};
  for (const Measurement& measurement : measurements) json["sizes"].push_back(measurement_json(measurement));
  return json_line(json);
}

std::string devices_json(const std::vector<DeviceInfo>& devices) {
  Json list = Json::array();
  for (const DeviceInfo& device : devices) {
    list.push_back({{"index", device.index},
                    {"name", device.name},
                    {"vendor", device.vendor},
                    {"platform", device.platform},
                    {"driver", device.driver},
                    {"kind", kind_name(device.kind)},
                    {"compute_units", device.compute_units},
                    {"memory_bytes", device.memory_bytes},
                    {"has_fp64", device.has_fp64}});
  }
  return json_line({{"devices", list}});
}

std::string trace_json(const std::vector<Run>& runs) {
  constexpr int runs_process = 1;
  constexpr int first_worker_process = 2;
  Json events = Json::array();
  events.push_back(naming_event("process_name", runs_process, runs_process, "runs"));
  Trace all_spans;
  int number = 0;
  for (const Run& run : runs) {
    events.push_back(timed_event(fmt::format("run {}", ++number), runs_process, runs_process,
                                 run.start_seconds, run.start_seconds + run.report.seconds,
                                 {{"gflops", run.report.gflops}}));
    for (Span span : run.trace) {
      span.start_seconds += run.start_seconds;
      span.end_seconds += run.start_seconds;
      all_spans.push_back(span);
    }
  }

  int next_id = first_worker_process;  // viewers want each process and thread to have its own
  for (const WorkerReport& worker : runs.back().report.workers) {
    events.push_back(naming_event("process_name", next_id, next_id, worker.name));
    ++next_id;
  }
  for (const Track& track : lay_out_tracks(all_spans)) {
    const int process = first_worker_process + track.worker;
    const int thread = next_id++;
    const std::string name = activity_name(track.activity);
    events.push_back(
        naming_event("thread_name", process, thread, fmt::format("{} {}", name, track.lane + 1)));
    for (const Span& span : track.spans) {
      events.push_back(timed_event(name, process, thread, span.start_seconds, span.end_seconds,
                                   {{"row", span.row},
                                    {"col", span.col},
                                    {"rows", span.rows},
                                    {"cols", span.cols},
                                    {"depth", span.depth}}));
    }
  }
  return json_line({{"traceEvents", events}, {"displayTimeUnit", "ms"}});
}

}  // namespace hetero::cli
