#include "cpu/teams.hpp"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace hetero::detail {
namespace {

// Lets threads into a call until it closes, and outlives the call for those that come too late.
class Door {
 public:
  Door(int threads, const std::function<void(int)>& serve) : threads_(threads), serve_(serve) {}

  // Each thread that enters invites two more, so the caller pays for waking only the first ones.
  static void invite(const std::shared_ptr<Door>& door, tbb::task_arena& arena) noexcept {
    for (int i = 0; i < 2; ++i) {
      const int thread = door->invited_++;
      if (thread >= door->threads_) return;
      try {
        arena.enqueue([door, &arena, thread] {
          ++door->inside_;
          if (!door->closed_) {
            invite(door, arena);
            door->serve_(thread);
          }
          --door->inside_;
        });
      } catch (const std::exception&) {
        return;  // fewer threads still finish the call
      }
    }
  }

  void close() {
    closed_ = true;
    while (inside_ > 0) std::this_thread::yield();
  }

 private:
  int threads_;
  const std::function<void(int)>& serve_;
  std::atomic<int> invited_{1};
  std::atomic<int> inside_{0};
  std::atomic<bool> closed_{false};
};

class TbbTeam final : public Team {
 public:
  explicit TbbTeam(int threads) : threads_(threads) {}

  void run(int threads, const std::function<void(int)>& serve) override {
    if (threads > 1) std::call_once(started_, [this] { start(); });
    if (threads == 1 || workers_ == 0) return serve(0);
    // The caller stays outside the arena: it never waits for a slot, and never runs the host's own tasks.
    const auto door = std::make_shared<Door>(std::min(threads, workers_ + 1), serve);
    Door::invite(door, arena_);
    serve(0);
    door->close();
  }

 private:
  void start() {
    // oneTBB prints a warning when asked for more than its limit.
    const auto limit = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
    workers_ = int(std::min<std::size_t>(threads_, limit)) - 1;
    if (workers_ > 0) arena_.initialize(workers_, 0);
  }

  int threads_;
  int workers_ = 0;
  std::once_flag started_;
  tbb::task_arena arena_;
};

class PlainTeam final : public Team {
 public:
  void run(int threads, const std::function<void(int)>& serve) override {
    std::vector<std::jthread> others;
    others.reserve(threads);
    try {
      for (int thread = 1; thread < threads; ++thread) others.emplace_back(serve, thread);
    } catch (const std::system_error&) {
      // Fewer threads still finish the call.
    }
    serve(0);
  }
};

}  // namespace

std::unique_ptr<Team> make_tbb_team(int threads) { return std::make_unique<TbbTeam>(threads); }
std::unique_ptr<Team> make_plain_team() { return std::make_unique<PlainTeam>(); }

}  // namespace hetero::detail
