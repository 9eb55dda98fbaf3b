// Reads HKEY_LOCAL_MACHINE, in UTF-8. What is missing or may not be read is empty.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace hetero::detail {

// A number is in decimal, and a list of strings has its first.
using RegistryValues = std::map<std::string, std::string>;
RegistryValues read_registry(const std::string& key);

struct InstalledDevice {
  std::string hardware_id;  // such as PCI\VEN_10DE&DEV_2684
  RegistryValues driver;
};

// Those that are in the machine now. Some drivers register OpenCL through a software component.
std::vector<InstalledDevice> display_adapters();
std::vector<InstalledDevice> software_components();

}  // namespace hetero::detail
