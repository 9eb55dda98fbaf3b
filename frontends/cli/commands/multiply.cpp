// The main command: choose the devices, measure each product, and write the report.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/output_file.hpp"
#include "commands/commands.hpp"
#include "commands/measurer.hpp"
#include "commands/report.hpp"
#include "doctor/probes.hpp"
#include "doctor/system.hpp"
#include "files/matrix_file.hpp"
#include "show/json.hpp"
#include "show/sweep_tables.hpp"

namespace hetero::cli {
namespace {

constexpr int runs_to_settle = 5;

void check_outputs(const Request& request) {
  std::set<std::filesystem::path> taken;
  const auto is_new = [&](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_other(path, ignored) ||
           taken.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored)).second;
  };
  // The result may replace an input, as in C = A * B + C. A trace or a report must not replace either.
  for (const auto& input : {request.a, request.b, request.c}) {
    if (input) is_new(input->path);
  }
  if (request.output_path) {
    require_matrix_output(*request.output_path);
    is_new(*request.output_path);
  }
  for (const auto& path : {request.trace_path, request.report_path}) {
    if (path && !is_new(*path))
      throw InputError(fmt::format("{} is named twice, and would be overwritten", *path));
  }
  if (request.trace_path) require_writable(*request.trace_path);
  if (request.report_path) check_report_path(request);
  point_to_report_if_output_is_mistaken(request);
}

// The demo and a sweep are there to show a split, so without a GPU they make do with an OpenCL CPU device.
// Gives the note that says so.
std::string choose_devices_without_gpu(Options& options, const std::vector<DeviceInfo>& devices) {
  if (devices.empty()) return "No OpenCL device was found, so the CPU threads work alone. --doctor says why.";
  if (!options.devices) options.devices = "all";
  const std::vector<DeviceInfo> chosen = chosen_devices(devices, options.devices);
  if (chosen.empty()) return "No GPU was found, so the CPU threads work alone.";
  return fmt::format(
      "No GPU was found, so this splits between {} and oneTBB,\nwhich divide the CPU's cores between them "
      "(--devices {}).",
      chosen.front().platform == "Portable Computing Language" ? "PoCL, an OpenCL driver for CPUs,"
                                                               : chosen.front().name,
      *options.devices);
}

void make_demo(Request& request, bool has_gpu) {
  const std::int64_t size = has_gpu ? 4096 : 2048;
  request.sizes = {{size, size, size, size}};
  request.verify = true;
  if (!request.type && request.alpha.imag() == 0 && request.beta.imag() == 0) request.type = Type::f32;
  require_memory_for(request, request.sizes.back());
}

}  // namespace

int run_multiply(Request request) {
  const Narrator narrator(request);
  check_outputs(request);
  if (!request.sizes.empty()) require_memory_for(request, request.sizes.back());
  if (!request.repeat) request.repeat = request.a && !request.sweeps() ? 1 : runs_to_settle;

  const bool is_demo = request.sizes.empty() && !request.a;
  const bool shows_split = (is_demo || request.sweeps()) && request.options.devices != "none";
  const std::vector<DeviceInfo> devices = shows_split ? list_devices() : std::vector<DeviceInfo>();
  const bool has_gpu = std::ranges::any_of(devices, is_gpu);
  std::vector<std::string> notes;
  if (shows_split && !has_gpu && request.options.devices != "gpu") {
    notes.push_back(choose_devices_without_gpu(request.options, devices));
    narrator.say(notes.back() + "\n\n");
  }
  if (is_demo) make_demo(request, has_gpu);

  Measurer measurer(request, devices, notes);
  std::vector<Measurement> measurements;
  if (request.a) {
    const Operands operands = file_operands(request);
    measurements.push_back(measurer.measure(operands, operands.product.a.rows));
  }
  for (const Sizes& sizes : request.sizes) {
    if (!measurements.empty()) narrator.say("\n");
    measurements.push_back(measurer.measure(random_operands(request, sizes), sizes.nominal));
  }
  if (measurements.size() > 1 && request.sweeps()) narrator.say("\n" + size_table(measurements));

  if (request.report_path) {
    write_report(*request.report_path, {request.command_line, notes, describe_host(), devices}, measurements);
  }
  if (request.json) fmt::print("{}", measurements_json(measurements));
  return std::ranges::any_of(measurements, &Measurement::has_failed) ? exit_failed : exit_done;
}

}  // namespace hetero::cli
