// The throughput model of one context: shared by its threads, and kept in the cache folder.
#pragma once

#include <filesystem>
#include <future>
#include <mutex>

#include "core/clock.hpp"
#include "schedule/decision.hpp"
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

  Decision decide(const ShapeClass& shape, const Workload& workload, std::span<const Candidate> candidates) {
    const std::lock_guard lock(mutex_);
    return recent_.decide(model_for(candidates), shape, workload, candidates);
  }

  Decision decide_fixed(const ShapeClass& shape, const Workload& workload,
                        std::span<const Candidate> candidates, std::span<const double> shares) {
    const std::lock_guard lock(mutex_);
    return detail::decide_fixed(model_for(candidates), shape, workload, candidates, shares);
  }

  void learn(const Decision& decision, const Workload& workload, std::span<const Candidate> candidates,
             std::span<const std::optional<Rates>> measured, double seconds, bool had_company) noexcept try {
    const std::lock_guard lock(mutex_);
    had_company ? learn_roughly(model_, decision, candidates, measured)
                : detail::learn(model_, decision, workload, candidates, measured, seconds);
    save_if_due();
  } catch (const std::bad_alloc&) {
    // The step is done, and only teaches nothing.
  }

 private:
  static constexpr double longest_save_interval = 60;

  // The file matters only when there is a split to choose, so it is read at the first step with devices.
  Model& model_for(std::span<const Candidate> candidates) {
    if (candidates.size() > 1 && !loaded_) {
      load_model(cache_, model_);
      loaded_ = true;
    }
    return model_;
  }

  // Saves at once and then ever more rarely, since many programs never destroy their context. Replacing a
  // file can wait for the disk, so only the first save, which a short program depends on, holds up a call.
  void save_if_due() {
    unsaved_ = loaded_;
    if (!unsaved_ || now() < next_save_) return;
    if (saving_.valid() && saving_.wait_for(as_duration(0)) == std::future_status::timeout) return;
    save(next_save_ == 0 ? std::launch::deferred : std::launch::async);
    next_save_ = now() + save_interval_;
    save_interval_ = std::min(2 * save_interval_, longest_save_interval);
  }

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
  RecentDecision recent_;
  std::future<void> saving_;
  bool loaded_ = false;
  bool unsaved_ = false;
  double next_save_ = 0;
  double save_interval_ = 0.25;
};

}  // namespace hetero::detail
