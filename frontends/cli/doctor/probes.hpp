// The library's questions to the drivers, each asked in a child process with a time limit.
#pragma once

#include <hetero/diagnostics.hpp>
#include <hetero/hetero.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doctor/race.hpp"

namespace hetero::cli {

template <class Item>
struct Probed {
  std::vector<Item> items{};
  std::optional<std::string> failure{};  // as ChildOutcome has it
};

// The child is this program again, with this flag and then the question as its arguments.
inline constexpr std::string_view probe_flag = "--answer-probe";
[[noreturn]] void answer_probe(const std::vector<std::string>& question);

// Why a driver's library cannot be loaded; nothing if it can.
std::optional<std::string> probe_loading(const std::string& library);

// `options` is text for parse_options.
Probed<DeviceInfo> probe_devices(const std::string& options);

// One item.
Probed<FloatSupport> probe_floats(int device, const std::string& options);

// `size` is as examine_kernels takes it.
Probed<KernelTrial> probe_kernels(int device, Type type, std::int64_t size, const std::string& options);

// A product and a solve.
Probed<Race> probe_gain(const std::string& options, Type type);

inline bool is_gpu(const DeviceInfo& device) { return device.kind == DeviceKind::gpu; }

// The devices that the option `devices` names; all of them if it is unset. Throws InputError if a named
// one is not there.
std::vector<DeviceInfo> chosen_devices(std::vector<DeviceInfo> devices,
                                       const std::optional<std::string>& choice);

// The type asked for, or else f32 and f64; in either case only what the device can compute.
std::vector<Type> chosen_types(const DeviceInfo& device, std::optional<Type> choice);

}  // namespace hetero::cli
