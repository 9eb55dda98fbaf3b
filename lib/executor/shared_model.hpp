// The throughput model of one context: shared by its threads, and kept in the cache folder.
#pragma once

#include <filesystem>
#include <future>
#include <mutex>

#include "core/clock.hpp"
#include "store/model_file.hpp"

namespace hetero::detail {

class SharedModel {
 public:
  explicit SharedModel(std::filesystem::path cache) : cache_(std::move(cache)) {}
  SharedModel(const SharedModel&) = delete;
  SharedModel& operator=(const SharedModel&) = delete;

  ~SharedModel() {
    if (saving_.valid()) saving_.wait();
    if (unsaved_) save(std::launch::deferred);
  }

  // The file matters only when there is a split to choose, so it is read at the first call `with_devices`.
  template <class Function>
  auto consult(bool with_devices, Function function) {
    const std::lock_guard lock(mutex_);
    if (with_devices && !loaded_) {
      load_model(cache_, model_);
      loaded_ = true;
    }
    return function(model_);
  }

  // Saves at once and then ever more rarely, since many programs never destroy their context. Replacing a
  // file can wait for the disk, so only the first save, which a short program depends on, holds up a call.
  template <class Function>
  void teach(Function function) {
    const std::lock_guard lock(mutex_);
    function(model_);
    unsaved_ = loaded_;
    if (!unsaved_ || now() < next_save_) return;
    if (saving_.valid() && saving_.wait_for(as_duration(0)) == std::future_status::timeout) return;
    save(next_save_ == 0 ? std::launch::deferred : std::launch::async);
    next_save_ = now() + save_interval_;
    save_interval_ = std::min(2 * save_interval_, longest_save_interval);
  }

 private:
  static constexpr double longest_save_interval = 60;

  void save(std::launch where) noexcept {
    if (cache_.empty()) return;
    try {
      saving_ = std::async(where, save_model, cache_, model_);
      if (where == std::launch::deferred) saving_.wait();
      unsaved_ = false;
    } catch (const std::exception&) {
      // The next process learns it again.
    }
  }

  std::filesystem::path cache_;
  std::mutex mutex_;
  Model model_;
  std::future<void> saving_;
  bool loaded_ = false;
  bool unsaved_ = false;
  double next_save_ = 0;
  double save_interval_ = 0.25;
};

}  // namespace hetero::detail
