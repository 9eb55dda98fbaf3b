// Our own scheduling and queues, with plain threads and fake devices, so that ThreadSanitizer sees it all.
#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "api/validate.hpp"
#include "core/merge.hpp"
#include "cpu/cpu_worker.hpp"
#include "cpu/instruction_set.hpp"
#include "cpu/teams.hpp"
#include "executor/run.hpp"
#include "opencl/driver_thread.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

using detail::Assignment;
using detail::Box;
using detail::HostTask;
using detail::Problem;

// Keeps an assignment's rules as a real device does: it touches the caller's memory only through tasks.
class FakeDevice {
 public:
  enum class Fate { finishes, fails, falls_silent };

  // It meets its fate in place of posting merge number `merges`. Silence lasts until `wake_up`.
  FakeDevice(const Problem& problem, Fate fate, int merges, std::shared_future<void> wake_up)
      : problem_(problem), fate_(fate), merges_left_(merges), wake_up_(std::move(wake_up)) {}

  void work(Assignment& assignment) {
    bool sound = true;
    while (sound && assignment.wanted()) {
      assignment.show_life();
      if (const auto tile = assignment.next_tile()) {
        sound = do_tile(assignment, *tile);
      } else {
        assignment.idle(0);
      }
    }
    if (!sound && fate_ == Fate::falls_silent) wake_up_.wait();
    assignment.await_tasks();
    assignment.leave(sound ? std::nullopt : std::optional<std::string>("it failed"));
  }

 private:
  static bool await(Assignment& assignment, const HostTask& task) {
    for (; !task.done() && assignment.wanted(); assignment.idle(0)) assignment.show_life();
    return assignment.wanted();
  }

  bool do_tile(Assignment& assignment, const Box& tile) {
    const Index rows = tile.rows.size();
    product_.assign(rows * tile.cols.size(), 0);
    const auto stage = std::make_shared<HostTask>(Activity::stage, tile, int(tile.cols.size()),
                                                  [this, tile](int col) { multiply_column(tile, col); });
    assignment.post(stage);
    if (!await(assignment, *stage)) return true;

    constexpr Index cols_per_merge = 16;
    std::vector<std::shared_ptr<HostTask>> merges;
    for (Index first = tile.cols.begin; first < tile.cols.end; first += cols_per_merge) {
      if (fate_ != Fate::finishes && merges_left_-- == 0) return false;
      const Box piece{tile.rows, tile.cols.clipped_to({first, first + cols_per_merge}), tile.depth};
      const auto merge_column = [=, this](int chunk) {
        const Index col = first + chunk;
        detail::merge(problem_.part({tile.rows, {col, col + 1}, tile.depth}),
                      reinterpret_cast<const std::byte*>(&product_[(col - tile.cols.begin) * rows]), rows);
      };
      merges.push_back(
          std::make_shared<HostTask>(Activity::merge, piece, int(piece.cols.size()), merge_column));
      assignment.post(merges.back());
    }
    if (std::ranges::all_of(merges, [&](const auto& merge) { return await(assignment, *merge); }))
      assignment.finish_tile({.compute_seconds = stage->busy_seconds});
    return true;
  }

  void multiply_column(const Box& tile, Index col) {
    const Problem part = problem_.part(tile);
    const auto* a = reinterpret_cast<const double*>(part.a.data);
    const auto* b = reinterpret_cast<const double*>(part.b.data) + col * part.b.outer_stride;
    for (Index i = 0; i < part.m; ++i) {
      double sum = 0;
      for (Index p = 0; p < part.k; ++p)
        sum += a[i * part.a.outer_stride + p * part.a.depth_stride] * b[p * part.b.depth_stride];
      product_[i + col * part.m] = sum;
    }
  }

  Problem problem_;
  Fate fate_;
  int merges_left_;
  std::shared_future<void> wake_up_;
  std::vector<double> product_;
};

class Concurrency : public testing::Test {
 protected:
  using Fate = FakeDevice::Fate;

  // Silent devices wake up only after C has been compared and freed.
  detail::Outcome run(unsigned seed, const std::vector<Fate>& fates, detail::Supervision supervision = {}) {
    std::mt19937 random(seed);
    const auto wake_up = std::make_unique<std::promise<void>>();
    const std::shared_future<void> woken = wake_up->get_future();
    Matrix<double> c = product_.before;
    const Problem problem = detail::make_problem(Type::f64, product_.alpha, product_.a.view(),
                                                 product_.b.view(), product_.beta, c.view());
    const detail::Workload workload{
        .whole = problem.whole(), .cell = {64, 64, problem.k}, .grain = {16, 16, 1}};
    std::vector<detail::Candidate> candidates;
    for (std::size_t worker = 0; worker <= fates.size(); ++worker)
      candidates.push_back({std::to_string(worker), {{1e-9}, 16 * 16 * double(problem.k)}});
    const auto shape = detail::ShapeClass::of("fake", workload);
    detail::Model model;
    const std::vector<double> shares(candidates.size(), 1);
    const auto decision = seed % 2 == 0 ? detail::decide_fixed(model, shape, workload, candidates, shares)
                                        : detail::decide(model, shape, workload, candidates);
    const detail::Workers workers{
        *team_, std::array{1, 2, 3, 7, 13}[random() % 5],
        [&](const Box& tile, int threads) { return cpu_.tile(problem.part(tile), threads); },
        [&](int worker, const std::shared_ptr<Assignment>& assignment) {
          const auto device =
              std::make_shared<FakeDevice>(problem, fates[worker - 1], int(random() % 6), woken);
          threads_[worker - 1].post([=] { device->work(*assignment); });
        }};
    supervision.timeout = std::ranges::count(fates, Fate::falls_silent) > 0 ? 0.05 : 600;
    supervision.trace = seed % 3 == 0;
    auto outcome = detail::run(workload, decision, workers, supervision);
    EXPECT_TRUE(same(c, product_.expected)) << "seed " << seed;
    double work = 0;
    for (const auto& worker : outcome.workers) work += worker.work;
    EXPECT_EQ(work, workload.work(workload.whole)) << "seed " << seed;
    return outcome;
  }

