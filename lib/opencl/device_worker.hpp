// The part of a device that lives on its thread, and stays there if that is left behind. It keeps a pipeline
// flowing for each step that the device takes part in, and they take turns pass by pass.
#pragma once

#include <list>

#include "opencl/pipeline.hpp"
#include "platform/signals.hpp"

namespace hetero::detail {

class DeviceWorker {
 public:
  DeviceWorker(Traits device_traits, DeviceSettings device_settings)
      : traits(std::move(device_traits)), settings(std::move(device_settings)) {}

  const Traits traits;
  const DeviceSettings settings;

  // The one function that any thread may call.
  [[nodiscard]] Pulse pulse() const { return {is_building_ ? settings.patience : 0, signs_of_life_}; }

  Connection& connect();
  ProgramFacts build(const std::string& key, const ProgramBuilder& builder);
  void evict(const std::string& key);
  void add(const std::string& key, DeviceWork work, const std::shared_ptr<Assignment>& assignment) noexcept;

  // As DriverThread::Poll.
  double poll() noexcept;

  void trim() noexcept;
  // Throws all the OpenCL objects away. Any step that is left hears that the device failed for this reason.
  void disconnect(const std::optional<std::string>& reason) noexcept;

 private:
  struct Client {
    std::shared_ptr<Assignment> assignment;
    std::shared_ptr<Program> program;
    DeviceWork work;
    std::unique_ptr<Pipeline> pipeline{};  // null while it waits for memory
    double turn_began = 0;
  };

  void release_finished();
  bool make_room_for(Index bytes);
  void admit();
  bool advance();
  void drain() const;
  [[nodiscard]] double seconds_to_sleep() const;

  std::unique_ptr<Connection> connection_;
  std::list<Client> waiting_;
  std::list<Client> running_;  // the first has the first claim to slots and launches
  std::optional<SignalGuard> guard_;
  bool has_own_core_ = false;
  double last_moved_ = 0;
  std::atomic<bool> is_building_{false};
  std::atomic<std::size_t> signs_of_life_{0};
};

}  // namespace hetero::detail
