// A device that fails, falls silent or cannot build: what the call does, and what later calls do.
#include "faults/rig.hpp"

namespace hetero::test {
namespace {

constexpr const char* short_timeout = "timeout=0.5";

class Recovery : public OnEachRoute {
 protected:
  [[nodiscard]] const WorkerReport& device() const { return product_.report.workers.at(1); }

  // The device is given up; once the driver comes back, it touches nothing of the call's, and works again.
  void expect_given_up(const mock::Fault& fault) {
    SealedRun sealed(product_);
    if (in_place()) sealed.allow_late_reads();
    Context context = working_context(short_timeout);
    const Impatience impatience;
    mock::inject(fault);
    EXPECT_TRUE(sealed.run(context, half_each));
    EXPECT_THAT(device().failure, Optional(HasSubstr("silent for 0.5 s")));
    EXPECT_TRUE(product_.run(context, half_each));
    EXPECT_EQ(device().idle_reason, "it is resting after a failure");
    mock::heal();
    EXPECT_TRUE(device_comes_to_work(context));
  }

  Product<double> product_{200, 300, 50, -1, 2};
};

TEST_ON_EACH_ROUTE(Recovery);

TEST_P(Recovery, AFailedDeviceRestsAndIsTriedAgain) {
  Context context = working_context();
  mock::inject({.function = "clEnqueueNDRangeKernel"});
  EXPECT_TRUE(product_.run(context, half_each));
  EXPECT_EQ(device().failure, "clEnqueueNDRangeKernel failed with CL_OUT_OF_RESOURCES (-5)");
  EXPECT_EQ(device().share, 0);
  context.trim();
  advance_clock(0.9);
  EXPECT_TRUE(product_.run(context, half_each));
  EXPECT_EQ(device().idle_reason, "it is resting after a failure");
  advance_clock(0.2);
  EXPECT_TRUE(product_.run(context, half_each));
  EXPECT_TRUE(device_did(product_.report, 0.4));
}

TEST_P(Recovery, AnEventNeverEnds) {
  expect_given_up({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
}

TEST_P(Recovery, ADownloadNeverEnds) {
  expect_given_up({.effect = Effect::stalled_event,
                   .function = has_link() ? "clEnqueueReadBuffer" : "clEnqueueMapBuffer"});
}

// To the library, Ctrl-Z or a closed lid is a clock that leaps.
TEST_P(Recovery, TimeInWhichTheProcessWasStoppedIsNoSilence) {
  Context context = working_context(short_timeout);
  mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
  CallOptions call = half_each;
  call.progress = [leaps = 0](double) mutable {
    if (mock::is_stuck()) ++leaps <= 3 ? advance_clock(3600) : mock::heal();
  };
  EXPECT_TRUE(product_.run(context, call));
  EXPECT_TRUE(device_did(product_.report, 0.4));
}

TEST_P(Recovery, ACallNeverReturns) { expect_given_up({.effect = Effect::hang, .function = "clFlush"}); }

TEST_P(Recovery, AnotherDeviceCarriesOn) {
  mock::offer({{.name = "bad", .platform = GetParam()}, {.name = "good", .platform = GetParam()}});
  Product<double> deep(20, 30, 3000, -1, 2);
  for (Product<double>* product : {&product_, &deep}) {
    Context context = context_with("devices=0,1");
    context.prepare(Type::f64);
    mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel", .device = "bad"});
    mock::inject({.effect = Effect::bad_event, .function = "clEnqueueNDRangeKernel", .device = "bad"});
    // The failure shows only once the good device is under way, or the CPU might finish everything first.
    CallOptions call = all_on_device;
    call.progress = [](double part) {
      if (part > 0) mock::release();
    };
    EXPECT_TRUE(product->run(context, call));
    EXPECT_NE(product->report.workers.at(1).failure, std::nullopt);
    EXPECT_TRUE(device_did(product->report, 1e-9, 2));
  }
}

class Starting : public OnMock {
 protected:
  [[nodiscard]] const WorkerReport& device() const { return product_.report.workers.at(1); }

  Product<double> product_{70, 90, 20, -1, 2};
};

TEST_F(Starting, ABuildNeverReturns) {
  const Impatience impatience;
  Context context = context_with(std::string("devices=0 ") + short_timeout);
  mock::inject({.effect = Effect::hang, .function = "clBuildProgram"});
  EXPECT_TRUE(product_.run(context, half_each));
  EXPECT_THAT(device().failure, Optional(HasSubstr("did not finish a build in 0.5 s")));
  mock::heal();
  EXPECT_TRUE(device_comes_to_work(context));
}

TEST_F(Starting, AFailedBuildGivesWayToASimplerKernel) {
  Context context = context_with("devices=0 cache=off");
  mock::inject({.effect = Effect::build_failure});
  EXPECT_TRUE(product_.run(context, half_each));
  EXPECT_TRUE(device_did(product_.report, 0.4));
  EXPECT_EQ(device().kernel, "portable");
}

TEST_F(Starting, AFailedBuildIsNotRepeated) {
  const TemporaryFolder cache;
  mock::inject({.effect = Effect::build_failure});
  working_context(cache.as_cache());
  mock::take_tally();
  Context context = working_context(cache.as_cache());
  EXPECT_EQ(mock::tally().calls["clBuildProgram"], 1);
  EXPECT_TRUE(product_.run(context, half_each));
  EXPECT_EQ(device().kernel, "portable");
}

TEST_F(Starting, ADriversPassingErrorIsNotHeldAgainstAKernel) {
  const TemporaryFolder cache;
  mock::inject({.function = "clBuildProgram"});
  working_context(cache.as_cache());
  Context context = working_context(cache.as_cache());
  EXPECT_TRUE(product_.run(context, half_each));
  EXPECT_EQ(device().kernel, "vector");
}

TEST_F(Starting, TheSelfTestGoesOnPastASmallProduct) {
  mock::offer({{.name = "right only at first"}});
  Context context = context_with("devices=0 cache=off");
  mock::inject({.effect = Effect::wrong_number, .after = 1, .times = mock::always, .text = "KKKKKKKK"});
  context.prepare(Type::f64);
  mock::heal();
  EXPECT_TRUE(product_.run(context, all_on_device));
  EXPECT_THAT(device().failure, Optional(HasSubstr("failed its self-test")));
}

TEST_F(Starting, WhenNothingBuildsTheCpuWorksAndTheLogIsKept) {
  for (const std::string log : {"line 7: no such thing", ""}) {
    Context context = context_with("devices=0");
    mock::inject({.effect = Effect::build_failure, .times = mock::always, .text = log});
    EXPECT_TRUE(product_.run(context, all_on_device));
    EXPECT_EQ(product_.report.workers[0].share, 1);
    EXPECT_THAT(device().failure, Optional(HasSubstr("CL_BUILD_PROGRAM_FAILURE")));
    EXPECT_THAT(device().failure, Optional(HasSubstr(log.empty() ? "no log" : log)));
    mock::heal();
  }
}

TEST_F(Starting, TheSelfTestKeepsOutADriverThatComputesWrongly) {
  const TemporaryFolder cache;
  for (const char* wrong : {"KKKKKKKK", "\xff\xff\xff\xff\xff\xff\xff\xff"}) {
    Context context = context_with("devices=0" + cache.as_cache());
    mock::inject({.effect = Effect::wrong_number, .times = mock::always, .text = wrong});
    EXPECT_TRUE(product_.run(context, all_on_device));
    EXPECT_THAT(device().failure, Optional(HasSubstr("failed its self-test")));
    EXPECT_FALSE(std::filesystem::exists(cache.path() / "kernels"));
    mock::heal();
  }
}

TEST_F(Starting, ACachedKernelIsSelfTestedToo) {
  working_context();
  Context context = context_with("devices=0");
  mock::take_tally();
  mock::inject({.effect = Effect::wrong_number, .text = "KKKKKKKK"});
  EXPECT_TRUE(product_.run(context, half_each));
  EXPECT_TRUE(device_did(product_.report, 0.4));
  EXPECT_EQ(mock::tally().calls["clCreateProgramWithBinary"], 1);
  EXPECT_EQ(mock::tally().calls["clCreateProgramWithSource"], 1);
}

TEST_F(Starting, ASearchNeverReturns) {
  EXPECT_IN_FRESH_PROCESS([&] {
    list_devices();
    static const Impatience through_the_exit;
    mock::inject({.effect = Effect::hang, .function = "clGetDeviceIDs"});
    EXPECT_THAT(error_from([] { context_with(std::string("devices=0 ") + short_timeout); }),
                StartsWith("device_not_found: the OpenCL drivers did not answer"));
    Context context = context_with(std::string("devices=all ") + short_timeout);
    context.prepare(Type::f64);
    EXPECT_TRUE(product_.run(context));
    EXPECT_THAT(error_from([&] { product_.run(context, half_each); }), HasSubstr("raise the option timeout"));
  });
}

TEST_F(Starting, SmallCallsStartNoDriver) {
  EXPECT_IN_FRESH_PROCESS([] {
    {
      Context context = context_with("devices=all");
      for (const Index size : {8, 100, 300}) {
        Product<float> product(size, size, size);
        for (int i = 0; i < 50; ++i) ASSERT_TRUE(product.run(context));
      }
    }
    EXPECT_THAT(mock::tally().calls, testing::IsEmpty());
  });
}

// With the clock standing still, a call that waited would never return.
TEST_F(Starting, NoAutomaticCallWaitsForADriver) {
  Product<double> large(500, 500, 500);
  for (const auto& [devices, function] :
       {std::pair{"devices=all", "clGetDeviceIDs"}, {"devices=0", "clBuildProgram"}}) {
    Context context = context_with(devices);
    mock::inject({.effect = Effect::hang, .function = function});
    // Enough work to start the driver.
    for (int call = 0; call < 9; ++call) ASSERT_TRUE(large.run(context));
    ASSERT_TRUE(eventually(mock::is_stuck));
    EXPECT_TRUE(large.run(context));
    EXPECT_TRUE(product_.run(context));
    mock::heal();
  }
}

}  // namespace
}  // namespace hetero::test
