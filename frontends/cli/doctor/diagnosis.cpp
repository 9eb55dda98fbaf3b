#include "doctor/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/matrix.hpp"
#include "base/words.hpp"
#include "show/tables.hpp"

namespace hetero::cli {
namespace {

bool is_listed(std::string_view vendor, const std::vector<DeviceInfo>& devices) {
  return std::ranges::any_of(devices, [&](const DeviceInfo& device) {
    const std::string names = lower_case(device.vendor + " " + device.name);
    return is_gpu(device) &&
           (contains(names, lower_case(vendor)) || (vendor == "AMD" && contains(names, "advanced micro")));
  });
}

std::string wrapped(std::string_view text, std::size_t indent) {
  constexpr std::size_t line_width = 100;
  std::string result;
  std::size_t column = indent;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word; column += word.size()) {
    if (!result.empty() && column + 1 + word.size() > line_width) {
      result += '\n' + std::string(indent, ' ');
      column = indent;
    } else if (!result.empty()) {
      result += ' ';
      ++column;
    }
    result += word;
  }
  return result + '\n';
}

}  // namespace

Findings list_platforms(const std::vector<DeviceInfo>& devices) {
  Findings findings;
  for (const DeviceInfo& device : devices) {
    findings.push_back({Severity::ok, fmt::format("{}, driver {}, has device {}.", device.platform,
                                                  device.driver, device.index)});
  }
  return findings;
}

Findings judge_gpus(const std::vector<SeenGpu>& gpus, const std::vector<DeviceInfo>& devices,
                    const std::string& advice_without_gpu) {
  const bool has_gpu = std::ranges::any_of(devices, is_gpu);
  Findings findings;
  for (const SeenGpu& gpu : gpus) {
    if (is_listed(gpu.vendor, devices)) {
      findings.push_back({Severity::ok, fmt::format("OpenCL lists the {} GPU.", gpu.vendor)});
      continue;
    }
    findings.push_back(gpu.why_hidden());
    // Beside a GPU that works, this is likely the integrated one, and unused on purpose.
    if (has_gpu) findings.back().severity = Severity::warning;
  }
  if (!findings.empty()) return findings;
  if (has_gpu) return {{Severity::ok, "OpenCL lists a GPU."}};
  return {{Severity::warning, "No GPU from NVIDIA, AMD or Intel was seen.", advice_without_gpu}};
}

Findings diagnose_device(const DeviceInfo& device) {
  Findings findings{{Severity::ok, describe_device(device)}};
  if (!device.has_fp64) {
    findings.push_back({Severity::warning,
                        "It has no double precision (fp64), so f64 and c128 stay on the CPU.",
                        "Pass --type f32 or --type c64 to use it."});
    if (device.platform == "rusticl")
      findings.back().advice +=
          " From Mesa 23.2 on, RUSTICL_FEATURES=fp64 turns it on if the hardware has it.";
  }
  if (device.kind == DeviceKind::accelerator) {
    findings.push_back({Severity::warning,
                        "It is neither a GPU nor a CPU, so it is used only when it is named.",
                        fmt::format("Pass --devices {} to try it.", device.index)});
  }
  return findings;
}

Findings diagnose_floats(const FloatSupport& floats) {
  Findings findings;
  if (!floats.keeps_denormals) {
    findings.push_back({Severity::warning, "In f32 and c64, it may take numbers below 1.2e-38 for zero.",
                        "If your data or its products are that small, scale it up, or use f64."});
  }
  if (!floats.rounds_division) {
    findings.push_back(
        {Severity::warning,
         "In f32 and c64, its division may be off by 2.5 units in the last place, not by half a unit.",
         "Its factorisations and solves lose up to two bits there. Products are not affected."});
  }
  return findings;
}

Findings diagnose_kernels(const DeviceInfo& device, Type type, const Probed<KernelTrial>& trials) {
  const std::string update_driver = fmt::format(
      "Update or reinstall the driver; if it is only slow, raise --timeout. Until then, leave device {} out "
      "of --devices. For a bug "
      "report, --dump-kernels DIR saves the kernels and their logs.",
      device.index);
  if (trials.failure) {
    return {{Severity::problem,
             fmt::format("{}: building and testing the kernels {}.", type_name(type), *trials.failure),
             update_driver}};
  }
  if (trials.items.empty()) {
    return {
        {Severity::problem, fmt::format("{}: no kernel suits this device.", type_name(type)), update_driver}};
  }
  const auto working = std::find_if(trials.items.begin(), trials.items.end(),
                                    [](const KernelTrial& trial) { return !trial.failure; });
  Findings findings;
  for (const KernelTrial& trial : trials.items) {
    const std::string kernel = fmt::format("{}, {} kernel", type_name(type), trial.name);
    if (!trial.failure) {
      findings.push_back({Severity::ok, fmt::format("{}: builds, passes its self-test, {} GFLOP/s", kernel,
                                                    format_rate(trial.gflops))});
      continue;
    }
    // A failure's first line is its cause, and may be followed by the build log.
    const std::size_t line_end = std::min(trial.failure->find('\n'), trial.failure->size());
    const std::string log =
        first_lines_of_log(trial.build_log.empty() ? trial.failure->substr(line_end) : trial.build_log);
    const bool has_fallback = working != trials.items.end();
    findings.push_back(
        {has_fallback ? Severity::warning : Severity::problem,
         fmt::format("{}: {}", kernel, trial.failure->substr(0, line_end)),
         has_fallback
             ? fmt::format("The {} kernel is used instead. A newer driver may mend this one.", working->name)
             : update_driver,
         log});
  }
  return findings;
}

Findings judge_gain(Type type, const Probed<Race>& races) {
  if (races.failure)
    return {{Severity::warning, fmt::format("timing a product and a solve {}", *races.failure)}};
  // Less than this is within what one run differs from the next.
  constexpr double least_gain = 1.2;
  Findings findings;
  int gains = 0;
  for (const Race& race : races.items) {
    std::string text = fmt::format("{} {}, n = {}: {:.3f} s on the CPU alone", type_name(type), race.routine,
                                   race.size, race.cpu_seconds);
    if (race.seconds > 0) {
      text += fmt::format(", and {:.3f} s with the devices, which did {:.0f}%: {:.1f} times as fast",
                          race.seconds, 100 * race.device_share, race.cpu_seconds / race.seconds);
      gains += int(race.device_share > 0 && race.cpu_seconds > least_gain * race.seconds);
    }
    findings.push_back({Severity::ok, text});
  }
  if (gains == std::ssize(races.items)) {
    findings.push_back({Severity::ok, "The devices speed up large products and solves on this machine."});
  } else if (gains > 0) {
    findings.push_back({Severity::ok, "The devices speed up only some work of this size on this machine."});
  } else {
    findings.push_back(
        {Severity::warning,
         races.items.front().seconds > 0 ? "The devices gain nothing at this size." : "No device is in use.",
         "Expect about the speed of a good BLAS on the CPU."});
  }
  return findings;
}

std::string format_finding(const Finding& finding) {
  constexpr std::size_t indent = 11;
  constexpr std::array labels{"ok", "warning", "PROBLEM"};
  std::string text = fmt::format("  {:<9}{}", labels.at(static_cast<std::size_t>(finding.severity)),
                                 wrapped(finding.what, indent));
  if (!finding.advice.empty()) text += std::string(indent, ' ') + wrapped(finding.advice, indent);
  std::istringstream lines(finding.verbatim);
  for (std::string line; std::getline(lines, line);) text += std::string(indent + 2, ' ') + line + '\n';
  return text;
}

}  // namespace hetero::cli
