// Hands out the tiles of one step. It starts from a plan and, if adaptive, moves tiles between workers as
// their real speeds show. It owns no thread and no clock: times are seconds since the call began.
#pragma once

#include "schedule/agenda.hpp"
#include "schedule/plan.hpp"

namespace hetero::detail {

class Partitioner {
 public:
  // A worker whose speed is not known takes part even if the plan gives it nothing.
  Partitioner(const Workload& workload, std::span<const Profile> profiles, const Plan& plan, bool adaptive);
  Partitioner(const Partitioner&) = delete;
  Partitioner& operator=(const Partitioner&) = delete;

  // An active worker must keep asking until the call is done. The CPU asks only when it has no tile; a
  // device may ask sooner, to keep its pipeline full.
  std::optional<Box> next(int worker, double now);

  // The worker's oldest tile is done.
  void finish(int worker, const Cost& cost, double now);

  // The device is lost, with these parts of its running tiles. From now on the call is adaptive.
  void fail(int worker, std::span<const Box> unfinished);

  // Lets the workers that the plan left out take tiles too: for a call that runs far behind.
  void activate_all();

  [[nodiscard]] bool active(int worker) const { return agendas_[worker].active; }
  [[nodiscard]] bool done() const;
  [[nodiscard]] std::optional<Rates> measured(int worker) const { return agendas_[worker].measured(); }

 private:
  struct Survey;

  [[nodiscard]] Survey survey(double now) const;
  [[nodiscard]] double safe_seconds(int worker, const Survey& survey) const;
  [[nodiscard]] double fraction_to_take(int worker, const Box& tile, const Survey& survey) const;
  [[nodiscard]] bool another_is_sooner(int worker, const Box& tile, const Survey& survey) const;
  [[nodiscard]] bool not_worth_the_risk(int worker, const Box& tile, const Survey& survey) const;
  void withdraw(int worker, const Survey& survey);
  void plan_again();
  bool steal(int thief, const Survey& survey);
  void move_tile(int from, std::size_t index, const Box& part, int to);
  Box start(int worker, Box tile, double now);

  Workload workload_;
  std::vector<Agenda> agendas_;
  bool adaptive_;
};

}  // namespace hetero::detail
