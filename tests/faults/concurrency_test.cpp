// Our own scheduling and queues, with plain threads and fake devices, so that ThreadSanitizer sees it all.
#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "api/validate.hpp"
#include "core/merge.hpp"
#include "cpu/cpu_worker.hpp"
#include "cpu/instruction_set.hpp"
#include "executor/async_call.hpp"
#include "executor/pool.hpp"
#include "opencl/driver_thread.hpp"
#include "ops/split/lockstep.hpp"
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
      const auto tile = assignment.next_tile();
      tile ? void(sound = do_tile(assignment, *tile)) : std::this_thread::yield();
    }
    silent_ = !sound && fate_ == Fate::falls_silent;
    if (silent_) wake_up_.wait();
    for (const auto& task : posted_) await(*task);
    assignment.leave(sound ? std::nullopt : std::optional<std::string>("it failed"));
  }

  [[nodiscard]] bool is_silent() const { return silent_; }

 private:
  static bool await(const HostTask& task) {
    while (task.state == HostTask::State::queued) std::this_thread::yield();
    return task.done();
  }

  bool do_tile(Assignment& assignment, const Box& tile) {
    const Index rows = tile.rows.size();
    product_.assign(rows * tile.cols.size(), 0);
    const auto stage = std::make_shared<HostTask>(Activity::stage, tile, int(tile.cols.size()),
                                                  [this, tile](int col) { multiply_column(tile, col); });
    assignment.post(posted_.emplace_back(stage));
    if (!await(*stage)) return true;

    constexpr Index cols_per_merge = 16;
    for (Index first = tile.cols.begin; first < tile.cols.end; first += cols_per_merge) {
      if (fate_ != Fate::finishes && merges_left_-- == 0) return false;
      const Box piece{tile.rows, tile.cols.clipped_to({first, first + cols_per_merge}), tile.depth};
      const auto merge_column = [=, this](int chunk) {
        const Index col = first + chunk;
        detail::merge(problem_.part({tile.rows, {col, col + 1}, tile.depth}),
                      reinterpret_cast<const std::byte*>(&product_[(col - tile.cols.begin) * rows]), rows);
      };
      posted_.push_back(
          std::make_shared<HostTask>(Activity::merge, piece, int(piece.cols.size()), merge_column));
      assignment.post(posted_.back());
    }
    if (std::ranges::all_of(posted_, [](const auto& task) { return await(*task); }))
      assignment.finish_tile({.compute_seconds = stage->busy_seconds});
    return true;
  }

  void multiply_column(const Box& tile, Index col) {
    const Problem part = problem_.part(tile);
    const auto* a = reinterpret_cast<const double*>(part.a.data);
    const auto* b = reinterpret_cast<const double*>(part.b.data) + col * part.b.row_stride;
    for (Index i = 0; i < part.m; ++i) {
      double sum = 0;
      for (Index p = 0; p < part.k; ++p)
        sum += a[i * part.a.row_stride + p * part.a.col_stride] * b[p * part.b.col_stride];
      product_[i + col * part.m] = sum;
    }
  }

  Problem problem_;
  Fate fate_;
  int merges_left_;
  std::shared_future<void> wake_up_;
  std::vector<double> product_;
  std::vector<std::shared_ptr<HostTask>> posted_;
  std::atomic<bool> silent_{false};
};

class Concurrency : public testing::Test {
 protected:
  using Fate = FakeDevice::Fate;

