#include "engine/contexts.hpp"

#include <fmt/core.h>

#include <climits>
#include <cstdlib>

#include "engine/routines.hpp"
#include "platform/gpus.hpp"

namespace hetero::blas {
namespace {

Context context_with(const std::string& devices) {
  return Context({.devices = devices, .split = Split::automatic(), .cache = "off", .log = Log::off});
}

// A report is where the library says how many threads the affinity mask and the cgroup's quota allow.
int default_threads() {
  Context context = context_with("none");
  return rehearse(context).workers.at(0).units;
}

// Of a word such as "auto". list_devices() starts every driver, so it is kept for when all are wanted.
int count_devices(const std::string& choice) {
  if (choice == "all") return int(list_devices().size());
  if (choice != "auto" && choice != "gpu") return 0;
  // With one GPU or none, all ranks have the same, and so need not wait for a driver to learn which.
  if (choice == "auto" && detail::gpus_in_sight().value_or(2) < 2) return 0;
  Context context = context_with(choice);
  // Pinned memory waits for the devices to be found, and builds no kernel on them.
  const std::vector<char, PinnedAllocator<char>> pinned(choice == "auto" ? 1 : 0, context);
  return int(rehearse(context).workers.size()) - 1;
}

}  // namespace

int thread_limit(ThreadQuery query) {
  // An older BLIS answers -1 until a limit is set.
  if (const int threads = query != nullptr ? query() : 0; threads > 0) return threads;
  for (const char* variable :
       {"BLIS_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const char* text = std::getenv(variable);
    if (const int threads = text != nullptr ? std::atoi(text) : 0; threads > 0) return threads;
  }
  return INT_MAX;
}

Contexts::Contexts(Options options, std::optional<LocalRank> rank)
    : options_(std::move(options)),
      follows_limit_(!options_.threads),
      most_threads_(options_.threads ? *options_.threads : default_threads()) {
  options_.log = Log::off;  // we log BLAS calls, not the gemms that they are made of
  if (rank) {
    if (!options_.threads) options_.threads = most_threads_ = threads_for(*rank, count_cores(most_threads_));
    const std::string choice = options_.devices.value_or("auto");
    options_.devices = devices_for(*rank, choice, count_devices(choice));
    placement_ = fmt::format("hetero_blas: local rank {} of {} has devices={} threads={}\n", rank->index,
                             rank->count, *options_.devices, most_threads_);
  }
}

std::shared_ptr<StartedContext> Contexts::within(int limit) {
  const int threads = follows_limit_ ? std::min(limit, most_threads_) : most_threads_;
  const auto fits = [&](const std::shared_ptr<StartedContext>& workers) {
    return workers && workers->threads == threads;
  };
  if (fits(latest_)) return latest_;
  if (!fits(earlier_)) {
    Options options = options_;
    if (threads < most_threads_) options.threads = threads;
    Context context(options);
    Report rehearsal = rehearse(context);
    earlier_ =
        std::make_shared<StartedContext>(StartedContext{std::move(context), std::move(rehearsal), threads});
  }
  std::swap(latest_, earlier_);
  return latest_;
}

}  // namespace hetero::blas
