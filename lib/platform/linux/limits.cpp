#include "platform/linux/limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>

namespace hetero::detail {
namespace {

// "max" and -1 both mean no limit, and both read as no positive number.
std::optional<int> quota_in(const std::filesystem::path& folder) {
  std::string quota;
  std::string period;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  const long long allowed = std::atoll(quota.c_str());
  const long long each = std::atoll(period.c_str());
  if (allowed <= 0 || each <= 0) return std::nullopt;
  return int(std::min((allowed - 1) / each + 1, 1LL << 20));
}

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

std::optional<int> cgroup_quota(const std::filesystem::path& root) {
  std::optional<int> tightest;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is id:controllers:path, with no controllers under version 2.
  for (std::string line; std::getline(groups, line);) {
    const auto first = line.find(':');
    const auto second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const auto mount = root / "sys/fs/cgroup" / controllers;
    for (auto group = std::filesystem::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      if (const auto quota = quota_in(mount / group)) tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return tightest;
}

double memory_within_limits(const std::filesystem::path& root) {
  const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const double free_kib = number_after(root / "proc/meminfo", "MemAvailable:").value_or(installed / 1024);
  double bytes = std::min(1024 * free_kib, room_in_cgroups(root));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return bytes;
}

}  // namespace hetero::detail
