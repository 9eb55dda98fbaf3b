#include "platform/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "platform/linux/libraries.hpp"
#include "platform/linux/limits.hpp"

namespace hetero::detail {
namespace {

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

Affinities affinities(int otherwise) {
  const auto cores_of = [](pid_t process, int unknown) {
    cpu_set_t set;
    return sched_getaffinity(process, sizeof set, &set) == 0 ? CPU_COUNT(&set) : unknown;
  };
  const int own = cores_of(0, otherwise);
  // No launcher binds process 1, so its mask is the machine's, or the container's.
  return {own, std::max(own, cores_of(1, own))};
}

bool is_pinned_by_openmp() { return places_beyond_affinity != nullptr; }

void unpin_this_thread() {
  if (is_pinned_by_openmp()) sched_setaffinity(0, sizeof(cpu_set_t), places_beyond_affinity);
}

int allowed_cores() {
  const int cores = affinity_count();
  return std::min(cores, cgroup_quota("/").value_or(cores));
}

}  // namespace hetero::detail