  // Silent devices wake up only after C has been compared and freed.
  detail::Outcome run(unsigned seed, const std::vector<Fate>& fates,
                      const std::function<void()>& supervise = {}) {
    std::mt19937 random(seed);
    std::vector<std::jthread> threads;
    const auto wake_up = std::make_unique<std::promise<void>>();
    const std::shared_future<void> woken = wake_up->get_future();
    Matrix<double> c = product_.before;
    const Problem problem =
        detail::make_problem(detail::Types::of<double>(), product_.alpha, product_.a.view(),
                             product_.b.view(), product_.beta, c.view());
    const detail::Workload workload{.whole = problem.whole(), .grain = {16, 16, 1}};
    std::vector<detail::Candidate> candidates{{"CPU", {{1e-9}, 16 * 16 * double(problem.k)}}};
    std::vector<std::shared_ptr<FakeDevice>> devices;
    for (const Fate fate : fates) {
      candidates.push_back({std::to_string(devices.size()), candidates[0].prior});
      candidates.back().prior.grid.cell = {64, 64, problem.k};
      devices.push_back(std::make_shared<FakeDevice>(problem, fate, int(random() % 6), woken));
    }
    const auto shape = detail::ShapeClass::of("fake", workload);
    detail::Model model;
    const std::vector<double> shares(candidates.size(), 1);
    const auto decision = seed % 2 == 0 ? detail::decide_fixed(model, shape, workload, candidates, shares)
                                        : detail::decide(model, shape, workload, candidates);
    const auto step = std::make_shared<detail::Step>(
        workload, decision,
        detail::Step::Setup{
            .threads = std::array{1, 2, 3, 7, 13}[random() % 5],
            .trace = seed % 3 == 0,
            .clock = [] { return 0.0; },
            .cpu_tile = [&](const Box& tile, int count) { return cpu_.tile(problem.part(tile), count); }},
        pool_.tasks());
    pool_.run(
        step, [] {},
        [&] {
          for (const int worker : step->devices_to_start()) {
            threads.emplace_back([device = devices[worker - 1],
                                  assignment = step->assign(worker, std::make_shared<detail::EventCount>())] {
              device->work(*assignment);
            });
          }
          for (int worker = 1; worker <= std::ssize(devices); ++worker) {
            if (devices[worker - 1]->is_silent()) step->dismiss_if_silent(worker, {}, -1);
          }
          step->open_cpu_tile();
          if (supervise) supervise();
        });
    auto outcome = step->close();
    if (outcome.error) std::rethrow_exception(outcome.error);
    EXPECT_TRUE(same(c, product_.expected)) << "seed " << seed;
    double work = 0;
    for (const auto& worker : outcome.workers) work += worker.work;
    EXPECT_EQ(work, workload.work(workload.whole)) << "seed " << seed;
    return outcome;
  }

  static void on_threads(int count, const std::function<void(int)>& function) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int index = 0; index < count; ++index) threads.emplace_back(function, index);
  }

  Product<double> product_{200, 190, 24, -1, 2};
  detail::CpuWorker cpu_{*detail::usable_cpu_kernels().front()};
  detail::Pool pool_{detail::make_plain_spawner()};
};

// Each part reads what all the others wrote in the phase before, with no lock.
TEST_F(Concurrency, PhasesKeepTheirOrderHoweverFewThreadsCome) {
  constexpr int parts = 5;
  constexpr int phases = 300;
  // Not all seats are taken, and in the last two there are more parts than seats.
  for (const auto& [threads, seats] : {std::pair{1, 5}, {2, 5}, {4, 5}, {5, 5}, {2, 2}, {1, 3}}) {
    detail::Lockstep lockstep(seats, parts);
    std::vector<std::array<int, parts>> runs(phases);
    const detail::Pause pause = [] { return true; };
    on_threads(threads, [&](int seat) {
      detail::Lockstep::Member member(lockstep, seat, pause);
      for (int phase = 0; phase < phases; ++phase) {
        member.phase([&](int part) {
          runs[phase][part] += phase == 0 || std::ranges::count(runs[phase - 1], 1) == parts ? 1 : 100;
        });
      }
    });
    EXPECT_THAT(runs, testing::Each(testing::Each(1)));
  }
}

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

TEST_F(Concurrency, AStepIsAbortedAtAnyPoint) {
  int aborted = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const auto supervise = [checks_left = seed / 2]() mutable {
      if (checks_left-- == 0) throw Error(ErrorCode::stopped, "now");
    };
    const std::string error = error_from([&] { run(seed, {Fate::finishes, Fate::fails}, supervise); });
    EXPECT_THAT(error, testing::AnyOf("", "stopped: now"));
    aborted += error.empty() ? 0 : 1;
  }
  EXPECT_GT(aborted, 0);
}

