// One kind of work, such as a multiply or a user's job, as the executor sees it.
#pragma once

#include <span>

#include "core/cpu_tile.hpp"
#include "opencl/device.hpp"
#include "schedule/rates.hpp"

namespace hetero::detail {

inline const char* obstacle_to_double(const Device& device, bool uses_double) {
  return uses_double && !device.traits().info.has_fp64 ? "it has no double precision" : nullptr;
}

// A step as laid out for one set of devices.
struct StepShape {
  Workload workload;
  std::string kind;               // steps of one kind share what is learned of them; a single word
  double seconds_per_work = 0;    // a first guess, for one core
  std::vector<Profile> profiles;  // for the CPU and each device, without their rates
};

// How a device did its part of a step.
struct DeviceUse {
  const ProgramFacts& kernels;
  double redone = 0;  // work that failed its proof
};

class Work {
 public:
  virtual ~Work() = default;

  [[nodiscard]] virtual ProgramNeed program() const = 0;
  [[nodiscard]] virtual const char* cpu_kernel() const = 0;

  // Lays out a step over `part` of the whole. The calls below belong to the latest step.
  virtual StepShape lay_out(const Box& part, std::span<const ReadyDevice> devices, int threads) = 0;

  // These two may be called at once from different threads, and write nothing of the caller's. Worker 1 is
  // the first device.
  virtual std::unique_ptr<CpuTile> cpu_tile(const Box& tile, int threads) = 0;
  virtual DeviceWork device_work(int worker) = 0;

  [[nodiscard]] virtual DeviceUse use_of(int /*worker*/, const ProgramFacts& program) const {
    return {program};
  }

  // Before the first tile begins, and after the last has ended.
  virtual void begin() {}
  virtual void end() {}

  // Until then, the result is as it was.
  bool has_begun = false;
};

// Marks a thread that may be running the user's code on behalf of a call. A call from there must not wait
// for a device, which may be waiting for this very thread.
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
