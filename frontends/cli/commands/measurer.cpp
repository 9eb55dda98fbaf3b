#include "commands/measurer.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/output_file.hpp"
#include "base/words.hpp"
#include "doctor/probes.hpp"
#include "doctor/system.hpp"
#include "files/matrix_file.hpp"
#include "show/json.hpp"
#include "show/progress_bar.hpp"
#include "show/sweep_tables.hpp"
#include "show/tables.hpp"

namespace hetero::cli {
namespace {

constexpr std::int64_t largest_printed_result = 400;

// One core finishes this sooner than a device can be asked.
constexpr double flops_too_few_for_a_device = 1e7;

// Beside an OpenCL CPU device, the split 0 has only some of the cores, and so understates the CPU.
std::optional<Context> all_cores_context(const Options& options, const std::vector<DeviceInfo>& devices) {
  if (devices.empty() || std::ranges::count(chosen_devices(devices, options.devices.value_or("auto")),
                                            DeviceKind::cpu, &DeviceInfo::kind) == 0)
    return std::nullopt;
  return Context({.devices = "none", .precision = options.precision, .cache = "off", .log = options.log});
}

bool device_could_matter(const Request& request, const Product& product) {
  if (request.options.devices == "none") return false;
  const double flops =
      2.0 * static_cast<double>(product.a.size()) * static_cast<double>(product.b.cols * product.count());
  return flops >= flops_too_few_for_a_device || request.sweeps() ||
         !request.options.split.value_or(Split::automatic()).is_automatic();
}

void deliver_result(const Request& request, const Operands& operands, const Matrix& result) {
  if (request.output_path) return write_matrix_file(*request.output_path, result, operands.result_shape);
  if (!request.a || request.json) return;
  if (result.size() > largest_printed_result) {
    return tell(fmt::format("the {} result is too large to print; pass -o FILE to keep it", result.shape()));
  }
  fmt::print("{}", matrix_table(result));
  std::fflush(stdout);
}

}  // namespace

Measurer::Measurer(const Request& request, const std::vector<DeviceInfo>& devices,
                   std::vector<std::string>& notes)
    : request_(request),
      narrator_(request),
      context_(request.options),
      all_cores_(request.sweeps() ? all_cores_context(request.options, devices) : std::nullopt),
      notes_(notes) {}

Measurement Measurer::measure(const Operands& operands, std::int64_t size) {
  const Product& product = operands.product;
  const Type type = product.a.type;
  const std::string subject = fmt::format("{}: m = {}, n = {}, k = {}, {}", operands.origin, product.a.rows,
                                          product.b.cols, product.a.cols, type_name(type));
  narrator_.say(subject + "\n\n");
  prepare(product);

  Runner runner(context_, product, request_.options.precision.value_or(Precision::strict), request_.verify);
  if (product.batch && device_could_matter(request_, product)) runner.prepare_batch();
  Measurement measurement{subject, type, size, run(runner), {}, runner.verdict(), product.batch.has_value()};
  if (!measurement.has_failed()) {
    deliver_result(request_, operands, runner.result());
  } else if (request_.output_path) {
    tell(fmt::format("{} is not written, since the result is wrong", *request_.output_path));
  }
  if (request_.trace_path) write_file(*request_.trace_path, trace_json(measurement.runs));
  if (request_.sweeps()) measurement.sweep = sweep(runner, measurement.runs.back().report);

  measurement.verdict = runner.verdict();
  if (measurement.has_failed()) {
    tell(describe_verdict(*measurement.verdict, type));
  } else if (measurement.verdict) {
    narrator_.say("\n" + describe_verdict(*measurement.verdict, type) + "\n");
  }
  return measurement;
}

void Measurer::warn_once(const std::string& note) {
  if (std::ranges::count(notes_, note) > 0) return;
  notes_.push_back(note);
  tell(note);
}

void Measurer::warn_of_failures(const Report& report) {
  for (const WorkerReport& worker : report.workers) {
    if (!worker.failure) continue;
    warn_once(fmt::format("{} failed, and its work went to the others: {}", worker.name,
                          first_lines_of_log(*worker.failure)));
  }
}

void Measurer::prepare(const Product& product) {
  if (!device_could_matter(request_, product)) {
    if (!request_.a && request_.options.devices != "none")
      narrator_.say("This is too small to gain from a device, so none is started.\n\n");
    return;
  }
  context_.prepare(product.a.type);
  const auto vendor = vendor_of_a_gpu();
  if (!vendor || std::ranges::any_of(list_devices(), is_gpu)) return;
  warn_once(fmt::format(
      "this machine seems to have a GPU from {}, but OpenCL lists none; hetero_gemm --doctor says why",
      *vendor));
}

std::vector<Run> Measurer::run(Runner& runner) {
  const int count = *request_.repeat;
  const int listed = listed_runs(count);
  std::vector<Run> runs;
  const auto add_run = [&](const ProgressCallback& progress) {
    const bool is_last = std::ssize(runs) + 1 == count;
    runs.push_back(runner.run(request_.trace_path || (request_.report_path && is_last), progress));
  };
  narrator_.say(run_table_heading());
  for (int number = 1; number <= listed; ++number) {
    add_run(ProgressBar(fmt::format("run {}", number)).callback());
    narrator_.say(run_table_rows(number, runs.back().report));
    warn_of_failures(runs.back().report);
  }
  {
    ProgressBar bar(fmt::format("runs {} to {}", listed + 1, count));
    const ProgressCallback progress = bar.callback();
    for (int step = 0; step < count - listed; ++step) add_run(step_progress(progress, step, count - listed));
  }
  for (const Run& run : runs) warn_of_failures(run.report);
  narrator_.say(unlisted_runs_summary(runs) + "\n" + worker_list(runs.back().report));
  return runs;
}

std::optional<Sweep> Measurer::sweep(Runner& runner, const Report& last) {
  if (last.workers.size() < 2) {
    if (!request_.sweep) return std::nullopt;
    throw InputError("--sweep needs an OpenCL device, and none is in use; see --list-devices and --devices");
  }
  Sweep sweep =
      runner.sweep(*request_.repeat, all_cores_ ? &*all_cores_ : nullptr, ProgressBar("sweep").callback());
  for (const SweepPoint& point : sweep.fixed) {
    for (const Report& report : point.reports) warn_of_failures(report);
  }
  narrator_.say(fmt::format("\n{}\n{}\n", sweep_table(sweep), sweep_conclusion(sweep)));
  return sweep;
}

}  // namespace hetero::cli
