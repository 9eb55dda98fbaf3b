// Starting a GPU in the background: what is built, what waits for it, and what a process leaves to the next.
#include "faults/rig.hpp"

namespace hetero::test {
namespace {

using detail::Routines;

class EarlyStart : public OnMock {
 protected:
  EarlyStart() {
    mock::offer({{.claims_gpu = true, .largest_group = 64, .compute_units = 100, .clock_mhz = 2000}});
  }

  Context cached_context() { return context_with("devices=gpu threads=1 " + folder_.as_cache()); }

 private:
  TemporaryFolder folder_;
};

TEST_F(EarlyStart, AnEarlyStartReturnsAtOnceAndLeavesBothBackendsToTheNextContext) {
  {
    Context context = cached_context();
    mock::inject({.effect = Effect::hang, .function = "clBuildProgram", .times = mock::always});
    Routines::start_early(context);
    EXPECT_TRUE(eventually([] { return mock::is_stuck(); }));
    // The long build has a context of its own, but waits for the products' build even to make that.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    EXPECT_EQ(mock::tally().strikes[Effect::hang], 1);
    EXPECT_EQ(mock::tally().calls["clCreateContext"], 1);
    mock::heal();
    Routines::await_drivers();
    EXPECT_EQ(mock::take_tally().calls["clCreateContext"], 2);
  }
  Context next = cached_context();
  Matrix<double> a(40, 40, 1);
  std::vector<std::int64_t> pivots(40);
  Report report;
  EXPECT_EQ(next.lu(a.view(), pivots, {.report = &report, .split = Split::fixed(1)}), 0);
  EXPECT_TRUE(device_did(report, 1));
  EXPECT_EQ(mock::tally().calls["clCreateProgramWithSource"], 0);
}

TEST_F(EarlyStart, ACallIsRightOnTheCpuWhileTheBuildsHang) {
  Context context = cached_context();
  mock::inject({.effect = Effect::hang, .function = "clBuildProgram", .times = mock::always});
  Routines::start_early(context);
  constexpr Index n = 1900;
  std::vector<double> a(n * n);
  for (Index i = 0; i < n; ++i) a[i * (n + 1)] = 4;
  Report report;
  EXPECT_EQ(context.cholesky(Uplo::lower, col_major(a.data(), n, n), {.report = &report}), 0);
  EXPECT_EQ(std::ranges::count(a, 2.0), n);
  EXPECT_EQ(report.workers.at(0).share, 1);
  mock::heal();
}

TEST_F(EarlyStart, NothingIsStartedForAnOpenClCpuDevice) {
  mock::offer({{}});
  Context context = context_with("devices=0 cache=off");
  Routines::start_early(context);
  Routines::await_drivers();
  EXPECT_EQ(mock::tally().calls["clCreateContext"], 0);
}

}  // namespace
}  // namespace hetero::test
