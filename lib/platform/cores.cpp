#include "platform/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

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

int affinity_count() {
#if defined(__linux__)
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return int(std::max(1U, std::thread::hardware_concurrency()));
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

int allowed_cores(const std::filesystem::path& root) {
  const int cores = affinity_count();
  return std::min(cores, cgroup_quota(root).value_or(cores));
}

}  // namespace hetero::detail
