// Brings the floating-point flags that a product raises on other threads to the thread that asked for it.
#pragma once

#include <atomic>
#include <memory>

#include "core/cpu_tile.hpp"
#include "platform/float_flags.hpp"

namespace hetero::detail {

// It is made and destroyed on that thread, and drops what else is raised there meanwhile: scheduling computes
// with infinities.
class FlagRelay {
 public:
  FlagRelay() = default;
  FlagRelay(const FlagRelay&) = delete;
  FlagRelay& operator=(const FlagRelay&) = delete;
  ~FlagRelay() { set_float_flags(flags_); }

  // On any thread.
  template <class Function>
  void watch(const Function& function) {
    if (const FloatFlags raised = flags_raised_by(function)) flags_ |= raised;
  }

  std::unique_ptr<CpuTile> watched(std::unique_ptr<CpuTile> tile) {
    return std::make_unique<WatchedTile>(std::move(tile), *this);
  }

 private:
  class WatchedTile final : public CpuTile {
   public:
    WatchedTile(std::unique_ptr<CpuTile> tile, FlagRelay& relay) : tile_(std::move(tile)), relay_(relay) {}

    [[nodiscard]] int threads() const override { return tile_->threads(); }
    [[nodiscard]] double progress() const override { return tile_->progress(); }

    void work(int thread, const Pause& pause) override {
      const auto unwatched_pause = [&] {
        bool goes_on = false;
        flags_raised_by([&] { goes_on = pause(); });
        return goes_on;
      };
      relay_.watch([&] { tile_->work(thread, std::cref(unwatched_pause)); });
    }

   private:
    const std::unique_ptr<CpuTile> tile_;
    FlagRelay& relay_;
  };

  std::atomic<FloatFlags> flags_{float_flags()};
};

}  // namespace hetero::detail
