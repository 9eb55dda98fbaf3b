#include "base/memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <string>

#include "base/errors.hpp"
#include "base/words.hpp"

namespace hetero::cli {
namespace {

// The number after `key`, in a file such as /proc/meminfo.
std::optional<double> number_after(const std::filesystem::path& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (double number = 0; word == key && file >> number) return number;
  }
  return std::nullopt;
}

// Cached files count towards the limit too, but give way.
double room_in_cgroup(const std::filesystem::path& group, bool is_version_2) {
  double limit = 0;
  if (!(std::ifstream(group / (is_version_2 ? "memory.max" : "memory.limit_in_bytes")) >> limit))
    return HUGE_VAL;
  return std::max(
      0.0, limit - number_after(group / "memory.stat", is_version_2 ? "anon" : "total_rss").value_or(0));
}

// Slurm and systemd set the limit on a group somewhere between the process's own and the root.
double room_in_cgroups(const std::filesystem::path& root) {
  double room = HUGE_VAL;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controller, path; std::getline(groups, id, ':') &&
                                         std::getline(groups, controller, ':') &&
                                         std::getline(groups, path);) {
    if (!controller.empty() && controller != "memory") continue;
    std::filesystem::path group = root / "sys/fs/cgroup" / controller;
    for (const auto& name : "." / std::filesystem::path(path).relative_path())
      room = std::min(room, room_in_cgroup(group /= name, controller.empty()));
  }
  return room;
}

}  // namespace

double available_memory(const std::filesystem::path& root) {
  const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const double free_kib = number_after(root / "proc/meminfo", "MemAvailable:").value_or(installed / 1024);
  double bytes = std::min(1024 * free_kib, room_in_cgroups(root));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return bytes;
}

void require_memory(std::string_view what, double bytes, double available) {
  if (bytes <= available) return;
  throw InputError(fmt::format("{} would need {} of memory, but only {} is available", what,
                               format_bytes(bytes), format_bytes(available)));
}

}  // namespace hetero::cli
