#include "doctor/probes.hpp"

#include <fmt/core.h>
#include <uv.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/errors.hpp"
#include "base/matrix.hpp"
#include "base/words.hpp"
#include "doctor/child_process.hpp"
#include "platform/file.hpp"

namespace hetero {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, index, name, vendor, platform, driver, kind, compute_units,
                                   memory_bytes, has_fp64)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FloatSupport, keeps_denormals, rounds_division)

void to_json(nlohmann::json& json, const KernelTrial& trial) {
  json = {trial.name, trial.source, trial.build_options, trial.build_log, trial.binary, trial.gflops};
  if (trial.failure) json.push_back(*trial.failure);
}

void from_json(const nlohmann::json& json, KernelTrial& trial) {
  trial = {json[0], json[1], json[2], json[3], json[4], {}, json[5]};
  if (json.back().is_string()) trial.failure = json.back();
}

}  // namespace hetero

namespace hetero::cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Race, routine, size, cpu_seconds, seconds, device_share)

namespace {

constexpr double seconds_to_start = 60;

// The library gives up on a silent driver by itself, and says more when it does. This is for a driver that
// hangs where the library cannot see it.
double child_seconds(const std::string& options, double usual_seconds) {
  constexpr double timeouts_per_probe = 4;
  const std::optional<double> timeout = parse_options(options).timeout;
  return timeout ? 1 + timeouts_per_probe * *timeout : usual_seconds;
}

// The answer is a list of items, or else the text of an error. It travels as CBOR, which holds any bytes.
template <class Item>
Probed<Item> ask(std::vector<std::string> question, double seconds) {
  question.insert(question.begin(), {path_of_this_program(), std::string(probe_flag)});
  const ChildOutcome outcome = run_child(question, seconds);
  if (outcome.failure) return {{}, outcome.failure};
  if (outcome.answer.empty()) return {{}, "ended the process"};
  const auto answer = nlohmann::json::from_cbor(outcome.answer);
  if (answer.is_string()) return {{}, "failed: " + answer.get<std::string>()};
  return {answer.get<std::vector<Item>>()};
}

std::vector<std::string> faults_of_driver(const std::string& library) {
  uv_lib_t driver{};
  if (uv_dlopen(library.c_str(), &driver) != 0) return {std::string(trimmed(uv_dlerror(&driver)))};
  void* entry = nullptr;
  if (uv_dlsym(&driver, "clGetExtensionFunctionAddress", &entry) != 0) return {"it is not an OpenCL driver"};
  return {};
}

nlohmann::json answer_to(const std::vector<std::string>& question) {
  try {
    if (question.at(0) == "load") return faults_of_driver(question.at(1));
    if (question.at(0) == "devices") return list_devices();
    if (question.at(0) == "floats")
      return std::vector{float_support(std::stoi(question.at(1)), parse_options(question.at(2)))};
    if (question.at(0) == "gain")
      return run_races(parse_options(question.at(2)), static_cast<Type>(std::stoi(question.at(1))));
    return examine_kernels(std::stoi(question.at(1)), static_cast<Type>(std::stoi(question.at(2))),
                           std::stoll(question.at(3)), parse_options(question.at(4)));
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

void answer_probe(const std::vector<std::string>& question) {
  const detail::File parent = detail::adopt_descriptor(answer_descriptor, "wb");
  if (!parent) throw InputError(fmt::format("{} is for the use of --doctor", probe_flag));
  const std::vector<std::uint8_t> answer = nlohmann::json::to_cbor(answer_to(question));
  const bool is_sent =
      std::fwrite(answer.data(), answer.size(), 1, parent.get()) == 1 && std::fflush(parent.get()) == 0;
  std::_Exit(is_sent ? exit_done : exit_failed);  // a driver's exit handlers may hang
}

std::optional<std::string> probe_loading(const std::string& library) {
  constexpr double seconds_to_load = 20;
  const Probed<std::string> faults = ask<std::string>({"load", library}, seconds_to_load);
  if (faults.failure) return "it " + *faults.failure;
  if (faults.items.empty()) return std::nullopt;
  return faults.items.front();
}

Probed<DeviceInfo> probe_devices(const std::string& options) {
  return ask<DeviceInfo>({"devices"}, child_seconds(options, seconds_to_start));
}

Probed<FloatSupport> probe_floats(int device, const std::string& options) {
  return ask<FloatSupport>({"floats", std::to_string(device), options},
                           child_seconds(options, seconds_to_start));
}

Probed<KernelTrial> probe_kernels(int device, Type type, std::int64_t size, const std::string& options) {
  constexpr double seconds_to_build = 120;
  return ask<KernelTrial>({"kernels", std::to_string(device), std::to_string(static_cast<int>(type)),
                           std::to_string(size), options},
                          child_seconds(options, seconds_to_build));
}

Probed<Race> probe_gain(const std::string& options, Type type) {
  constexpr double seconds_to_race = 180;
  return ask<Race>({"gain", std::to_string(static_cast<int>(type)), options},
                   seconds_to_race + child_seconds(options, 0));
}

std::vector<DeviceInfo> chosen_devices(std::vector<DeviceInfo> devices,
                                       const std::optional<std::string>& choice) {
  if (!choice || choice == "all") return devices;
  if (choice == "none") return {};
  if (choice == "auto" || choice == "gpu") {
    std::erase_if(devices, std::not_fn(is_gpu));
    return devices;
  }
  std::vector<DeviceInfo> chosen;
  std::istringstream list(*choice);
  for (std::string index; std::getline(list, index, ',');) {
    if (std::stoul(index) >= devices.size()) {
      throw InputError(
          fmt::format("there is no device {}; --list-devices shows those that are there", index));
    }
    chosen.push_back(devices[std::stoul(index)]);
  }
  return chosen;
}

std::vector<Type> chosen_types(const DeviceInfo& device, std::optional<Type> choice) {
  std::vector<Type> types = choice ? std::vector{*choice} : std::vector{Type::f32, Type::f64};
  if (!device.has_fp64) std::erase_if(types, is_double);
  return types;
}

}  // namespace hetero::cli
