// The library's questions to the drivers, each asked in a child process with a time limit.
#pragma once

#include <hetero/diagnostics.hpp>
#include <hetero/hetero.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hetero::cli {

template <class Item>
struct Probed {
  std::vector<Item> items{};
  std::optional<std::string> failure{};  // as ChildOutcome has it
};

Probed<DeviceInfo> probe_devices(const Options& options);

// `size` is as examine_kernels takes it.
Probed<KernelTrial> probe_kernels(int device, Type type, std::int64_t size, const Options& options);

// The devices that the option `devices` names; all of them if it is unset. Throws InputError if a named
// one is not there.
std::vector<DeviceInfo> chosen_devices(std::vector<DeviceInfo> devices,
                                       const std::optional<std::string>& choice);

// The type asked for, or else f32 and f64; in either case only what the device can compute.
std::vector<Type> chosen_types(const DeviceInfo& device, std::optional<Type> choice);

}  // namespace hetero::cli
