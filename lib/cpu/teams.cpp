#include "cpu/teams.hpp"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <list>
#include <mutex>
#include <thread>

#include "platform/thread.hpp"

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

  [[nodiscard]] int limit() const override {
    return tbb_limit() < tbb::info::default_concurrency() ? tbb_limit() : INT_MAX;
  }

  void run(int threads, const std::function<void(int)>& serve) override {
    // oneTBB prints a warning when asked for more than its limit.
    threads = std::min(threads, tbb_limit());
    if (threads == 1) return serve(0);
    std::call_once(started_, [this] {
      arena_.initialize(std::max(1, std::min(threads_, tbb::info::default_concurrency()) - 1), 0);
    });
    // The caller stays outside the arena: it never waits for a slot, and never runs the host's own tasks.
    const auto door = std::make_shared<Door>(threads, serve);
    Door::invite(door, arena_);
    serve(0);
    door->close();
  }

 private:
  static int tbb_limit() {
    return int(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  }

  int threads_;
  std::once_flag started_;
  tbb::task_arena arena_;
};

class PlainTeam final : public Team {
 public:
  [[nodiscard]] int limit() const override { return INT_MAX; }

  void run(int threads, const std::function<void(int)>& serve) override {
    std::list<Thread> others;
    try {
      for (int thread = 1; thread < threads; ++thread) others.emplace_back([&, thread] { serve(thread); });
    } catch (const std::exception&) {
      // Fewer threads still finish the call.
    }
    serve(0);
    for (Thread& other : others) other.join();
  }
};

}  // namespace

std::unique_ptr<Team> make_tbb_team(int threads) { return std::make_unique<TbbTeam>(threads); }
std::unique_ptr<Team> make_plain_team() { return std::make_unique<PlainTeam>(); }

}  // namespace hetero::detail
