#include "doctor/windows/drivers.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <fstream>

#include "platform/windows/registry.hpp"

namespace hetero::cli {
namespace {

constexpr std::string_view install_64_bits =
    "Install the 64-bit driver from the GPU's maker. A 64-bit program cannot use a 32-bit one.";

struct RegisteredDriver {
  std::string library;
  std::string place;
  bool is_disabled = false;
};

// Where the loader looks. 32-bit programs have entries of their own.
std::vector<RegisteredDriver> registered_drivers(bool for_32_bits) {
  std::vector<RegisteredDriver> drivers;
  const std::string value = for_32_bits ? "OpenCLDriverNameWow" : "OpenCLDriverName";
  for (auto devices : {detail::display_adapters(), detail::software_components()}) {
    for (auto& [id, driver] : devices) {
      if (driver.contains(value)) drivers.push_back({driver[value], "The driver of " + driver["DriverDesc"]});
    }
  }
  const std::string key =
      fmt::format(R"(SOFTWARE\{}Khronos\OpenCL\Vendors)", for_32_bits ? R"(WOW6432Node\)" : "");
  for (const auto& [library, disabled] : detail::read_registry(key))
    drivers.push_back({library, R"(HKLM\)" + key, disabled != "0"});
  return drivers;
}

// By the machine type in its PE header, since the system's own message depends on the language.
bool is_32_bit(const std::string& library) {
  constexpr int place_of_header_offset = 0x3c;
  constexpr std::string_view x86_header("PE\0\0\x4c\x01", 6);
  std::ifstream file(library, std::ios::binary);
  std::uint32_t offset = 0;
  std::string header(x86_header.size(), '\0');
  file.seekg(place_of_header_offset).read(reinterpret_cast<char*>(&offset), sizeof offset);
  file.seekg(offset).read(header.data(), std::ssize(header));
  return header == x86_header;
}

Finding diagnose_driver(const RegisteredDriver& driver) {
  const std::string entry = fmt::format("{} names {}", driver.place, driver.library);
  if (driver.is_disabled)
    return {Severity::warning, entry + ", but turns it off.", "Set that value to the DWORD 0 to use it."};
  if (is_32_bit(driver.library))
    return {Severity::problem, entry + ", which is a 32-bit driver.", std::string(install_64_bits)};
  if (const auto reason = probe_loading(driver.library)) {
    return {Severity::problem, fmt::format("{}, which cannot be loaded: {}", entry, *reason),
            "Reinstall that driver. If it was removed on purpose, delete this value too."};
  }
  return {Severity::ok, entry + ", which loads."};
}

}  // namespace

Findings diagnose_drivers() {
  Findings findings;
  for (const RegisteredDriver& driver : registered_drivers(false))
    findings.push_back(diagnose_driver(driver));
  if (!findings.empty()) return findings;
  for (const RegisteredDriver& driver : registered_drivers(true)) {
    findings.push_back({Severity::problem,
                        fmt::format("Only a 32-bit driver is registered: {}.", driver.library),
                        std::string(install_64_bits)});
  }
  if (!findings.empty()) return findings;
  return {{Severity::warning, "The registry names no OpenCL driver.",
           "The driver from the GPU's maker has one. The one that Windows installs by itself may not."}};
}

}  // namespace hetero::cli
