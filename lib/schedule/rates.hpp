// How fast a worker is.
#pragma once

#include <array>

#include "core/workload.hpp"

namespace hetero::detail {

// All are seconds per unit, so that smaller is faster throughout. 0 means free, or not seen.
struct Rates {
  double compute = 0;   // per unit of work
  double upload = 0;    // per byte
  double download = 0;  // per byte
  double host = 0;      // of the whole CPU pool, per byte that it stages or merges
  double latency = 0;   // per call

  bool operator==(const Rates&) const = default;
};

inline constexpr std::array rate_fields{&Rates::compute, &Rates::upload, &Rates::download, &Rates::host,
                                        &Rates::latency};

inline Rates rates_from(const Cost& cost, double work) {
  const auto per = [](double seconds, double amount) { return amount > 0 ? seconds / amount : 0; };
  return {per(cost.compute_seconds, work), per(cost.upload_seconds, cost.upload_bytes),
          per(cost.download_seconds, cost.download_bytes),
          per(cost.host_seconds, cost.upload_bytes + cost.download_bytes)};
}

// Worker 0 is always the CPU pool; the others are devices.
inline constexpr int cpu_worker = 0;

struct Profile {
  Rates rates;
  double least_work = 0;  // the smallest tile that keeps all of the worker's cores busy
  Grid grid{};
  bool known = true;  // false: the rates are a guess, so the worker starts with small tiles

  bool operator==(const Profile&) const = default;

  // The size of a first tile, which must not risk much of the call on a guess.
  [[nodiscard]] double trial_work(const Workload& workload) const {
    const double one_grain = workload.work_of(workload.grain[row_axis], workload.grain[col_axis]);
    return std::min(least_work, std::max(workload.work(workload.whole) / 16, one_grain));
  }
};

}  // namespace hetero::detail
