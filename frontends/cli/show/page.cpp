#include "show/page.hpp"

#include <fmt/core.h>

#include "base/words.hpp"
#include "show/plots.hpp"
#include "show/svg.hpp"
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
p, td { overflow-wrap: anywhere; }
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

std::string machine_table(const PageContent& content) {
  std::string table = "<table>\n";
  const auto add = [&](std::string_view name, std::string_view value) {
    table += "<tr>" + html_element("th", name) + html_element("td", value) + "</tr>\n";
  };
  for (const auto& [name, value] : content.host) add(name, value);
  for (const DeviceInfo& device : content.devices) {
    add(fmt::format("Device {}", device.index),
        fmt::format("{} ({}); {}, driver {}", device.name, describe_device(device), device.platform,
                    device.driver));
  }
  add("libhetero", version());
  return table + "</table>\n";
}

std::string sweep_section(const std::optional<Sweep>& sweep) {
  if (!sweep) return html_element("p", "No OpenCL device was in use, so there was no split to vary.");
  return html_element("p", sweep_conclusion(*sweep) +
                               " Dots are medians, and bars reach from the slowest run to the fastest.") +
         sweep_plot(*sweep) + html_element("pre", sweep_table(*sweep));
}

std::string runs_section(const std::vector<Run>& runs) {
  std::string table = run_table_heading();
  int number = 0;
  for (const Run& run : runs) table += run_table_rows(++number, run.report);
  return settling_plot(runs) + html_element("pre", table + '\n' + worker_list(runs.back().report));
}

}  // namespace

std::string report_page(const PageContent& content) {
  const Run& last = content.runs.back();
  std::string page(page_start);
  page += html_element("p", content.subject);
  page += html_element(
      "p", fmt::format("The last of {} took {}, from host memory to host memory: {} GFLOP/s. {}",
                       count_of(std::ssize(content.runs), "run"), format_seconds(last.report.seconds),
                       format_rate(last.report.gflops), content.verdict));
  page += html_element("h2", "Machine") + machine_table(content);
  page += html_element("h2", "Throughput against split") + sweep_section(content.sweep);
  page += html_element("h2", "The share, run by run") + runs_section(content.runs);
  page += html_element("h2", "Tiles of the last run") + tile_map(last);
  page += html_element("h2", "Timeline of the last run") + timeline_plot(last);
  return page + "</body>\n</html>\n";
}

}  // namespace hetero::cli