  void TearDown() override {
    for (const detail::DriverThread& thread : threads_) EXPECT_TRUE(thread.await_idle(detail::now() + 600));
  }

  Product<double> product_{200, 190, 24, -1, 2};
  std::unique_ptr<detail::Team> team_ = detail::make_plain_team();
  detail::CpuWorker cpu_{*detail::usable_cpu_kernels().front()};
  std::array<detail::DriverThread, 2> threads_;
};

TEST_F(Concurrency, EachTileIsMergedOnce) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const auto outcome = run(seed, {Fate::finishes, Fate::finishes});
    for (const auto& worker : outcome.workers)
      EXPECT_TRUE(!worker.failure && (seed % 2 == 1 || worker.work > 0));
  }
}

TEST_F(Concurrency, DevicesFailInTheMiddleOfATile) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const auto outcome = run(seed, {Fate::fails, seed % 4 < 2 ? Fate::fails : Fate::finishes});
    EXPECT_TRUE(seed % 2 == 1 || outcome.workers[1].failure || outcome.workers[2].failure);
  }
}

TEST_F(Concurrency, ASilentDeviceWakesAfterTheCall) {
  for (unsigned seed = 0; seed < 20; seed += 2)
    EXPECT_THAT(run(seed, {Fate::falls_silent}).workers[1].failure,
                testing::Optional(testing::HasSubstr("silent")));
}

TEST_F(Concurrency, AStopComesFromAnotherThread) {
  int stopped = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::stop_source stop;
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(std::chrono::microseconds(seed * seed * 5));
      stop.request_stop();
    });
    detail::Supervision supervision;
    supervision.stop = stop.get_token();
    // Holds the call back, so that some are certain to be stopped.
    supervision.progress = [&](double) {
      while (seed % 5 == 0 && !stop.stop_requested()) std::this_thread::yield();
    };
    const std::string error = error_from([&] { run(seed, {Fate::finishes, Fate::fails}, supervision); });
    EXPECT_TRUE(error.empty() || error.starts_with("stopped")) << error;
    stopped += error.empty() ? 0 : 1;
  }
  EXPECT_GT(stopped, 0);
}

// The drop-in starts a failed call again if it has heard of no progress.
TEST_F(Concurrency, ProgressIsReportedThoughTheCallerComesTooLateToWork) {
  struct CallerComesLast : detail::Team {
    [[nodiscard]] int limit() const override { return 2; }
    void run(int threads, const std::function<void(int)>& serve) override {
      if (threads > 1) serve(1);
      serve(0);
    }
  };
  team_ = std::make_unique<CallerComesLast>();
  product_ = Product<double>(200, 190, 400, -1, 2);
  for (unsigned seed = 0; seed < 8; seed += 2) {
    int reports = 0;
    detail::Supervision supervision;
    supervision.progress = [&](double) { ++reports; };
    run(seed, {}, supervision);
    EXPECT_GT(reports, 0) << "seed " << seed;
  }
}

TEST_F(Concurrency, ThreadsShareOneCpuTile) {
  // Wide, deep enough for several rounds of packing, and so deep that each thread takes a part of k.
  for (const auto& [m, n, k] : {std::array<Index, 3>{40, 4500, 30}, {170, 180, 1100}, {20, 20, 20000}}) {
    Product<double> product(m, n, k, -1, 2);
    for (const int threads : {2, 5}) {
      Matrix<double> c = product.before;
      const auto tile = cpu_.tile(
          detail::make_problem(Type::f64, -1, product.a.view(), product.b.view(), 2, c.view()), threads);
      ASSERT_EQ(tile->threads(), threads);
      team_->run(threads, [&](int thread) { tile->work(thread, [] { return true; }); });
      EXPECT_TRUE(same(c, product.expected));
    }
  }
}

TEST_F(Concurrency, ADriverThreadRunsEachCallersJobsInOrder) {
  std::array<std::vector<int>, 4> done;
  team_->run(done.size(), [&](int caller) {
    for (int job = 0; job < 200; ++job) threads_[0].post([&, caller, job] { done[caller].push_back(job); });
    const auto count = threads_[0].submit(600, [&, caller] { return done[caller].size(); });
    EXPECT_EQ(count.result.get(), 200U);
  });
  for (const auto& jobs : done) EXPECT_TRUE(std::ranges::is_sorted(jobs));
}

}  // namespace
}  // namespace hetero::test
