// One worker's tiles during a call, and what they show of its speed.
#pragma once

#include <deque>
#include <optional>

#include "schedule/forecast.hpp"

namespace hetero::detail {

// How a worker's call looks from one moment.
struct Outlook {
  Rates rates;               // slowed, if a tile is overdue
  Holdings holdings;         // after all its tiles
  Clocks committed;          // after the tiles that it is running
  Clocks planned;            // and after those that wait
  double finish = 0;         // of all its tiles; now, if it has none
  double speed = 0;          // work per second, transfers included
  double link_slack = 1e30;  // how long the waiting tiles' uploads can be put off before computing stalls
  double host_load = 0;      // the part of the CPU pool's time that it takes

  // When one more tile would be done: if it came last, or if it came next.
  [[nodiscard]] double finish_with(const Box& tile, double now) const {
    return finish_after(planned, holdings.load_of(tile), now);
  }
  [[nodiscard]] double finish_ahead_of_waiting(const Load& load, double now) const {
    return finish_after(committed, load, now);
  }

  [[nodiscard]] double finish_after(Clocks clocks, const Load& load, double now) const {
    clocks.add(load, rates, now);
    return clocks.finish(rates);
  }
};

class Agenda {
 public:
  Agenda(const Workload& workload, const Profile& profile);

  std::deque<Box> waiting;  // its own, in order, until another worker takes them from the back
  bool active = false;      // asks for tiles
  bool lost = false;
  bool outpaced = false;  // its last look at the others' tiles found none that it could finish sooner

  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const Holdings& holdings() const { return holdings_; }
  [[nodiscard]] bool running() const { return !running_.empty(); }
  [[nodiscard]] double finished_work() const { return finished_work_; }
  [[nodiscard]] bool unmeasured() const { return !profile_.known && finished_.empty(); }

  void start(const Box& tile, double now);

  // Ends the oldest running tile. Rates are averaged over about `memory_seconds`.
  void finish(const Cost& cost, double now, double memory_seconds);

  void drop_running() { running_.clear(); }

  // `slowdown` is for the CPU, which computes only in the time that staging leaves it.
  [[nodiscard]] Outlook outlook(double now, double slowdown) const;

  // The rates over all finished tiles; none if there were none.
  [[nodiscard]] std::optional<Rates> measured() const;

 private:
  struct Started {
    Load load;
    double at;
  };

  Profile profile_;
  Holdings holdings_;
  std::deque<Started> running_;
  std::vector<Started> finished_;
  Clocks clocks_;  // after the finished tiles
  Cost cost_;
  double finished_work_ = 0;
  double last_finish_ = 0;
};

}  // namespace hetero::detail
