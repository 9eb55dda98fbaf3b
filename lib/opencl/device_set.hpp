// The devices that a context uses, and how the cores are shared with those that are the CPU itself.
#pragma once

#include <span>

#include "core/device_choice.hpp"
#include "opencl/device.hpp"

namespace hetero::detail {

// Every device, from drivers that answer in time. Throws Error if they do not.
std::vector<Traits> await_devices(const DeviceSettings& settings);

// Throws Error, listing what there is, if there is no such device.
const Traits& device_at(const std::vector<Traits>& devices, int index);

class DeviceSet {
 public:
  // Starts no driver, unless the choice names devices: then it throws Error if they are not there.
  DeviceSet(DeviceChoice choice, DeviceSettings settings, std::optional<int> threads);
  DeviceSet(const DeviceSet&) = delete;
  DeviceSet& operator=(const DeviceSet&) = delete;
  ~DeviceSet();

  // Starts looking for the devices in the background, if that has not begun or ran out of memory.
  void search();
  void await_search(const std::stop_token& stop);

  // Takes up the result, if there is one by now. Drivers that never answer count as no devices.
  bool search_has_ended();
  void throw_if_search_timed_out() const;

  // Empty until search_has_ended() has said so. Takes no lock.
  [[nodiscard]] std::span<const std::unique_ptr<Device>> known_devices() const {
    return found_ ? std::span(devices_) : std::span<const std::unique_ptr<Device>>{};
  }

  [[nodiscard]] bool switched_off() const { return choice_.rule == DeviceChoice::Rule::none; }
  // Whether a search is likely to be worth its time. It starts no driver.
  [[nodiscard]] bool expects_a_gpu() const;
  [[nodiscard]] bool may_give_cores_away() const {
    return choice_.rule == DeviceChoice::Rule::all && !threads_;
  }
  [[nodiscard]] int pool_threads() const { return pool_threads_; }
  // For a call in which no CPU device can take part.
  [[nodiscard]] int all_threads() const { return threads_.value_or(cores_); }

 private:
  struct Selection {
    std::vector<Traits> devices;
    int pool_threads = 1;
  };

  static Selection select(const DeviceChoice& choice, std::optional<int> threads, int cores);
  Pending<Selection> begin_search();

  const DeviceChoice choice_;
  const DeviceSettings settings_;
  const std::optional<int> threads_;
  const int cores_;
  std::atomic<int> pool_threads_;
  std::atomic<bool> found_{false};
  std::atomic<bool> timed_out_{false};
  std::mutex mutex_;
  std::optional<Pending<Selection>> search_;
  DriverThread thread_{settings_.clock};
  std::vector<std::unique_ptr<Device>> devices_;
};

}  // namespace hetero::detail
