#include "engine/workers.hpp"

#include <fmt/core.h>

#include "engine/ranks.hpp"
#include "engine/routines.hpp"

namespace hetero::blas {
namespace {

// A report is where the library says how many threads the affinity mask and the cgroup's quota allow.
int default_threads() {
  Context context({.devices = "none", .split = Split::automatic(), .cache = "off", .log = Log::off});
  return rehearse(context, Type::f32).workers.at(0).units;
}

}  // namespace

Workers start_workers(Options options, Type first_type) {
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
  Context context(options);
  // A split that does not fit the devices shows only in a multiply, and by then trsm has changed its result.
  rehearse(context, first_type);
  return {std::move(context), threads, placement};
}

}  // namespace hetero::blas
