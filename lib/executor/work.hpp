// One call of one kind, a multiply or a user's job, as the executor sees it.
#pragma once

#include <span>

#include "core/cpu_tile.hpp"
#include "opencl/device.hpp"

namespace hetero::detail {

// A device that is ready for the task.
struct ReadyDevice {
  Device* device;
  ProgramFacts facts;
};

// What must be built on a device before it can take part.
struct ProgramNeed {
  std::string key;
  ProgramBuilder builder;
  std::function<const char*(const Device&)> obstacle;  // why a device cannot take part at all, or null
};

inline const char* obstacle_to_double(const Device& device, bool uses_double) {
  return uses_double && !device.traits().info.has_fp64 ? "it has no double precision" : nullptr;
}

// The task as laid out for one set of devices.
struct StepShape {
  Workload workload;
  std::string kind;                // calls of one kind share what is learned of them; a single word
  double seconds_per_work = 0;     // a first guess, for one core
  std::vector<double> least_work;  // for the CPU and each member: see Profile
};

class Work {
 public:
  virtual ~Work() = default;

  [[nodiscard]] virtual ProgramNeed program() const = 0;
  [[nodiscard]] virtual const char* cpu_kernel() const = 0;

  // Begins a run over `part` of the whole. The calls below belong to the latest run.
  virtual StepShape begin(const Box& part, std::span<const ReadyDevice> members, int threads) = 0;

  // These two may be called at once from different threads. Worker 1 is the first member.
  virtual std::unique_ptr<CpuTile> cpu_tile(const Box& tile, int threads) = 0;
  virtual PassBuilderFactory passes(int worker) = 0;

  // Every tile of the run is finished.
  virtual void conclude() = 0;
};

// Marks a thread that may be running the user's code on behalf of a call. A call from there must not wait
// for the devices, which the outer one holds.
class InsideCall {
 public:
  InsideCall() { ++depth_; }
  InsideCall(const InsideCall&) = delete;
  InsideCall& operator=(const InsideCall&) = delete;
  ~InsideCall() { --depth_; }

  [[nodiscard]] static bool active() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;
};

}  // namespace hetero::detail
