// Several calls on one device at once, and what a device holds between calls.
#include <hetero/job.hpp>

#include "faults/rig.hpp"

namespace hetero::test {
namespace {

class Sharing : public OnMock {
 protected:
  // A call that cannot end before mock::heal().
  Operation start_stalled(Context& context, const CallOptions& call = all_on_device) {
    mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
    Operation operation = context.gemm_async(-1.0, long_.a.view(), long_.b.view(), 2.0, c_.view(), call);
    EXPECT_TRUE(eventually(mock::is_stuck));
    return operation;
  }

  static void run_job(Context& context, const std::string& source, Index per_index) {
    std::vector<int> values(4 * per_index);
    Report report;
    context.run(
        {4, source, "f", 0, {.report = &report, .split = Split::fixed(1)}}, [](Part, int*, int) {},
        in_out(values, per_index), int(per_index));
    ASSERT_TRUE(device_did(report, 1));
    ASSERT_EQ(values[3 * per_index], 7);
  }

  static inline const std::string sevens =
      "kernel void f(global int* x, int n) { x[get_global_id(0) * n] = 7; }";
  Product<double> long_{700, 900, 60, -1, 2};
  Matrix<double> c_ = long_.before;
};

TEST_F(Sharing, CallsTakeTurnsTileByTile) {
  mock::offer({{.compute_units = 1, .clock_mhz = 300}});  // so that launches are short, and many
  Context context = working_context("threads=2");
  Matrix<double> a(1024, 8000, 1);
  Matrix<double> c(1024, 1024, 2);
  mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
  Operation long_call =
      context.gemm_async(1.0, a.view(), a.view().transposed(), 0.0, c.view(), all_on_device);
  ASSERT_TRUE(eventually(mock::is_stuck));
  mock::take_tally();
  Product<double> short_product(100, 90, 30, -1, 2);
  CallOptions call = all_on_device;
  long launches = 0;
  call.progress = [&](double part) {
    if (part < 1) mock::heal();
    launches = mock::tally().calls["clEnqueueNDRangeKernel"];
  };
  EXPECT_TRUE(short_product.run(context, call));
  EXPECT_TRUE(device_did(short_product.report, 1));
  long_call.wait();
  EXPECT_LT(launches, mock::tally().calls["clEnqueueNDRangeKernel"] / 2);
}

TEST_F(Sharing, ACallOnTheCpuWaitsForNoDevice) {
  Context context = working_context();
  Operation stalled = start_stalled(context);
  Product<double> product(200, 200, 200);
  EXPECT_TRUE(product.run(context, {.split = Split::fixed(0)}));
  EXPECT_TRUE(product.run(context, {.split = Split::weighted({1, 0})}));
  EXPECT_FALSE(stalled.done());
  mock::heal();
  stalled.wait();
  EXPECT_TRUE(same(c_, long_.expected));
}

TEST_F(Sharing, ACancelledCallLeavesTheOthersRight) {
  Context context = working_context("threads=2");
  const Kept kept = context.keep(long_.a.view());
  Operation cancelled = start_stalled(context);
  Matrix<double> c = long_.before;
  Operation other = context.gemm_async(-1.0, long_.a.view(), long_.b.view(), 2.0, c.view(),
                                       {.report = &long_.report, .split = Split::fixed(1)});
  cancelled.cancel();
  mock::heal();
  EXPECT_THAT(error_from([&] { cancelled.wait(); }), StartsWith("stopped"));
  other.wait();
  EXPECT_TRUE(same(c, long_.expected));
  EXPECT_TRUE(device_did(long_.report, 0.999));
}

TEST_F(Sharing, CallsTogetherKeepWithinTheDevicesMemory) {
  Context context = working_context("threads=4 device_memory=2M");
  context.trim();
  mock::take_tally();
  std::vector<Matrix<double>> results(6, long_.before);
  std::vector<Operation> operations;
  operations.reserve(results.size());
  for (Matrix<double>& c : results)
    operations.push_back(
        context.gemm_async(-1.0, long_.a.view(), long_.b.view(), 2.0, c.view(), all_on_device));
  for (Operation& operation : operations) operation.wait();
  for (const Matrix<double>& c : results) EXPECT_TRUE(same(c, long_.expected));
  EXPECT_GT(mock::tally().peak_device_bytes, 0);
  EXPECT_LE(mock::tally().peak_device_bytes, 2 << 20);
}

TEST_F(Sharing, ACallThatWaitsForOneDeviceFreesAnothersMemory) {
  mock::offer({{.name = "first"}, {.name = "second"}});
  Context context = context_with("devices=0,1 threads=2 device_memory=1M");
  context.prepare(Type::f64);
  mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel", .device = "second"});
  Operation on_both = context.gemm_async(-1.0, long_.a.view(), long_.b.view(), 2.0, c_.view(), all_on_device);
  ASSERT_TRUE(eventually(mock::is_stuck));
  EXPECT_TRUE(long_.run(context, {.split = Split::weighted({0, 1, 0})}));
  EXPECT_TRUE(device_did(long_.report, 0.999));
  mock::heal();
  on_both.wait();
  EXPECT_TRUE(same(c_, long_.expected));
}

TEST_F(Sharing, ALongBuildForOneCallIsNoSilenceToAnother) {
  Context context = working_context("cache=off");
  std::atomic<long> checks{0};
  CallOptions call = all_on_device;
  call.progress = [&](double) { ++checks; };
  mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
  std::jthread first([&] { EXPECT_TRUE(long_.run(context, call)); });
  ASSERT_TRUE(eventually(mock::is_stuck));
  mock::inject({.effect = Effect::hang, .function = "clBuildProgram"});
  std::jthread builder([&] { context.prepare(Type::f32); });
  ASSERT_TRUE(eventually([] { return mock::tally().strikes.contains(Effect::hang); }));
  advance_clock(45);
  EXPECT_TRUE(eventually([&, before = checks.load()] { return checks > before + 1; }));
  mock::heal();
  first.join();
  EXPECT_TRUE(device_did(long_.report, 0.999));
}

TEST_F(Sharing, PinningDoesNotWaitOutACall) {
  Context context = working_context();
  Operation stalled = start_stalled(context);
  const long mappings = mock::tally().calls["clEnqueueMapBuffer"];
  EXPECT_EQ((std::vector<double, PinnedAllocator<double>>(10, 7, context).back()), 7);
  EXPECT_GT(mock::tally().calls["clEnqueueMapBuffer"], mappings);
  EXPECT_FALSE(stalled.done());
  mock::heal();
}

TEST_F(Sharing, FreeingReturnsThoughTheDriverHangs) {
  Context context = working_context();
  const Impatience impatience;
  {
    const std::vector<double, PinnedAllocator<double>> first(10, 7, context);
    const std::vector<double, PinnedAllocator<double>> second(10, 7, context);
    mock::inject({.effect = Effect::hang, .function = "clEnqueueUnmapMemObject"});
  }
  EXPECT_TRUE(mock::is_stuck());
  mock::heal();
}

TEST_F(Sharing, FreedPinnedMemoryLeavesNoCommandBehind) {
  std::optional<Context> context = working_context();
  std::optional<std::vector<double, PinnedAllocator<double>>> pinned(std::in_place, 10, 7, *context);
  for (const auto& release :
       std::array<std::function<void()>, 2>{[&] { context.reset(); }, [&] { pinned.reset(); }}) {
    mock::take_tally();
    release();
    mock::Tally tally = mock::take_tally();
    EXPECT_GT(tally.calls["clEnqueueUnmapMemObject"], 0);
    EXPECT_GE(tally.calls["clFinish"], tally.calls["clEnqueueUnmapMemObject"]);
  }
}

TEST_F(Sharing, TrimFreesAllButTheKeptMatrices) {
  Context context = working_context();
  context.trim();
  const long bare = mock::live_objects();
  Kept kept = context.keep(long_.a.view());
  EXPECT_TRUE(long_.run(context, all_on_device));
  EXPECT_GT(mock::live_objects(), bare + 4);
  context.trim();
  EXPECT_EQ(mock::live_objects(), bare + 1);
  kept = {};
  context.trim();
  EXPECT_EQ(mock::live_objects(), bare);
  EXPECT_TRUE(long_.run(context, all_on_device));
  EXPECT_TRUE(device_did(long_.report, 0.999));
}

TEST_F(Sharing, AReleasedCopyGoesWithTheNextCall) {
  Context context = working_context();
  Matrix<double> matrix(300, 400, 1);
  std::vector<long> peaks;
  for (Index cols = 396; cols <= 400; ++cols) {
    const Kept kept = context.keep(matrix.view().block(0, 0, 300, cols));
    Matrix<double> c(20, 20, 2);
    const MatrixView<double> corner = matrix.view().block(0, 0, 20, 20);
    context.gemm(1.0, corner, corner, 0.0, c.view(), all_on_device);
    peaks.push_back(long(mock::take_tally().peak_device_bytes));
  }
  EXPECT_LT(peaks.back() - peaks.front(), 300 * 100 * long(sizeof(double)));
}

TEST_F(Sharing, OneProgramServesAJobWithAnyPerIndex) {
  Context context = working_context();
  mock::take_tally();
  for (Index per_index = 1; per_index <= 300; ++per_index) run_job(context, sevens, per_index);
  EXPECT_LE(mock::tally().calls["clBuildProgram"], 6);
}

TEST_F(Sharing, OldProgramsAreEvicted) {
  Context context = working_context();
  std::vector<int> values(1);
  std::vector<long> objects;
  // An empty job is built, and launches nothing. Each group size is a program of its own.
  for (int group_size = 1; group_size <= 80; ++group_size) {
    context.run(
        {0, sevens, "f", group_size, all_on_device}, [](Part, int*, int) {}, in_out(values), 1);
    context.trim();
    objects.push_back(mock::live_objects());
  }
  EXPECT_GT(objects[20], objects[10]);
  EXPECT_EQ(objects[79], objects[69]);
  run_job(context, sevens, 1);
  EXPECT_TRUE(device_comes_to_work(context));
}

}  // namespace
}  // namespace hetero::test
