// Runs one plan on its workers: feeds them tiles, times them, and gives a lost device's tiles to the others.
#pragma once

#include <stop_token>

#include "core/assignment.hpp"
#include "core/cpu_tile.hpp"
#include "core/team.hpp"
#include "schedule/decision.hpp"

namespace hetero::detail {

struct Workers {
  Team& team;
  int threads = 1;
  std::function<std::unique_ptr<CpuTile>(const Box& tile, int threads)> cpu_tile;
  // Sets the device's own thread to work for the assignment, and returns at once.
  std::function<void(int worker, std::shared_ptr<Assignment> assignment)> start_device;
  bool devices_have_links = false;  // a transfer ends every fraction of a millisecond, and wants a successor
};

struct Supervision {
  std::stop_token stop;
  std::function<void(double work_done)> progress;
  double timeout = 0;  // how long a device may be silent
  bool trace = false;
};

struct WorkerOutcome {
  double work = 0;
  double busy_seconds = 0;
  std::optional<std::string> failure;
};

struct Outcome {
  std::vector<WorkerOutcome> workers;
  std::vector<std::optional<Rates>> measured;
  Trace trace;  // in the times of now()
};

// Throws what the progress callback or a tile threw, or Error if stopped. However it ends, nothing touches
// the caller's memory afterwards.
Outcome run(const Workload& workload, const Decision& decision, const Workers& workers,
            const Supervision& supervision);

}  // namespace hetero::detail
