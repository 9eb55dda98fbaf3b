// One OpenCL device as a worker. All its driver calls run on a thread of its own, so none of these
// functions can hang, and a device that fails is rested and tried again later.
#pragma once

#include <deque>
#include <filesystem>
#include <map>

#include "core/assignment.hpp"
#include "opencl/discovery.hpp"
#include "opencl/driver_thread.hpp"

namespace hetero::detail {

struct Connection;
class Device;
class DeviceWorker;
class PassBuilder;
class Program;
class Verdict;

struct DeviceSettings {
  std::filesystem::path cache;
  std::optional<std::uint64_t> memory_cap;
  double patience = default_patience;
  Clock clock = now;
  Emulation emulation = Emulation::automatic;

  // A quarter is left for the driver, the display and other programs.
  [[nodiscard]] Index memory_on(const Traits& device) const {
    const std::uint64_t usable = device.info.memory_bytes / 4 * 3;
    return Index(std::min(usable, memory_cap.value_or(usable)));
  }

  // What a step should plan with, if it has the choice. Memory that is the host's comes out of the program's.
  [[nodiscard]] Index budget_on(const Traits& device) const {
    constexpr Index share_of_host_memory = 128 << 20;
    const Index memory = memory_on(device);
    return device.shares_host_memory && !memory_cap ? std::min(memory, share_of_host_memory) : memory;
  }
};

// What tiling needs to know of a built program.
struct ProgramFacts {
  std::string kernel;
  Index block_rows = 1;  // that one work-group covers
  Index block_cols = 1;
  Index packed_bytes = 0;
  Index block_depth = 1;  // in real terms of k
  const char* method = "native";
  Index scratch_bytes = 0;  // for each real of a tile
  Extent least_size{};      // of the products for which it is worth using
  bool if_streamed = true;  // and whether it is so if their panels do not all fit on the device
  std::shared_ptr<const ProgramFacts> for_large{};  // another method that the program has, if any
  std::size_t variant = 0;                          // its place among its kind
  std::shared_ptr<Verdict> verdict{};               // if the calling thread checks its results

  // Whether its method converts the operands, and so may have to redo what it cannot prove.
  [[nodiscard]] bool converts() const { return scratch_bytes > 0; }
  [[nodiscard]] const ProgramFacts& for_product(const Extent& size) const {
    const auto is_large = [&](Axis axis) { return size[axis] >= for_large->least_size[axis]; };
    return for_large && std::ranges::all_of(all_axes, is_large) ? *for_large : *this;
  }
};

// These two run on the device's thread, perhaps after the call has given up: they must own what they use.
// A hetero::Error from a builder is the caller's mistake; anything else is the device's failure.
using ProgramBuilder = std::function<std::unique_ptr<Program>(Connection&)>;
using PassBuilderFactory = std::function<std::unique_ptr<PassBuilder>(Connection&, Program&)>;

// What must be built on a device before it can take part.
struct ProgramNeed {
  std::string key;
  ProgramBuilder builder;
  std::function<const char*(const Device&)> obstacle;  // why a device cannot take part at all, or null
  std::function<bool(const Device&)> is_cached{};
  // Its builder times nothing, so it can fill the cache from another connection while the device works.
  bool builds_aside = false;
};

// A device's part in a step.
struct DeviceWork {
  PassBuilderFactory passes;
  Index device_bytes = 0;  // the most that it will hold
  bool begins_call = true;
};

// A program on one device, from when its build begins. It is not evicted while a step holds this.
struct ProgramTicket {
  std::string key;
  Pending<ProgramFacts> facts;
};

struct ReadyDevice {
  Device* device;
  ProgramFacts facts;
  std::shared_ptr<const ProgramTicket> program;
  bool busy = false;  // another call holds that ticket too
};

struct Readiness {
  std::optional<ReadyDevice> ready;
  std::optional<std::string> failure;  // with neither, it is still starting
  bool is_compiling = false;           // which takes seconds, where the cache takes a moment
};

class Device {
 public:
  Device(const Traits& traits, const DeviceSettings& settings);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  [[nodiscard]] const Traits& traits() const;
  [[nodiscard]] const DeviceSettings& settings() const;
  [[nodiscard]] Index memory() const { return settings().memory_on(traits()); }
  [[nodiscard]] Index budget() const { return settings().budget_on(traits()); }

  // Starts building the program if nobody has yet. With `wait`, it is not left starting unless that is
  // stopped.
  Readiness prepare(const ProgramNeed& program, const std::optional<std::stop_token>& wait);

  // Works for the assignment, beside any others that it has. Returns at once.
  void start(const ReadyDevice& ready, DeviceWork work, std::shared_ptr<Assignment> assignment);
  [[nodiscard]] std::shared_ptr<EventCount> events() const { return thread_.events(); }
  [[nodiscard]] Pulse pulse() const;

  // False if it has failed since this program was ready.
  [[nodiscard]] bool still_has(const ReadyDevice& ready);

  // After each step in which it worked.
  void note_outcome(const ReadyDevice& ready, const std::optional<std::string>& failure);

  // Host memory that it reads at the link's full speed, or null if it cannot give any.
  std::shared_ptr<std::byte> pin(std::size_t bytes);

  // Pins the staging slots behind the builds, so that the first step need not. Returns at once.
  void pin_slots(int devices);

  // Frees the buffers and staging slots that nothing uses.
  void trim();

 private:
  struct KnownProgram {
    std::shared_ptr<const ProgramTicket> ticket;
    std::uint64_t last_use = 0;
  };

  struct Build {
    Pending<ProgramFacts> facts;
    bool compiles;
  };

  std::optional<Pending<bool>> build_aside(const ProgramNeed& program);
  std::shared_ptr<const ProgramTicket> find_or_build(const ProgramNeed& program);
  void evict_a_program();
  bool finish_builds(std::unique_lock<std::mutex>& lock, const std::optional<std::stop_token>& wait);
  [[nodiscard]] bool is_current(const ProgramTicket& ticket) const;
  void await_tidying();
  void rest(const std::string& failure);

  std::shared_ptr<DeviceWorker> worker_;
  DriverThread thread_;
  DriverThread aside_thread_;
  std::mutex mutex_;
  std::map<std::string, KnownProgram> programs_;
  std::deque<Build> builds_;
  std::map<std::string, Pending<bool>> builds_aside_;
  std::uint64_t uses_ = 0;
  std::optional<std::string> failure_;
  double rests_until_ = 0;
  int failures_in_a_row_ = 0;
};

}  // namespace hetero::detail
