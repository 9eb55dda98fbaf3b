// What can be seen of a Linux machine's GPUs and OpenCL drivers without starting one.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::cli {

// Everything that the checks look at, so that a test can stand in for it.
struct Machine {
  std::filesystem::path root;  // of the file system
  std::map<std::string, std::string> environment{};
  // Each gives the system's reason, or nothing if it works.
  std::function<std::optional<std::string>(const std::filesystem::path&)> why_not_openable{};
  std::function<std::optional<std::string>(const std::string&)> why_not_loadable{};

  static Machine real();

  [[nodiscard]] std::filesystem::path under_root(const std::filesystem::path& path) const;
  [[nodiscard]] bool has(const std::filesystem::path& path) const;
  [[nodiscard]] std::string first_line(const std::filesystem::path& path) const;
  [[nodiscard]] std::vector<std::filesystem::path> list(const std::filesystem::path& folder) const;  // sorted
  [[nodiscard]] std::string variable(const std::string& name) const;
};

struct GpuVendor {
  std::string_view name;
  std::string_view pci_id;
  std::vector<std::string_view> libraries;  // its OpenCL drivers
  std::string_view icd_name;
  std::string_view how_to_install;
};

struct GpuSighting {
  const GpuVendor* vendor = nullptr;
  std::vector<std::filesystem::path> nodes{};  // none if no kernel driver serves it here
};

// At most one for each vendor.
std::vector<GpuSighting> find_gpus(const Machine& machine);

// The path of a library in the usual folders, or on LD_LIBRARY_PATH.
std::optional<std::filesystem::path> find_library(const Machine& machine, std::string_view name);

struct IcdFile {
  std::filesystem::path path;
  std::string library;
};

// The folder that the loader reads, and what it finds there or is given in the environment.
std::filesystem::path icd_folder(const Machine& machine);
std::vector<IcdFile> find_icd_files(const Machine& machine);

}  // namespace hetero::cli
