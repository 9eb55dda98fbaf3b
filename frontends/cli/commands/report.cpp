#include "commands/report.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/output_file.hpp"
#include "base/words.hpp"
#include "show/plots.hpp"
#include "show/sweep_tables.hpp"

namespace hetero::cli {
namespace {

enum class ReportFormat { html, svg, csv };

std::optional<ReportFormat> format_named_by(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".html" || extension == ".htm") return ReportFormat::html;
  if (extension == ".svg") return ReportFormat::svg;
  if (extension == ".csv") return ReportFormat::csv;
  return std::nullopt;
}

}  // namespace

void check_report_path(const Request& request) {
  const std::string& path = *request.report_path;
  const std::optional<ReportFormat> format = format_named_by(path);
  const bool is_doctor = request.command == Command::doctor;
  if (is_doctor && format.value_or(ReportFormat::html) != ReportFormat::html)
    throw InputError(fmt::format("--doctor has no plot or table for {}; name an .html file", path));
  require_writable(path);
  if (format || extension_of(path).empty()) return;
  tell(fmt::format("{} will be an HTML page{}", path,
                   is_doctor ? "" : "; name it .svg for the plot alone, or .csv for the table"));
}

void point_to_report_if_output_is_mistaken(const Request& request) {
  if (!request.sweep || request.report_path || !request.output_path || request.a) return;
  const std::string& path = *request.output_path;
  if (extension_of(path) == ".npy" || extension_of(path) == ".mtx") return;
  tell(fmt::format(
      "{} will hold the product of the random matrices; for the sweep's results, pass --report {}", path,
      format_named_by(path) ? path : "sweep.csv"));
}

void write_report(const std::string& path, const PageHead& head,
                  const std::vector<Measurement>& measurements) {
  const std::optional<Sweep>& sweep = measurements.front().sweep;
  const bool is_over_splits = measurements.size() == 1 && sweep;
  switch (format_named_by(path).value_or(ReportFormat::html)) {
    case ReportFormat::html: return write_file(path, report_page(head, measurements));
    case ReportFormat::svg:
      return write_file(path, is_over_splits ? sweep_plot(*sweep) : size_plot(measurements));
    case ReportFormat::csv:
      return write_file(path, is_over_splits ? sweep_csv(*sweep) : size_csv(measurements));
  }
}

}  // namespace hetero::cli
