// The main command: make the matrices, run, show, and write the files.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/output_file.hpp"
#include "base/words.hpp"
#include "commands/commands.hpp"
#include "commands/operands.hpp"
#include "doctor/machine.hpp"
#include "files/matrix_file.hpp"
#include "run/runner.hpp"
#include "show/json.hpp"
#include "show/page.hpp"
#include "show/progress_bar.hpp"
#include "show/tables.hpp"

namespace hetero::cli {
namespace {

constexpr int runs_to_settle = 5;
constexpr std::int64_t largest_printed_result = 400;

// One core finishes this sooner than a device can be asked.
constexpr double flops_too_few_for_a_device = 1e7;

bool is_not_cpu(const DeviceInfo& device) { return device.kind != DeviceKind::cpu; }

// Where the text for people goes: nowhere under --json, and out of the way of a printed result.
class Narrator {
 public:
  explicit Narrator(const Request& request)
      : stream_(request.json                        ? nullptr
                : request.a && !request.output_path ? stderr
                                                    : stdout) {}

  void say(std::string_view text) const {
    if (stream_ == nullptr) return;
    fmt::print(stream_, "{}", text);
    std::fflush(stream_);
  }

 private:
  std::FILE* stream_;
};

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
    if (!path) continue;
    require_writable(*path);
    if (!is_new(*path)) throw InputError(fmt::format("{} is named twice, and would be overwritten", *path));
  }
}

// The demo and a sweep are there to show a split, so without a GPU they make do with an OpenCL CPU device.
void fill_in_defaults(Request& request, const Narrator& narrator) {
  const bool is_demo = !request.sizes && !request.a;
  const bool sweeps = request.sweep || request.report_path;
  if (!request.repeat) request.repeat = request.a && !sweeps ? 1 : runs_to_settle;

  bool has_gpu = false;
  if ((is_demo || sweeps) && request.options.devices != "none") {
    const std::vector<DeviceInfo> devices = list_devices();
    has_gpu = std::any_of(devices.begin(), devices.end(), is_not_cpu);
    if (!has_gpu && !request.options.devices && devices.empty()) {
      narrator.say("No OpenCL device was found, so the CPU threads work alone. --doctor says why.\n\n");
    } else if (!has_gpu && !request.options.devices) {
      request.options.devices = "all";
      narrator.say(fmt::format(
          "No GPU was found, so this splits between {} and oneTBB,\nwhich divide the CPU's cores between "
          "them (--devices all).\n\n",
          devices.front().platform == "Portable Computing Language" ? "PoCL, an OpenCL driver for CPUs,"
                                                                    : devices.front().name));
    }
  }
  if (!is_demo) return;
  const std::int64_t size = has_gpu ? 4096 : 2048;
  request.sizes = {size, size, size};
  request.verify = true;
  if (!request.type && request.alpha.imag() == 0 && request.beta.imag() == 0) request.type = Type::f32;
}

bool device_could_matter(const Request& request, const Product& product) {
  if (request.options.devices == "none") return false;
  const double flops = 2.0 * static_cast<double>(product.a.size()) * static_cast<double>(product.b.cols);
  return flops >= flops_too_few_for_a_device || request.sweep || request.report_path ||
         !request.options.split.value_or(Split::automatic()).is_automatic();
}

void point_to_doctor_if_gpu_is_hidden() {
  const std::vector<GpuSighting> gpus = find_gpus(Machine::real());
  if (gpus.empty()) return;
  const std::vector<DeviceInfo> devices = list_devices();
  if (std::any_of(devices.begin(), devices.end(), is_not_cpu)) return;
  tell(fmt::format(
      "this machine seems to have a GPU from {}, but OpenCL lists none; hetero_gemm --doctor says why",
      gpus.front().vendor->name));
}

std::vector<Run> run_and_show(const Request& request, Runner& runner, const Narrator& narrator) {
  std::vector<Run> runs;
  std::set<std::string> failures_told;
  narrator.say(run_table_heading());
  for (int number = 1; number <= *request.repeat; ++number) {
    const bool traces = request.trace_path || (request.report_path && number == *request.repeat);
    runs.push_back(runner.run({}, traces, ProgressBar(fmt::format("run {}", number)).callback()));
    narrator.say(run_table_rows(number, runs.back().report));
    for (const WorkerReport& worker : runs.back().report.workers) {
      if (!worker.failure || !failures_told.insert(*worker.failure).second) continue;
      tell(fmt::format("{} failed, and its work went to the others: {}", worker.name,
                       first_lines_of_log(*worker.failure)));
    }
  }
  narrator.say("\n" + worker_list(runs.back().report));
  return runs;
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

std::optional<Sweep> sweep_and_show(const Request& request, Runner& runner, const Report& last,
                                    const Narrator& narrator) {
  if (!request.sweep && !request.report_path) return std::nullopt;
  if (last.workers.size() < 2) {
    if (!request.sweep) return std::nullopt;
    throw InputError("--sweep needs an OpenCL device, and none is in use; see --list-devices and --devices");
  }
  Sweep sweep = runner.sweep(*request.repeat, ProgressBar("sweep").callback());
  narrator.say(fmt::format("\n{}\n{}\n", sweep_table(sweep), sweep_conclusion(sweep)));
  return sweep;
}

}  // namespace

int run_multiply(Request request) {
  const Narrator narrator(request);
  check_outputs(request);
  fill_in_defaults(request, narrator);
  Context context(request.options);
  const Operands operands = make_operands(request);
  const Product& product = operands.product;
  const Type type = product.a.type;
  const std::string subject = fmt::format("{}: m = {}, n = {}, k = {}, {}", operands.origin, product.a.rows,
                                          product.b.cols, product.a.cols, type_name(type));
  narrator.say(subject + "\n\n");
  if (device_could_matter(request, product)) {
    context.prepare(type);
    point_to_doctor_if_gpu_is_hidden();
  } else if (!request.a && request.options.devices != "none") {
    narrator.say("This is too small to gain from a device, so none is started.\n\n");
  }

  Runner runner(context, product, request.options.precision.value_or(Precision::strict), request.verify);
  const auto has_failed = [&] { return runner.verdict() && !runner.verdict()->passed(); };
  const std::vector<Run> runs = run_and_show(request, runner, narrator);
  if (!has_failed()) {
    deliver_result(request, operands, runner.result());
  } else if (request.output_path) {
    tell(fmt::format("{} is not written, since the result is wrong", *request.output_path));
  }
  if (request.trace_path) write_file(*request.trace_path, trace_json(runs));
  const std::optional<Sweep> sweep = sweep_and_show(request, runner, runs.back().report, narrator);

  const std::string verdict = runner.verdict() ? describe_verdict(*runner.verdict(), type) : "";
  if (has_failed()) {
    tell(verdict);
  } else if (!verdict.empty()) {
    narrator.say("\n" + verdict + "\n");
  }
  if (request.report_path) {
    const auto devices = request.options.devices == "none" ? std::vector<DeviceInfo>() : list_devices();
    write_file(*request.report_path,
               report_page({subject, describe_host(Machine::real()), devices, runs, sweep, verdict}));
  }
  if (request.json) {
    fmt::print("{}", runs_json(runner.verdict() ? std::optional(!has_failed()) : std::nullopt, runs, sweep));
  }
  return has_failed() ? exit_failed : exit_done;
}

}  // namespace hetero::cli
