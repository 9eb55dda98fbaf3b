// One device's way into a call's ledger.
#pragma once

#include "executor/ledger.hpp"

namespace hetero::detail {

class DevicePort final : public Assignment {
 public:
  // With a core of its own, the device's thread polls its driver and runs tasks in between. Without, it
  // sleeps between polls.
  DevicePort(std::shared_ptr<Ledger> ledger, int worker, bool has_own_core)
      : ledger_(std::move(ledger)), worker_(worker), has_own_core_(has_own_core) {}

  [[nodiscard]] bool wanted() const override { return ledger_->wants(worker_); }

  std::optional<Box> next_tile() override {
    if (now() < ask_again_at_) return std::nullopt;
    const auto tile = ledger_->next_tile(worker_);
    if (!tile) ask_again_at_ = now() + seconds_between_asks;
    return tile;
  }

  void post(const std::shared_ptr<HostTask>& task) override {
    std::erase_if(posted_, [](const auto& earlier) { return earlier->done(); });
    posted_.push_back(task);
    bool accepted = false;
    try {
      accepted = ledger_->post(worker_, task);
    } catch (...) {
      posted_.pop_back();
      throw;
    }
    if (!accepted) posted_.pop_back();
  }

  void finish_tile(const Cost& cost) override {
    ledger_->finish_tile(worker_, cost);
    ask_again_at_ = 0;
  }

  void record(Activity activity, const Box& box, double start, double end) override {
    ledger_->record(worker_, activity, box, start, end);
  }

  void show_life() override { ledger_->show_life(worker_); }

  void idle(double quiet_seconds) override {
    if (has_own_core_ && ledger_->help()) return;
    if (has_own_core_ && quiet_seconds < longest_spin) return std::this_thread::yield();
    // The longer nothing has happened, the less a little more delay matters.
    ledger_->device_bell.sleep(heard_, std::clamp(quiet_seconds / 8, shortest_sleep, longest_sleep));
    heard_ = ledger_->device_bell.rings();
  }

  void await_tasks() override {
    const auto done = [](const auto& task) { return task->done(); };
    while (!ledger_->tasks.closed() && !std::ranges::all_of(posted_, done)) {
      std::this_thread::sleep_for(as_duration(shortest_sleep));
    }
  }

  void leave(const std::optional<std::string>& failure) override { ledger_->dismiss(worker_, failure); }

 private:
  static constexpr double seconds_between_asks = 100e-6;
  static constexpr double longest_spin = 5e-3;
  static constexpr double shortest_sleep = 50e-6;
  static constexpr double longest_sleep = 1e-3;

  std::shared_ptr<Ledger> ledger_;
  int worker_;
  bool has_own_core_;
  double ask_again_at_ = 0;
  unsigned heard_ = 0;
  std::vector<std::shared_ptr<HostTask>> posted_;
};

}  // namespace hetero::detail
