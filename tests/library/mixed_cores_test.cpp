// Big and little cores on one tile, in simulated time: the big ones must not wait for the little ones.
#include <condition_variable>
#include <numeric>
#include <thread>

#include "api/validate.hpp"
#include "cpu/cpu_worker.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

// Runs a tile's threads one at a time, always the one whose clock is furthest behind. A clock counts the
// multiply-adds that its thread has asked of the kernel, over the core's speed.
class MixedCores {
 public:
  // The ideal time over the time taken.
  static double efficiency(Index m, Index n, Index k, int core_speed_ratio) {
    detail::CpuKernel kernel{"counting", {}, {}, core_speed_ratio};
    kernel.f32 = {
        .sliver_rows = 12,
        .sliver_cols = 8,
        .block_rows = 120,
        .block_depth = 384,
        .pack_a = [](const auto&, Index, Index, float*) {},
        .pack_b = [](const auto&, Index, Index, float*) {},
        .multiply = [](Index rows, Index cols, Index depth, auto...) { work += double(rows * cols * depth); },
        .multiply_thin = nullptr,
        .multiply_small = [](const auto& part) { work += double(part.rows * part.cols * part.depth); },
        .strips = {},
        .vectors = {}};
    std::vector<float> a(m * k);
    std::vector<float> b(k * n);
    std::vector<float> c(m * n);
    detail::CpuWorker cpu(kernel);
    const auto tile = cpu.tile(detail::make_problem(detail::Types::of<float>(), 1, col_major(a.data(), m, k),
                                                    col_major(b.data(), k, n), 0, col_major(c.data(), m, n)),
                               cores);
    EXPECT_EQ(tile->threads(), cores);
    MixedCores run;
    {
      std::array<std::jthread, cores> threads;
      for (int core = 0; core < tile->threads(); ++core)
        threads[core] = std::jthread([&, core] { run.play(*tile, core); });
    }
    EXPECT_EQ(run.total_work_, double(m * n * k));
    return run.total_work_ / std::accumulate(speeds.begin(), speeds.end(), 0.0) / run.end_;
  }

 private:
  static constexpr int cores = 8;
  static constexpr std::array<double, cores> speeds{1, 4, 1, 4, 1, 4, 1, 4};
  static constexpr double never = std::numeric_limits<double>::infinity();
  static inline thread_local double work = 0;  // since the last pause

  void play(detail::CpuTile& tile, int core) {
    std::unique_lock lock(mutex_);
    const auto await_turn = [&] {
      turns_[next()].notify_one();
      turns_[core].wait(lock, [&] { return next() == core; });
    };
    await_turn();
    tile.work(core, [&] {
      // With no work done, it is waiting for another thread.
      constexpr double one_wait = 2e4;
      clocks_[core] += work > 0 ? work / speeds[core] : one_wait;
      total_work_ += std::exchange(work, 0);
      await_turn();
      return true;
    });
    end_ = std::exchange(clocks_[core], never);
    turns_[next()].notify_one();
  }

  [[nodiscard]] int next() const { return int(std::ranges::min_element(clocks_) - clocks_.begin()); }

  std::mutex mutex_;
  std::array<std::condition_variable, cores> turns_;
  std::array<double, cores> clocks_{};
  double total_work_ = 0;
  double end_ = 0;
};

TEST(BigAndLittleCores, DoNotWaitOnEqualShares) {
  EXPECT_GT(MixedCores::efficiency(768, 768, 1536, 4), 0.95);
  EXPECT_LT(MixedCores::efficiency(768, 768, 1536, 1), 0.85);
  // In one round, with k cut, and with nothing packed, a little core's last task still shows.
  for (const auto& [m, n, k] : {std::array<Index, 3>{1000, 1000, 300}, {96, 96, 70000}, {128, 480, 256}}) {
    EXPECT_GT(MixedCores::efficiency(m, n, k, 4), 0.75) << m;
    EXPECT_LT(MixedCores::efficiency(m, n, k, 1), 0.9) << m;
  }
}

}  // namespace
}  // namespace hetero::test
