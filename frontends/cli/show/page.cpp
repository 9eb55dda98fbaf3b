#include "show/page.hpp"

#include <fmt/core.h>

#include "base/words.hpp"
#include "show/plots.hpp"
#include "show/svg.hpp"
#include "show/sweep_tables.hpp"
#include "show/tables.hpp"

namespace hetero::cli {
namespace {

constexpr std::string_view page_start = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>hetero_gemm report</title>
<style>
body { font: 15px/1.5 sans-serif; color: #24292f; background: white; max-width: 760px; margin: 2em auto; padding: 0 1em; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #dde1e6; break-after: avoid; }
h3 { font-size: 1em; margin-top: 2em; break-after: avoid; }
p, td, h3 { overflow-wrap: anywhere; }
th { text-align: left; vertical-align: top; padding-right: 1.5em; white-space: nowrap; }
pre { font-size: 12px; overflow-x: auto; }
svg { max-width: 100%; height: auto; break-inside: avoid; }
</style>
</head>
<body>
<h1>hetero_gemm report</h1>
)";

std::string html_element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>\n", tag, escaped(text));
}

std::string machine_table(const PageHead& head) {
  std::string table = "<table>\n";
  const auto add = [&](std::string_view name, std::string_view value) {
    table += "<tr>" + html_element("th", name) + html_element("td", value) + "</tr>\n";
  };
  for (const auto& [name, value] : head.host) add(name, value);
  for (const DeviceInfo& device : head.devices) {
    add(fmt::format("Device {}", device.index),
        fmt::format("{} ({}); {}, driver {}", device.name, describe_device(device), device.platform,
                    device.driver));
  }
  add("libhetero", version());
  return table + "</table>\n";
}

std::string whole_page(const PageHead& head, const std::string& body) {
  std::string page = std::string(page_start) + html_element("pre", head.command);
  for (const std::string& note : head.notes) page += html_element("p", note);
  return page + html_element("h2", "Machine") + machine_table(head) + body + "</body>\n</html>\n";
}

std::string sweep_section(const Measurement& measurement) {
  std::string section = html_element("h3", measurement.subject);
  if (measurement.verdict)
    section += html_element("p", describe_verdict(*measurement.verdict, measurement.type));
  const std::optional<Sweep>& sweep = measurement.sweep;
  if (!sweep)
    return section + html_element("p", "No OpenCL device was in use, so there was no split to vary.");
  return section + html_element("p", sweep_conclusion(*sweep)) + sweep_plot(*sweep) +
         html_element("pre", sweep_table(*sweep));
}

std::string runs_section(const Measurement& measurement) {
  const std::vector<Run>& runs = measurement.runs;
  const Report& last = runs.back().report;
  std::string table = run_table_heading();
  for (int run = 0; run < listed_runs(static_cast<int>(runs.size())); ++run)
    table += run_table_rows(run + 1, runs[run].report);
  return html_element("p", fmt::format("{}. The last of {} took {}: {} GFLOP/s.", measurement.subject,
                                       count_of(std::ssize(runs), "run"), format_seconds(last.seconds),
                                       format_rate(last.gflops))) +
         settling_plot(runs) +
         html_element("pre", table + unlisted_runs_summary(runs) + '\n' + worker_list(last));
}

}  // namespace

std::string report_page(const PageHead& head, const std::vector<Measurement>& measurements) {
  std::string body =
      html_element("h2", measurements.size() > 1 ? "Throughput against size" : "Throughput against split");
  body += html_element("p",
                       "Times are from host memory to host memory. Dots are medians, and bars reach from the "
                       "slowest run to the fastest.");
  if (measurements.size() > 1) {
    body += size_plot(measurements) + html_element("pre", size_table(measurements));
    body += html_element("h2", "Throughput against split");
  }
  for (const Measurement& measurement : measurements) body += sweep_section(measurement);
  const Measurement& largest = measurements.back();
  body += html_element("h2", "The share, run by run") + runs_section(largest);
  if (!largest.is_batch) body += html_element("h2", "Tiles of the last run") + tile_map(largest.runs.back());
  body += html_element("h2", "Timeline of the last run") + timeline_plot(largest.runs.back());
  return whole_page(head, body);
}

std::string doctor_page(const PageHead& head, std::string_view findings) {
  return whole_page(head, html_element("h2", "Findings") + html_element("pre", findings));
}

}  // namespace hetero::cli
