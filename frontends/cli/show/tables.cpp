#include "show/tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.hpp"

namespace hetero::cli {
namespace {

constexpr std::size_t worker_name_width = 22;

std::string seconds_or_dash(const std::optional<double>& seconds) {
  return seconds ? format_seconds(*seconds) : "-";
}

std::string short_name(const std::string& name) {
  return name.size() <= worker_name_width ? name : name.substr(0, worker_name_width - 3) + "...";
}

std::string worker_columns(const Report& report, const WorkerReport& worker) {
  std::string text =
      fmt::format("{:<{}} {:>5.1f}%", short_name(worker.name), worker_name_width, 100 * worker.share);
  if (worker.share > 0) {
    text +=
        fmt::format(" {:>9} {:>9} {:>8}", format_seconds(worker.busy_seconds),
                    seconds_or_dash(worker.predicted_seconds), format_rate(worker_gflops(report, worker)));
    if (!worker.method.empty() && worker.method != "native") text += "  " + worker.method;
    if (worker.redone > 0) text += fmt::format("  {:.3g}% redone", 100 * worker.redone);
  }
  if (worker.failure) return text + "  failed: " + worker.failure->substr(0, worker.failure->find('\n'));
  if (worker.idle_reason) return text + "  idle: " + *worker.idle_reason;
  return text;
}

std::string format_element(Scalar value, Type type) {
  const auto format_part = [&](double part) {
    return is_double(type) ? fmt::format("{}", part) : fmt::format("{}", static_cast<float>(part));
  };
  if (!is_complex(type)) return format_part(value.real());
  return format_part(value.real()) + (std::signbit(value.imag()) ? "" : "+") + format_part(value.imag()) +
         "j";
}

}  // namespace

std::string run_table_heading() {
  return fmt::format("{:>3} {:>9} {:>9} {:>8}   {:<{}} {:>6} {:>9} {:>9} {:>8}\n", "run", "time", "predicted",
                     "GFLOP/s", "worker", worker_name_width, "share", "busy", "predicted", "GFLOP/s");
}

std::string run_table_rows(int number, const Report& report) {
  std::string call_columns =
      fmt::format("{:>3} {:>9} {:>9} {:>8}", number, format_seconds(report.seconds),
                  seconds_or_dash(report.predicted_seconds), format_rate(report.gflops));
  std::string rows;
  for (const WorkerReport& worker : report.workers) {
    rows += fmt::format("{}   {}\n", call_columns, worker_columns(report, worker));
    call_columns.assign(call_columns.size(), ' ');
  }
  return rows;
}

int listed_runs(int runs) {
  constexpr int most_listed = 10;
  constexpr int listed_of_many = 5;  // enough to see the split settle
  return runs <= most_listed ? runs : listed_of_many;
}

std::string unlisted_runs_summary(const std::vector<Run>& runs) {
  const int listed = listed_runs(static_cast<int>(runs.size()));
  const SweepPoint rest = point_of(std::span(runs).subspan(listed));
  if (rest.reports.empty()) return "";
  const auto [least, most] = std::ranges::minmax_element(rest.reports, {}, device_share);
  const std::string shares = device_share(*most) > 0
                                 ? fmt::format(", {:.1f}% to {:.1f}% on devices", 100 * device_share(*least),
                                               100 * device_share(*most))
                                 : "";
  const Report& median = rest.median();
  return fmt::format("\nRuns {} to {}: {} to {} GFLOP/s{}. Their median:\n{}", listed + 1, runs.size(),
                     format_rate(rest.lowest_gflops()), format_rate(rest.highest_gflops()), shares,
                     run_table_rows(listed + 1 + static_cast<int>(&median - rest.reports.data()), median));
}

std::string describe_worker(const WorkerReport& worker) {
  const std::string size = count_of(worker.units, worker.kind == WorkerKind::cpu ? "thread" : "compute unit");
  return worker.kernel.empty() ? size : fmt::format("{}, {} kernel", size, worker.kernel);
}

std::string worker_list(const Report& report) {
  std::string list;
  for (const WorkerReport& worker : report.workers) {
    list +=
        fmt::format("{:<7} {} ({})\n", worker.kind == WorkerKind::cpu ? "oneTBB:" : "OpenCL:", worker.name,
                    describe_worker(worker));
  }
  return list;
}

std::string describe_verdict(const Verdict& verdict, Type type) {
  if (verdict.passed()) {
    return fmt::format("Verified: the largest error found is {:.2g} of its bound ({:.2g} against {:.2g}).",
                       verdict.part_of_bound, std::abs(verdict.found - verdict.expected.value),
                       verdict.expected.bound);
  }
  const std::string expected =
      is_finite(verdict.expected.value)
          ? fmt::format("{} within {:.2g}",
                        format_element(verdict.expected.value, common_type(type, Type::f64)),
                        verdict.expected.bound)
          : "NaN or infinite";
  return fmt::format("Verification failed: the element in row {}, column {} is {}, and should be {}.",
                     verdict.row + 1, verdict.col + 1, format_element(verdict.found, type), expected);
}

std::string matrix_table(const Matrix& matrix) {
  if (matrix.size() == 0) return "";
  std::vector<std::string> lines(matrix.rows);
  std::vector<std::string> column(matrix.rows);
  for (std::int64_t col = 0; col < matrix.cols; ++col) {
    std::size_t width = 0;
    for (std::int64_t row = 0; row < matrix.rows; ++row) {
      column[row] = format_element(matrix.at(row, col), matrix.type);
      width = std::max(width, column[row].size());
    }
    for (std::int64_t row = 0; row < matrix.rows; ++row) {
      lines[row] += fmt::format("{:>{}}", column[row], width + (col > 0 ? 2 : 0));
    }
  }
  std::string table;
  for (const std::string& line : lines) table += line + '\n';
  return table;
}

const char* kind_name(DeviceKind kind) {
  return kind == DeviceKind::gpu ? "gpu" : kind == DeviceKind::cpu ? "cpu" : "accelerator";
}

std::string describe_device(const DeviceInfo& device) {
  return fmt::format("{}, {}, {}, {}", kind_name(device.kind), count_of(device.compute_units, "compute unit"),
                     format_bytes(static_cast<double>(device.memory_bytes)),
                     device.has_fp64 ? "fp64" : "no fp64");
}

std::string device_list(const std::vector<DeviceInfo>& devices) {
  if (devices.empty()) return "There is no OpenCL device. hetero_gemm --doctor says why.\n";
  std::string list;
  for (const DeviceInfo& device : devices) {
    list += fmt::format("{}: {}\n   {}\n   {}, driver {}\n", device.index, device.name,
                        describe_device(device), device.platform, device.driver);
  }
  return list;
}

}  // namespace hetero::cli
