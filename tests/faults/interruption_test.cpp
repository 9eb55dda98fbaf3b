// Calls that end early: by a stop, by an exception from the progress callback, or for want of host memory.
#include "faults/probes.hpp"
#include "faults/rig.hpp"

namespace hetero::test {
namespace {

class Interruption : public OnEachRoute {
 protected:
  // Runs a call whose progress callback does `interrupt` while a kernel is in flight.
  void run_interrupted(Context& context, const std::function<void()>& interrupt, std::stop_token stop = {}) {
    mock::take_tally();
    mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel", .after = 4});
    std::jthread driver_comes_back;
    CallOptions call{.split = Split::fixed(0.5), .stop = std::move(stop)};
    call.progress = [&](double) {
      if (mock::tally().strikes.empty() || driver_comes_back.joinable()) return;
      driver_comes_back = std::jthread([] {
        eventually([] { return mock::tally().calls["clFinish"] > 0; });
        mock::heal();
      });
      interrupt();
    };
    try {
      sealed_.run(context, call);
    } catch (...) {
      EXPECT_EQ(mock::commands_in_flight(), 0);
      throw;
    }
  }

  // Fails each allocation of a call in turn. It must give the exact result, or say that memory ran out.
  // Either way, the context must work afterwards.
  static void sweep_allocations(Product<double>& product, const std::string& options, bool prepared,
                                long times) {
    long thrown = 0;
    for (long after = 0; !HasFailure(); ++after) {
      SCOPED_TRACE("after " + std::to_string(after) + " allocations");
      SealedRun sealed(product);
      {
        Context context = context_with("devices=all cache=off " + options);
        if (prepared) context.prepare(Type::f64);
        std::optional<MemoryShortage> shortage(std::in_place, after, times);
        try {
          const auto exact = sealed.run(context, {.split = Split::fixed(0.5)});
          shortage.reset();
          EXPECT_TRUE(exact);
        } catch (const Error& error) {
          shortage.reset();
          EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << error.what();
          ++thrown;
        }
        EXPECT_TRUE(product.run(context, half_each));
      }
      EXPECT_TRUE(settles());
      if (!MemoryShortage::struck()) break;
    }
    EXPECT_GT(thrown, 0);
  }

  Product<double> product_{300, 520, 70, -1, 2};
  SealedRun sealed_{product_};
};

TEST_ON_EACH_ROUTE(Interruption);

// Outside a split product's middle, only the time is lost.
TEST(Routines, FinishWhenMemoryRunsOutBetweenTheirSteps) {
  constexpr Index n = 500;
  Matrix<double> expected(n, n, 1);
  expected.fill_with_fractions(1);
  const Matrix<double> before = expected;
  Context context = context_with("devices=none threads=2");
  Report report;
  ASSERT_EQ(context.invert(expected.view(), {.report = &report}), 0);
  context.trim();
  Matrix<double> a = before;
  std::optional<MemoryShortage> shortage;
  const auto run_out = [&](double) {
    if (!shortage) shortage.emplace(0, mock::always);
  };
  const std::int64_t info = context.invert(a.view(), {.report = &report, .progress = run_out});
  shortage.reset();
  EXPECT_TRUE(MemoryShortage::struck());
  EXPECT_EQ(info, 0);
  EXPECT_TRUE(same(a, expected, 1e-8));
}

TEST_P(Interruption, AStopEndsTheCallWithNothingInFlight) {
  Context context = working_context("device_memory=1M");
  std::stop_source stop;
  EXPECT_THAT(error_from([&] {
                run_interrupted(
                    context, [&] { stop.request_stop(); }, stop.get_token());
              }),
              StartsWith("stopped"));
  const long launches = mock::take_tally().calls["clEnqueueNDRangeKernel"];
  EXPECT_TRUE(product_.run(context, half_each));
  EXPECT_TRUE(device_did(product_.report, 0.4));
  EXPECT_LT(launches, mock::tally().calls["clEnqueueNDRangeKernel"]);
}

TEST_P(Interruption, AnExceptionFromProgressReachesTheCaller) {
  struct Own {};
  Context context = working_context("device_memory=1M");
  EXPECT_THROW(run_interrupted(context, [] { throw Own{}; }), Own);
  EXPECT_TRUE(product_.run(context, half_each));
  EXPECT_TRUE(device_did(product_.report, 0.4));
}

TEST_P(Interruption, AStopBeforeTheCallLeavesCUntouched) {
  Context context = working_context();
  std::stop_source stop;
  stop.request_stop();
  Matrix<double> c = product_.before;
  const CallOptions call{.split = Split::fixed(0.5), .stop = stop.get_token()};
  EXPECT_THAT(
      error_from([&] { context.gemm(1.0, product_.a.view(), product_.b.view(), 2.0, c.view(), call); }),
      StartsWith("stopped"));
  EXPECT_TRUE(same(c, product_.before));
}

TEST_P(Interruption, CIsUntouchedUntilProgressIsFirstReported) {
  struct Own {};
  Context context = working_context("threads=3");
  Product<double> deep(20, 30, 1500, -1, 2);
  for (Product<double>* product : {&product_, &deep}) {
    EXPECT_TRUE(product->run(context, half_each));  // so that helpers are awake
    Matrix<double> c = product->before;
    CallOptions call = half_each;
    call.progress = [](double) { throw Own{}; };
    EXPECT_THROW(context.gemm(-1.0, product->a.view(), product->b.view(), 2.0, c.view(), call), Own);
    EXPECT_TRUE(same(c, product->before));
  }
}

TEST_P(Interruption, AStopEndsTheWaitForABuild) {
  Context context = context_with("devices=0");
  mock::inject({.effect = Effect::hang, .function = "clBuildProgram"});
  std::stop_source stop;
  const std::jthread stopper([&] {
    eventually([] { return !mock::tally().strikes.empty(); });
    stop.request_stop();
  });
  EXPECT_THAT(error_from([&] { sealed_.run(context, {.split = Split::fixed(1), .stop = stop.get_token()}); }),
              StartsWith("stopped"));
  mock::heal();
}

TEST_P(Interruption, AStoppedCallGivesUpASilentDevice) {
  Context context = working_context("timeout=0.5");
  if (in_place()) sealed_.allow_late_reads();
  std::optional<Impatience> impatience;
  mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
  std::stop_source stop;
  CallOptions call{.split = Split::fixed(0.5), .stop = stop.get_token()};
  call.progress = [&](double) {
    if (mock::is_stuck() && stop.request_stop()) impatience.emplace();
  };
  EXPECT_THAT(error_from([&] { sealed_.run(context, call); }), StartsWith("stopped"));
  EXPECT_TRUE(product_.run(context, half_each));
  mock::heal();
  EXPECT_TRUE(device_comes_to_work(context));
}

TEST_P(Interruption, EachAllocationFails) {
  Product<double> product(140, 150, 30, -1, 2);
  sweep_allocations(product, "check=on", true, 1);
}

TEST_P(Interruption, MemoryRunsOutAtEachAllocation) {
  Product<double> deep(20, 30, 1500, -1, 2);
  sweep_allocations(deep, "", !in_place(), mock::always);
}

}  // namespace
}  // namespace hetero::test
