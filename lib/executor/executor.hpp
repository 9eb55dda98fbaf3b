// What the calls of one context share: the pool, the devices and the throughput model.
#pragma once

#include <hetero/hetero.hpp>

#include "executor/pool.hpp"
#include "executor/settings.hpp"
#include "executor/shared_model.hpp"
#include "executor/work.hpp"
#include "opencl/device_set.hpp"
#include "schedule/routing.hpp"

namespace hetero::detail {

// Why a worker got nothing.
namespace idle {
inline constexpr const char* too_small = "the call is too small";
inline constexpr const char* fixed_split = "the fixed split gives it nothing";
}  // namespace idle

// Who can take part in a step.
struct Workers {
  std::vector<ReadyDevice> devices;
  std::vector<int> places{cpu_worker};  // each worker's place in the report
  int threads = 1;
  bool starting = false;  // more devices may yet come

  [[nodiscard]] bool may_have_devices() const { return starting || !devices.empty(); }
};

class Executor {
 public:
  explicit Executor(const Settings& settings);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Split& split_of(const CallOptions& call) const {
    return call.split ? *call.split : settings_.split;
  }
  [[nodiscard]] int most_threads() const { return device_set_.all_threads(); }
  Pool& pool() { return pool_; }
  SharedModel& model() { return model_; }

  // Starts devices and builds the program as far as `start` says. Lists every worker in the report, with the
  // reason if it cannot take part.
  Workers find_workers(const ProgramNeed& program, Start start, const Split& split,
                       const std::stop_token& stop, Report& report);

  // The share of a device that cannot take part goes to those that can, or else to the CPU. Throws Error if
  // the split does not fit this machine.
  [[nodiscard]] std::vector<double> fixed_shares(const Split& split, const Workers& workers,
                                                 const Report& report) const;

  // Fills the report's workers for a call that its own thread did alone. Takes no lock.
  void report_solo(const char* kernel, double seconds, Report& report) const;

  // Starts the devices and builds the program on them, and waits for that.
  void prepare(const ProgramNeed& program);

  // These two are for GPUs, and do nothing where none is expected. The first returns at once. The second
  // waits while they are likely to be ready within that time.
  void start_early(std::vector<ProgramNeed> programs);
  void await_start(std::span<const ProgramNeed> programs, double seconds, const std::stop_token& stop);

  // The first device that has memory of its own, if there is one. Waits for the drivers.
  Device* first_gpu();

  void trim();

 private:
  const char* why_no_devices(Start start, const Split& split, const std::stop_token& stop);
  bool will_be_ready(std::span<const ProgramNeed> programs, double seconds);

  const Settings settings_;
  DeviceSet device_set_;
  Pool pool_;
  SharedModel model_;
  std::atomic<bool> devices_wanted_{false};
  std::atomic_flag started_early_;
  std::stop_source closing_;
  DriverThread starter_{now};
};

// Empties a report's workers for a new call, and keeps their memory.
void clear_workers(Report& report);

}  // namespace hetero::detail
