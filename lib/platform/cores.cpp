#include "platform/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "platform/libraries.hpp"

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

cpu_set_t affinity() {
  cpu_set_t set{};
  if (sched_getaffinity(0, sizeof set, &set) == 0) return set;
  for (unsigned core = 0; core < std::max(1U, std::thread::hardware_concurrency()); ++core)
    CPU_SET(core, &set);
  return set;
}

// A runtime that pins the main thread still knows, as its places, the cores that the process had before.
cpu_set_t openmp_places() {
  cpu_set_t set{};
  const std::array asks_to_pin{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  if (std::ranges::none_of(asks_to_pin, std::getenv)) return set;
  for (const Library& library : Library::all()) {
    const auto places = reinterpret_cast<int (*)()>(library.symbol("omp_get_num_places"));
    const auto size_of = reinterpret_cast<int (*)(int)>(library.symbol("omp_get_place_num_procs"));
    const auto cores_of = reinterpret_cast<void (*)(int, int*)>(library.symbol("omp_get_place_proc_ids"));
    if (places == nullptr || size_of == nullptr || cores_of == nullptr) continue;
    for (int place = 0; place < places(); ++place) {
      std::vector<int> cores(size_of(place));
      cores_of(place, cores.data());
      for (const int core : cores) CPU_SET(core, &set);
    }
  }
  return set;
}

// As allowed_cores() last found them. Never freed, since a thread may start during the exit.
std::atomic<const cpu_set_t*> places_beyond_affinity{nullptr};

int affinity_count() {
  const cpu_set_t own = affinity();
  if (places_beyond_affinity == nullptr) {
    const cpu_set_t places = openmp_places();
    if (CPU_COUNT(&places) > CPU_COUNT(&own)) places_beyond_affinity = new cpu_set_t(places);
  }
  return CPU_COUNT(is_pinned_by_openmp() ? places_beyond_affinity.load() : &own);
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

bool is_pinned_by_openmp() { return places_beyond_affinity != nullptr; }

void unpin_this_thread() {
  if (is_pinned_by_openmp()) sched_setaffinity(0, sizeof(cpu_set_t), places_beyond_affinity);
}

int allowed_cores(const std::filesystem::path& root) {
  const int cores = affinity_count();
  return std::min(cores, cgroup_quota(root).value_or(cores));
}

}  // namespace hetero::detail
