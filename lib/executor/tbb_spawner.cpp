#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <climits>
#include <list>
#include <optional>

#include "core/waiting.hpp"
#include "executor/spawner.hpp"

namespace hetero::detail {
namespace {

// Callers stay outside the arena: they never wait for a slot, and never run the host's own tasks.
class TbbSpawner final : public Spawner {
 public:
  explicit TbbSpawner(int threads) : threads_(threads) {}

  [[nodiscard]] int limit() const override {
    return tbb_limit() < tbb_cores().value_or(INT_MAX) ? tbb_limit() : INT_MAX;
  }

  void spawn(std::function<void()> function) override {
    // oneTBB prints a warning when asked for more than its limit, so the arena grows only as that does.
    const int workers = std::min(threads_, tbb_limit()) - 1;
    if (workers < 1) throw std::runtime_error("oneTBB may start no worker");
    std::unique_lock lock(lock_);
    if (workers > workers_) {
      arenas_.emplace_back(workers, 0).initialize();
      workers_ = workers;
    }
    tbb::task_arena& arena = arenas_.back();
    lock.unlock();
    arena.enqueue(std::move(function));
  }

 private:
  // oneTBB counts them once. If memory runs out meanwhile, every later call of it hangs.
  static std::optional<int> tbb_cores() {
    static const auto cores = []() -> std::optional<int> {
      try {
        return tbb::info::default_concurrency();
      } catch (const std::bad_alloc&) {
        return std::nullopt;
      }
    }();
    return cores;
  }

  static int tbb_limit() {
    if (!tbb_cores()) return 1;
    return int(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  }

  const int threads_;
  SpinLock lock_;
  int workers_ = 0;
  std::list<tbb::task_arena> arenas_;
};

}  // namespace

std::unique_ptr<Spawner> make_tbb_spawner(int threads) { return std::make_unique<TbbSpawner>(threads); }

}  // namespace hetero::detail
