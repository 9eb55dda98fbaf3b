// The throughput model of one context: shared by its threads, and kept in the cache folder.
#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <optional>

#include "core/clock.hpp"
#include "platform/thread.hpp"
#include "schedule/decision.hpp"
#include "schedule/routing.hpp"
#include "store/model_file.hpp"

namespace hetero::detail {

class SharedModel {
 public:
  explicit SharedModel(std::filesystem::path cache) : cache_(std::move(cache)) {}
  SharedModel(const SharedModel&) = delete;
  SharedModel& operator=(const SharedModel&) = delete;

  ~SharedModel() {
    if (saver_) saver_->join();
    if (unsaved_) save(model_);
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

  // For a routine, which either runs on the split backend or stays on one device. `workers` names them all.
  // `predicted` has the seconds of both, in that order. True for the second.
  bool prefers_device(const std::string& workers, const ShapeClass& shape, double work,
                      std::array<double, 2> predicted) {
    const std::lock_guard lock(mutex_);
    const RouteTimes& times = loaded_model().times[workers][shape];
    // Both predictions come from data sheets, so a route that seems half as fast is tried once.
    constexpr double doubt = 1;
    const std::array contenders{Contender{times[0], predicted[0], 1, doubt},
                                Contender{times[1], predicted[1], 1, doubt}};
    return choose_route(contenders, work).route == 1;
  }

  void learn_route(const std::string& workers, const ShapeClass& shape, double work, bool on_device,
                   double seconds) noexcept try {
    const std::lock_guard lock(mutex_);
    record_route(model_.times[workers][shape], on_device ? 1 : 0, seconds, work);
    save_if_due();
  } catch (const std::bad_alloc&) {
    // Likewise.
  }

 private:
  static constexpr double longest_save_interval = 60;

  // The file matters only when there is a split to choose, so it is read at the first step with devices.
  Model& model_for(std::span<const Candidate> candidates) {
    return candidates.size() > 1 ? loaded_model() : model_;
  }

  Model& loaded_model() {
    if (!loaded_) load_model(cache_, model_);
    loaded_ = true;
    return model_;
  }

  // Saves at once and then ever more rarely, since many programs never destroy their context. Replacing a
  // file can wait for the disk, so only the first save, which a short program depends on, holds up a call.
  void save_if_due() {
    unsaved_ = loaded_;
    if (!unsaved_ || cache_.empty() || now() < next_save_ || is_saving_) return;
    next_save_ == 0 ? save(model_) : save_in_background();
    unsaved_ = false;
    next_save_ = now() + save_interval_;
    save_interval_ = std::min(2 * save_interval_, longest_save_interval);
  }

  void save(const Model& model) const noexcept {
    try {
      if (!cache_.empty()) save_model(cache_, model);
    } catch (const std::exception&) {
      // The next process learns it again.
    }
  }

  void save_in_background() noexcept {
    if (saver_) saver_->join();
    is_saving_ = true;
    try {
      saver_.emplace([this, model = model_] {
        save(model);
        is_saving_ = false;
      });
    } catch (const std::exception&) {
      saver_.reset();
      is_saving_ = false;
    }
  }

  std::filesystem::path cache_;
  std::mutex mutex_;
  Model model_;
  RecentDecision recent_;
  std::optional<Thread> saver_;
  std::atomic<bool> is_saving_{false};
  bool loaded_ = false;
  bool unsaved_ = false;
  double next_save_ = 0;
  double save_interval_ = 0.25;
};

}  // namespace hetero::detail
