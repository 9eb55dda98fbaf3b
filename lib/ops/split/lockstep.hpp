// Phases that each have a part for every thread, and follow one another within microseconds. A thread does
// the same part each time, so that its data stays in that core's cache. But a thread may come late or step
// aside, and then the others do its part. Where cores differ in speed there are more parts than threads, and
// whoever has finished its own takes those that are left.
#pragma once

#include <array>
#include <atomic>

#include "core/box.hpp"
#include "core/cpu_tile.hpp"
#include "core/waiting.hpp"

namespace hetero::detail {

class Lockstep {
 public:
  static constexpr int most_parts = 64;

  Lockstep(int threads, int parts) : threads_(threads), parts_(parts) {}

  // One thread's way through the phases. All threads must ask for the same ones.
  class Member {
   public:
    Member(Lockstep& team, int seat, const Pause& pause) : team_(team), seat_(seat), pause_(pause) {}
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member() { team_.present_[seat_] = false; }

    // Returns when function(part) has returned for every part, on some thread; or at once, after a pause has
    // ended the task.
    template <class Function>
    void phase(const Function& function) {
      if (ended_) return;
      if (!team_.present_[seat_].load(std::memory_order_relaxed)) team_.present_[seat_] = true;
      for (int part = seat_; part < team_.parts_; part += team_.threads_) try_part(part, function);
      for (int part = team_.parts_; part-- > team_.threads_;) try_part(part, function);
      for (Index turns = 1; !ended_; ++turns) {
        const bool impatient = turns > turns_before_taking_over;
        bool all_done = true;
        for (int index = 1; index <= team_.parts_; ++index) {
          const int part = seat_ + index < team_.parts_ ? seat_ + index : seat_ + index - team_.parts_;
          if (team_.done_[part].value.load(std::memory_order_acquire) > number_) continue;
          all_done = false;
          const bool absent = !team_.present_[part].load(std::memory_order_relaxed);
          if ((absent || impatient) && try_part(part, function) && !absent) team_.present_[part] = false;
        }
        if (all_done) break;
        spin_briefly();
        if (turns % turns_before_stepping_aside != 0) continue;
        step_aside();
        std::this_thread::yield();
      }
      ++number_;
    }

    // For staging and merging.
    void step_aside() { ended_ = ended_ || !pause_(); }

   private:
    // A turn takes about 0.1 microseconds. Moving a part to another core's cache takes hundreds.
    static constexpr int turns_before_stepping_aside = 128;
    static constexpr int turns_before_taking_over = 4096;

    template <class Function>
    bool try_part(int part, const Function& function) {
      std::atomic<Index>& claimed = team_.claimed_[part].value;
      Index expected = number_;
      if (claimed.load(std::memory_order_relaxed) != number_ ||
          !claimed.compare_exchange_strong(expected, number_ + 1))
        return false;
      function(part);
      team_.done_[part].value.store(number_ + 1, std::memory_order_release);
      return true;
    }

    Lockstep& team_;
    const int seat_;
    const Pause& pause_;
    Index number_ = 0;
    bool ended_ = false;
  };

 private:
  struct alignas(64) Counter {
    std::atomic<Index> value{0};
  };

  const int threads_;
  const int parts_;
  std::array<Counter, most_parts> claimed_;
  std::array<Counter, most_parts> done_;
  std::array<std::atomic<bool>, most_parts> present_{};
};

}  // namespace hetero::detail
