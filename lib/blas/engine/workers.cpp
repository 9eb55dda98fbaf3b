#include "engine/workers.hpp"

#include <fmt/core.h>

#include "engine/ranks.hpp"

namespace hetero::blas {
namespace {

// A report is where the library says how many threads the affinity mask and the cgroup's quota allow.
int default_threads() {
  const float one = 1;
  float product = 0;
  Report report;
  Context({.devices = "none", .split = Split::automatic(), .cache = "off", .log = Log::off})
      .gemm(one, col_major(&one, 1, 1), col_major(&one, 1, 1), 0.0F, col_major(&product, 1, 1),
            {.report = &report});
  return report.workers.at(0).units;
}

}  // namespace

Workers start_workers(Options options) {
  options.log = Log::off;  // we log BLAS calls, not the gemms that they are made of
  int threads = options.threads ? *options.threads : default_threads();
  std::string placement;
  if (const std::optional<LocalRank> rank = local_rank()) {
    if (!options.threads) options.threads = threads = threads_for(*rank, count_cores(threads));
    if (options.devices != "none")
      options.devices = devices_for(*rank, options.devices.value_or("auto"), list_devices());
    placement = fmt::format("hetero_blas: local rank {} of {} has devices={} threads={}\n", rank->index,
                            rank->count, *options.devices, threads);
  }
  return {Context(options), threads, placement};
}

}  // namespace hetero::blas
