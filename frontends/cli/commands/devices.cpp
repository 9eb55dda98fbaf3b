// The commands that are about devices, not matrices.
#include <fmt/core.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/output_file.hpp"
#include "base/words.hpp"
#include "commands/commands.hpp"
#include "commands/report.hpp"
#include "doctor/system.hpp"
#include "show/json.hpp"
#include "show/page.hpp"
#include "show/tables.hpp"

namespace hetero::cli {
namespace {

constexpr double tuning_seconds_per_device = 60;

// A dump needs the build, not a steady timing.
constexpr std::int64_t dump_test_size = 128;

void print_now(std::string_view text) {
  fmt::print("{}", text);
  std::fflush(stdout);
}

// Each chosen device with each chosen type that it can compute. Throws InputError if that is nothing.
std::vector<std::pair<DeviceInfo, std::vector<Type>>> chosen_work(const std::vector<DeviceInfo>& devices,
                                                                  const Request& request) {
  std::vector<std::pair<DeviceInfo, std::vector<Type>>> work;
  for (const DeviceInfo& device : chosen_devices(devices, request.options.devices)) {
    const std::vector<Type> types = chosen_types(device, request.type);
    if (types.empty()) {
      tell(fmt::format("skipped device {}, which has no double precision", device.index));
    } else {
      work.emplace_back(device, types);
    }
  }
  if (work.empty()) throw InputError("there is no OpenCL device for this; see --list-devices and --doctor");
  return work;
}

std::string trial_line(const KernelTrial& trial) {
  const std::string outcome = trial.failure ? "failed" : format_rate(trial.gflops) + " GFLOP/s";
  return fmt::format("{:>15}  {} {}{}\n", outcome, trial.name, trial.build_options,
                     trial.failure ? ": " + trial.failure->substr(0, trial.failure->find('\n')) : "");
}

void dump_trial(const std::filesystem::path& stem, const KernelTrial& trial) {
  const bool is_ptx = contains(trial.binary.substr(0, 1024), "\n.target sm_");
  write_file(stem.string() + ".cl", trial.source);
  write_file(stem.string() + ".options", trial.build_options + '\n');
  write_file(stem.string() + ".log", trial.build_log + (trial.failure ? "\n" + *trial.failure + "\n" : ""));
  if (is_ptx) {
    write_file(stem.string() + ".ptx", trial.binary.substr(0, trial.binary.find('\0')));
  } else if (!trial.binary.empty()) {
    write_file(stem.string() + ".bin", trial.binary);
  }
  print_now(fmt::format("{}.*{}\n", stem.string(), trial.failure ? " (failed; see its log)" : ""));
}

}  // namespace

int run_list_devices(const Request& request) {
  const std::vector<DeviceInfo> devices = list_devices();
  fmt::print("{}", request.json ? devices_json(devices) : device_list(devices));
  return exit_done;
}

int run_doctor(const Request& request) {
  if (request.report_path) check_report_path(request);
  std::string transcript;
  const auto say = [&](std::string_view text) {
    print_now(text);
    transcript += text;
  };
  int problems = 0;
  const auto show = [&](const Findings& findings) {
    for (const Finding& finding : findings) {
      say(format_finding(finding));
      problems += finding.severity == Severity::problem ? 1 : 0;
    }
  };
  const auto show_section = [&](std::string_view heading, const Findings& findings) {
    say(fmt::format("{}\n", heading));
    show(findings);
  };
  diagnose_installation(show_section);
  const Probed<DeviceInfo> devices = probe_devices(request.options_text);
  diagnose_listing(devices, show_section);
  if (!devices.failure) {
    for (const DeviceInfo& device : chosen_devices(devices.items, request.options.devices)) {
      show_section(fmt::format("Device {}: {}", device.index, device.name), diagnose_device(device));
      for (const FloatSupport& floats : probe_floats(device.index, request.options_text).items)
        show(diagnose_floats(floats));
      for (const Type type : chosen_types(device, request.type)) {
        show(diagnose_kernels(device, type, probe_kernels(device.index, type, 0, request.options_text)));
      }
    }
  }
  say(problems == 0 ? "\nNo problem found.\n" : fmt::format("\n{} found.\n", count_of(problems, "problem")));
  if (!devices.failure) {
    const Type type = request.type == Type::f32 ? Type::f32 : Type::f64;
    show_section("\nVerdict", judge_gain(type, probe_gain(request.options_text, type)));
  }
  if (request.report_path) {
    write_file(*request.report_path,
               doctor_page({request.command_line, {}, describe_host(), devices.items}, transcript));
  }
  return problems == 0 ? exit_done : exit_failed;
}

int run_tune(const Request& request) {
  if (request.options.cache == "off") throw InputError("--tune stores its result in the cache, which is off");
  std::vector<DeviceInfo> devices = list_devices();
  // As in a multiply, an OpenCL CPU device counts only when asked for or when there is nothing else.
  if (const auto gpus = chosen_devices(devices, "auto"); !request.options.devices && !gpus.empty())
    devices = gpus;
  for (const auto& [device, types] : chosen_work(devices, request)) {
    const double seconds = tuning_seconds_per_device / static_cast<double>(types.size());
    for (const Type type : types) {
      print_now(fmt::format("Tuning {} on device {}, {}, for about {:.0f} s\n", type_name(type), device.index,
                            device.name, seconds));
      const KernelTrial best =
          tune(device.index, type, seconds, request.options, [](const KernelTrial& trial) {
            throw_if_interrupted();
            print_now(trial_line(trial));
          });
      if (best.failure)
        throw RunError(fmt::format("no kernel works on device {}: {}", device.index, *best.failure));
      print_now("Stored the fastest:\n" + trial_line(best));
    }
  }
  return exit_done;
}

int run_dump_kernels(const Request& request) {
  const Probed<DeviceInfo> devices = probe_devices(request.options_text);
  if (devices.failure) throw RunError(fmt::format("listing the devices {}", *devices.failure));
  const auto work = chosen_work(devices.items, request);
  const std::filesystem::path folder = request.dump_folder;
  if (std::error_code error; !std::filesystem::create_directories(folder, error) && error) {
    throw InputError(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
  }
  int status = exit_done;
  for (const auto& [device, types] : work) {
    for (const Type type : types) {
      const Probed<KernelTrial> trials =
          probe_kernels(device.index, type, dump_test_size, request.options_text);
      if (trials.failure) {
        tell(fmt::format("device {}, {}: building the kernels {}", device.index, type_name(type),
                         *trials.failure));
        status = exit_failed;
      }
      for (const KernelTrial& trial : trials.items) {
        dump_trial(folder / fmt::format("device{}-{}-{}", device.index, type_name(type), trial.name), trial);
      }
    }
  }
  return status;
}

}  // namespace hetero::cli
