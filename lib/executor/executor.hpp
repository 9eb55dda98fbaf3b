// Takes a task through one call: musters the workers, decides the split, runs it, and learns from it.
#pragma once

#include <hetero/hetero.hpp>

#include "core/team.hpp"
#include "executor/settings.hpp"
#include "executor/shared_model.hpp"
#include "executor/work.hpp"
#include "opencl/device_set.hpp"
#include "schedule/decision.hpp"

namespace hetero::detail {

// Whether a call with an automatic split uses the devices, and what it does if they have not been started.
enum class Start { never, if_started, in_background, and_wait };

class Executor {
 public:
  explicit Executor(const Settings& settings);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Split& split_of(const CallOptions& call) const {
    return call.split ? *call.split : settings_.split;
  }

  // Fills the report's workers and prediction.
  void run(Work& task, const Box& whole, Start start, const CallOptions& call, Report& report);

  // The same for a call that the caller's thread did by itself. Takes no lock.
  void report_solo(const char* kernel, double seconds, Report& report) const;

  // Starts the devices and builds the program on them, and waits for that.
  void prepare(const ProgramNeed& program);

  // The first device that has memory of its own, if there is one. Waits for the drivers.
  Device* first_gpu();

 private:
  struct Roster;
  struct Access;
  struct Call;

  void take_turn(Access& access);
  Roster muster(Access& access, Report& report);
  std::vector<double> fixed_shares(const Split& split, const Roster& roster) const;
  void work_while_devices_start(Call& call, Roster& roster);
  void run_part(Call& call, const Box& part, const Roster& roster);

  const Settings settings_;
  DeviceSet device_set_;
  std::unique_ptr<Team> team_;
  SharedModel model_;
  RecentDecision recent_;  // under the model's lock
  std::atomic<bool> devices_wanted_{false};
  std::mutex device_turn_;  // devices serve one call at a time
};

}  // namespace hetero::detail
