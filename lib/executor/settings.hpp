// The options with every gap filled: the program's choice, else HETERO_OPTIONS, else the default.
#pragma once

#include <hetero/options.hpp>

#include "core/device_choice.hpp"
#include "opencl/device.hpp"

namespace hetero::detail {

// No option names the clock, so this is how a test passes in its own.
inline std::atomic<Clock> clock_of_new_settings{now};

struct Settings {
  DeviceChoice devices;
  std::optional<int> threads;
  Split split;
  std::optional<std::uint64_t> device_memory;
  Precision precision = Precision::strict;
  std::filesystem::path cache;  // empty when it is off, or there is no home
  std::optional<double> timeout;
  bool check = false;
  Log log = Log::off;
  Emulation emulation = Emulation::automatic;
  Clock clock = clock_of_new_settings;

  [[nodiscard]] DeviceSettings for_devices() const {
    return {cache, device_memory, timeout.value_or(default_patience), clock, emulation};
  }
};

}  // namespace hetero::detail
