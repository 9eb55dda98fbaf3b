// The options with every gap filled: the program's choice, else HETERO_OPTIONS, else the default.
#pragma once

#include <filesystem>
#include <hetero/options.hpp>

#include "core/device_choice.hpp"

namespace hetero::detail {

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
};

// These throw Error for a value that makes no sense.
Settings resolve(const Options& options);
void validate(const Split& split);

}  // namespace hetero::detail
