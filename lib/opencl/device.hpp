// One OpenCL device as a worker. All its driver calls run on a thread of its own, so none of these
// functions can hang, and a device that fails is rested and tried again later.
#pragma once

#include <filesystem>
#include <map>

#include "core/assignment.hpp"
#include "opencl/discovery.hpp"
#include "opencl/driver_thread.hpp"

namespace hetero::detail {

struct Connection;
class Program;
class PassBuilder;

struct DeviceSettings {
  std::filesystem::path cache;
  std::optional<std::uint64_t> memory_cap;
  double patience = default_patience;

  // A quarter is left for the driver, the display and other programs.
  [[nodiscard]] Index memory_on(const Traits& device) const {
    const std::uint64_t usable = device.info.memory_bytes / 4 * 3;
    return Index(std::min(usable, memory_cap.value_or(usable)));
  }
};

// What tiling needs to know of a built program.
struct ProgramFacts {
  std::string kernel;
  Index block_rows = 1;  // that one work-group covers
  Index block_cols = 1;
  Index packed_bytes = 0;
};

// These two run on the device's thread, perhaps after the call has given up: they must own what they use.
// A hetero::Error from a builder is the caller's mistake; anything else is the device's failure.
using ProgramBuilder = std::function<std::unique_ptr<Program>(Connection&)>;
using PassBuilderFactory = std::function<std::unique_ptr<PassBuilder>(Connection&, Program&)>;

struct Readiness {
  std::optional<ProgramFacts> facts;   // if it is ready
  std::optional<std::string> failure;  // with neither, it is still starting
};

class Device {
 public:
  Device(const Traits& traits, const DeviceSettings& settings);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  [[nodiscard]] const Traits& traits() const;
  [[nodiscard]] Index memory() const;

  // Starts building the program named `key` if nobody has yet. With `wait`, it is not left starting unless
  // that is stopped.
  Readiness prepare(const std::string& key, const ProgramBuilder& builder,
                    const std::optional<std::stop_token>& wait);

  // Works for the assignment with a program that is ready. Returns at once.
  void start(const std::string& key, PassBuilderFactory make_builder, std::shared_ptr<Assignment> assignment);

  // After each call in which it worked.
  void note_outcome(const std::optional<std::string>& failure);

  // Host memory that it reads at the link's full speed, or null if it cannot give any.
  std::shared_ptr<std::byte> pin(std::size_t bytes);

 private:
  struct Inside;

  void rest(const std::string& failure);

  std::shared_ptr<Inside> inside_;
  DriverThread thread_;
  std::mutex mutex_;
  std::map<std::string, Pending<ProgramFacts>> programs_;
  std::optional<std::string> failure_;
  double rest_until_ = 0;
  int failures_in_a_row_ = 0;
};

}  // namespace hetero::detail