TEST_F(Concurrency, StepsShareThePool) {
  on_threads(3, [&](int caller) {
    for (unsigned seed = caller; seed < 30; seed += 3)
      run(seed, {Fate::finishes, seed % 4 == 0 ? Fate::fails : Fate::finishes});
  });
}

TEST_F(Concurrency, EachAsynchronousCallRunsOnce) {
  std::array<int, 200> runs{};
  {
    detail::AsyncQueue queue(3);
    for (std::size_t index = 0; index < runs.size(); ++index) {
      const auto call = std::make_shared<detail::AsyncCall>([&, index](const CallOptions&) { ++runs[index]; },
                                                            CallOptions{});
      queue.submit(call);
      if (index % 3 != 0) continue;
      call->wait();
      EXPECT_EQ(runs[index], 1);
    }
  }
  EXPECT_THAT(runs, testing::Each(1));
}

// The drop-in starts a failed call again if it has heard of no progress.
TEST_F(Concurrency, AQueueOutlastsACallThatAWaiterTookOver) {
  std::promise<void> begun;
  std::promise<void> queue_is_closing;
  const auto call = std::make_shared<detail::AsyncCall>(
      [&](const CallOptions&) {
        begun.set_value();
        queue_is_closing.get_future().wait();
      },
      CallOptions{});
  const std::jthread waiter([&] { call->wait(); });
  begun.get_future().wait();
  {
    detail::AsyncQueue queue(1);
    queue.submit(call);
    queue.submit(std::make_shared<detail::AsyncCall>(
        [&](const CallOptions&) { queue_is_closing.set_value(); }, CallOptions{}));
  }
  EXPECT_TRUE(call->done());
}

TEST_F(Concurrency, ThreadsShareOneCpuTile) {
  // Wide, deep enough for several rounds of packing, and so deep that each thread takes a part of k.
  for (const auto& [m, n, k] : {std::array<Index, 3>{40, 4500, 30}, {170, 180, 1100}, {20, 20, 20000}}) {
    Product<double> product(m, n, k, -1, 2);
    for (const int threads : {2, 5}) {
      Matrix<double> c = product.before;
      const auto tile = cpu_.tile(detail::make_problem(detail::Types::of<double>(), -1, product.a.view(),
                                                       product.b.view(), 2, c.view()),
                                  threads);
      ASSERT_EQ(tile->threads(), threads);
      on_threads(threads, [&](int thread) { tile->work(thread, [] { return true; }); });
      EXPECT_TRUE(same(c, product.expected));
    }
  }
}

TEST_F(Concurrency, EachQueuedJobHasItsOwnTimeAndAStoppedProcessSpendsLittle) {
  static std::atomic<double> time;
  std::array<std::promise<bool>, 3> may_end;
  detail::DriverThread thread([] { return time.load(); });
  const auto submit = [&](int index) {
    return thread.submit(60, [end = may_end.at(index).get_future().share()] { return end.get(); });
  };
  const std::array jobs{submit(0), submit(1), submit(2)};
  const auto is_overdue_after = [&](int looks, double seconds_between) {
    for (int look = 0; look < looks && !jobs.back().overdue(); ++look) time += seconds_between;
    return jobs.back().overdue();
  };
  for (const int index : {0, 1}) {
    EXPECT_FALSE(is_overdue_after(50, 1));
    may_end.at(index).set_value(true);
    jobs.at(index).result.wait();
  }
  EXPECT_FALSE(is_overdue_after(3, 3600));
  EXPECT_TRUE(is_overdue_after(70, 1));
  may_end.back().set_value(true);
  jobs.back().result.wait();
}

TEST_F(Concurrency, ADriverThreadRunsEachCallersJobsInOrder) {
  std::array<std::vector<int>, 4> done;
  detail::DriverThread thread(detail::now);
  on_threads(done.size(), [&](int caller) {
    for (int job = 0; job < 200; ++job) thread.post([&, caller, job] { done[caller].push_back(job); });
    const auto count = thread.submit(600, [&, caller] { return done[caller].size(); });
    EXPECT_EQ(count.result.get(), 200U);
  });
  for (const auto& jobs : done) EXPECT_TRUE(std::ranges::is_sorted(jobs));
}

}  // namespace
}  // namespace hetero::test
