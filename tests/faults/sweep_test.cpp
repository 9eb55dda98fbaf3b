// Strikes each OpenCL call of a split multiply in turn, with beta not zero.
#include <set>

#include "faults/rig.hpp"

namespace hetero::test {
namespace {

class Sweep : public OnEachRoute {
 protected:
  enum class Phase { start, call };

  // Goes on until the fault lies beyond the last call. Returns the functions that were struck.
  std::set<std::string> sweep(Product<double>& product, const std::string& options, Phase phase,
                              mock::Fault fault) {
    std::set<std::string> struck;
    for (fault.after = 0; !HasFailure(); ++fault.after) {
      SealedRun sealed(product);
      // A driver that refuses even to wait cannot be kept from reading.
      if (in_place() && fault.times == mock::always) sealed.allow_late_reads();
      const mock::Tally tally = run_once(sealed, options, phase, fault);
      SCOPED_TRACE("after " + std::to_string(fault.after) + " calls, at " + tally.last_struck);
      EXPECT_TRUE(settles());
      if (tally.strikes.empty()) {
        EXPECT_TRUE(device_did(product.report, 0.4));
        break;
      }
      struck.insert(tally.last_struck);
      const WorkerReport& device = product.report.workers.at(1);
      failed_halfway_ += device.failure && device.share > 0 && device.share < 0.49 ? 1 : 0;
      EXPECT_NEAR(product.report.workers.at(0).share + product.report.workers.at(1).share, 1, 1e-9);
      if (phase == Phase::call && fault.times == 1) expect_reason(product.report, fault, tally.last_struck);
    }
    RecordProperty("calls", int(fault.after));
    return struck;
  }

  // The device's half is more than one staging slot holds, so it is merged piece by piece.
  Product<double> wide_{300, 520, 8, -1, 2};
  // In several tiles, under a memory cap of 1M.
  Product<double> tiled_{140, 300, 100, -1, 2};
  // So deep that k is cut, and each worker has a sum of its own.
  Product<double> deep_{20, 30, 1500, -1, 2};
  int failed_halfway_ = 0;  // with some of the device's part in C already

 private:
  static mock::Tally run_once(SealedRun& sealed, const std::string& options, Phase phase,
                              const mock::Fault& fault) {
    Context context = context_with("devices=0 " + options);
    if (phase == Phase::call) context.prepare(Type::f64);
    mock::take_tally();
    mock::inject(fault);
    const auto exact = sealed.run(context, half_each);
    mock::heal();
    mock::Tally tally = mock::take_tally();
    EXPECT_TRUE(exact) << "after " << fault.after << " calls, at " << tally.last_struck;
    return tally;
  }

  static void expect_reason(const Report& report, const mock::Fault& fault, const std::string& function) {
    const bool only_tidies = function.starts_with("clRelease") || function == "clEnqueueUnmapMemObject" ||
                             (function == "clFlush" && in_place());
    if (only_tidies && !report.workers[1].failure) return;
    EXPECT_THAT(report.workers[1].failure, Optional(HasSubstr("CL_OUT_OF_RESOURCES")));
    // OpenCL-CLHPP has names of its own for these calls.
    if (fault.effect == Effect::error && !function.starts_with("clRe") && !function.ends_with("Info")) {
      EXPECT_THAT(report.workers[1].failure, Optional(HasSubstr(function)));
    }
  }
};

TEST_ON_EACH_ROUTE(Sweep);

TEST_P(Sweep, EachCallOfAMultiplyFails) {
  const auto struck = sweep(wide_, "", Phase::call, {});
  EXPECT_THAT(struck, testing::IsSupersetOf({"clCreateBuffer", "clSetKernelArg", "clEnqueueNDRangeKernel",
                                             "clEnqueueMapBuffer", "clFlush", "clGetEventInfo"}));
  EXPECT_EQ(struck.contains("clEnqueueWriteBuffer"), !in_place());
  EXPECT_EQ(struck.contains("clEnqueueReadBuffer"), !in_place());
  // In place, all pieces of a tile are ready at once.
  EXPECT_TRUE(failed_halfway_ > 0 || in_place());
}

TEST_P(Sweep, EachCallOfATiledMultiplyFails) {
  sweep(tiled_, "device_memory=1M", Phase::call, {});
  EXPECT_GT(failed_halfway_, 0);
}

TEST_P(Sweep, EachCallOfADeepCheckedMultiplyFails) {
  EXPECT_TRUE(sweep(deep_, "check=on", Phase::call, {}).contains("clEnqueueNDRangeKernel"));
}

TEST_P(Sweep, EachCallOfTheStartFails) {
  Product<double> small(40, 40, 8, -1, 2);
  EXPECT_THAT(sweep(small, "", Phase::start, {}),
              testing::IsSupersetOf({"clCreateContext", "clCreateCommandQueue", "clBuildProgram",
                                     "clCreateKernel", "clWaitForEvents"}));
}

TEST_P(Sweep, TheDeviceIsLostAtEachCall) {
  EXPECT_FALSE(sweep(deep_, "", Phase::call, {.times = mock::always}).empty());
}

TEST_P(Sweep, EachEventEndsNegative) {
  EXPECT_THAT(sweep(tiled_, "device_memory=1M", Phase::call, {.effect = Effect::bad_event}),
              testing::IsSupersetOf(
                  {"clEnqueueNDRangeKernel", in_place() ? "clEnqueueMapBuffer" : "clEnqueueReadBuffer"}));
}

}  // namespace
}  // namespace hetero::test
