// Strikes each OpenCL call of a split multiply, batch, job or factorisation in turn, with beta not zero.
#include <hetero/job.hpp>
#include <set>

#include "faults/rig.hpp"

namespace hetero::test {
namespace {

using View = MatrixView<double>;

// Bands of C's rows, which all share B.
void as_a_batch(Context& context, double alpha, View a, View b, double beta, View c,
                const CallOptions& call) {
  constexpr Index band = 10;
  const Index count = c.rows() / band;
  context.gemm(alpha, batch(a.block(0, 0, band, a.cols()), count, band), batch(b, count, 0), beta,
               batch(c.block(0, 0, band, c.cols()), count, band), call);
}

// An index for each column of C.
void as_a_job(Context& context, double alpha, View a, View b, double beta, View c, const CallOptions& call) {
  constexpr const char* source = R"(
    kernel void f(global const double* a, global const double* b, global double* c, long m, long k, double alpha, double beta) {
      for (long i = 0, j = get_global_id(0); i < m; ++i) {
        double sum = 0;
        for (long p = 0; p < k; ++p) sum += a[i + p * m] * b[p + j * k];
        c[i + j * m] = alpha * sum + beta * c[i + j * m];
      }
    })";
  const auto function = [](Part part, const double* left, const double* right, double* result, Index m,
                           Index k, double scale_product, double scale_c) {
    reference_gemm(scale_product, col_major(const_cast<double*>(left), m, k),
                   col_major(const_cast<double*>(right), k, part.size), scale_c,
                   col_major(result, m, part.size));
  };
  const auto all_of = [](View view) { return std::span(view.data(), view.rows() * view.cols()); };
  context.run({c.cols(), source, "f", 0, call}, function, whole(all_of(a)), in(all_of(b), b.rows()),
              in_out(all_of(c), c.rows()), c.rows(), b.rows(), alpha, beta);
}

// The halves of C's columns. The report is that of one which the device failed in, if there is one.
void as_two_in_flight(Context& context, double alpha, View a, View b, double beta, View c,
                      const CallOptions& call) {
  const Index half = c.cols() / 2;
  Report second;
  const auto start = [&](Index col, Report* report) {
    return context.gemm_async(alpha, a, b.block(0, col, b.rows(), half), beta,
                              c.block(0, col, c.rows(), half), {.report = report, .split = call.split});
  };
  for (Operation& operation : std::array{start(0, call.report), start(half, &second)}) operation.wait();
  const auto telling = [](const Report& report) {
    const auto& failure = report.workers.at(1).failure;
    return !failure ? 0 : failure->find("CL_") == std::string::npos ? 1 : 2;
  };
  if (telling(second) > telling(*call.report)) *call.report = second;
}

// A product whose C is L * U, or L * transpose(L), and whose expected result is those factors. All their
// arithmetic is exact. The rows of L * U are reversed, and the pivots put them back.
Product<double> to_factor(bool symmetric) {
  constexpr Index n = 32;
  Product<double> product(n, n, n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) product.a(i, j) = i > j ? product.a(i, j) / 4 : i == j ? 1 : 0;
    for (Index j = 0; j < n; ++j) product.b(i, j) = i < j ? product.b(i, j) : i == j ? 2 : 0;
  }
  Matrix<double> whole = product.before;
  reference_gemm(1.0, product.a.view(), symmetric ? product.a.view().transposed() : product.b.view(), 0.0,
                 whole.view());
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      product.before(symmetric ? i : n - 1 - i, j) = whole(i, j);
      product.expected(i, j) = i > j || (symmetric && i == j) ? product.a(i, j)
                               : symmetric                    ? whole(i, j)
                                                              : product.b(i, j);
    }
  }
  return product;
}

// C is [A B], and its expected result is A's factors beside the solution.
Product<double> to_solve() {
  Product<double> square = to_factor(false);
  constexpr Index n = 32;
  Product<double> product(n, n + 3, 3);
  for (Index at = 0; at < n * n; ++at) {
    product.before(at % n, at / n) = square.before(at % n, at / n);
    product.expected(at % n, at / n) = square.expected(at % n, at / n);
  }
  for (Index at = 0; at < n * 3; ++at) product.expected(at % n, n + at / n) = product.a(at % n, at / n);
  reference_gemm(1.0, square.before.view(), product.a.view(), 0.0, product.before.view().block(0, n, n, 3));
  return product;
}

void as_a_solve(Context& context, double /*alpha*/, View /*a*/, View /*b*/, double /*beta*/, View c,
                const CallOptions& call) {
  const Index n = c.rows();
  std::ignore = context.solve(c.block(0, 0, n, n), c.block(0, n, n, c.cols() - n), call);
}

class Sweep : public OnEachRoute {
 protected:
  enum class Phase { start, call };

  // Returns the functions that were struck. Single errors go function by function, since the order of a
  // pipeline's calls changes from run to run, and counting them all together would miss some.
  std::set<std::string> sweep(Product<double>& product, const std::string& options, Phase phase,
                              mock::Fault fault) {
    if (fault.effect != Effect::error || fault.times != 1) return strike_each(product, options, phase, fault);
    SealedRun sealed(product);
    const mock::Tally unharmed = run_once(sealed, options, phase, {.times = 0});
    EXPECT_TRUE(settles());
    std::set<std::string> struck;
    for (const auto& [function, calls] : unharmed.calls) {
      fault.function = function;
      struck.merge(strike_each(product, options, phase, fault));
    }
    return struck;
  }

  // Goes on until the fault lies beyond the last call.
  std::set<std::string> strike_each(Product<double>& product, const std::string& options, Phase phase,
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
        EXPECT_TRUE(device_did(product.report, least_share_));
        break;
      }
      struck.insert(tally.last_struck);
      const WorkerReport& device = product.report.workers.at(1);
      failed_halfway_ += device.failure && device.share > 0 && device.share < 0.49 ? 1 : 0;
      EXPECT_NEAR(product.report.workers.at(0).share + product.report.workers.at(1).share, 1, 1e-9);
      const bool is_reported = fault.effect == Effect::error || fault.effect == Effect::bad_event;
      if (phase == Phase::call && fault.times == 1 && is_reported)
        expect_reason(product.report, fault, tally.last_struck);
    }
    return struck;
  }

  // The device's half is more than one staging slot holds, so it is merged piece by piece.
  Product<double> wide_{300, 520, 8, -1, 2};
  // In several tiles, under a memory cap of 1M.
  Product<double> tiled_{140, 300, 100, -1, 2};
  // So deep that k is cut, and each worker has a sum of its own.
  Product<double> deep_{20, 30, 1500, -1, 2};
  SealedRun::Way way_ = SealedRun::in_one_call;
  CallOptions call_ = half_each;
  double least_share_ = 0.4;
  int failed_halfway_ = 0;  // with some of the device's part in C already

 private:
  mock::Tally run_once(SealedRun& sealed, const std::string& options, Phase phase, const mock::Fault& fault) {
    Context context = context_with("devices=0 " + options);
    if (phase == Phase::call) {
      // As large as a factorisation, so that it starts the same kernels.
      Product<double> small(32, 32, 32);
      SealedRun(small).run(context, call_, way_);
      context.trim();
    }
    mock::take_tally();
    mock::inject(fault);
    const auto exact = sealed.run(context, call_, way_);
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
    if (fault.effect == Effect::error && !function.starts_with("clRe") && !function.ends_with("Info") &&
        !function.ends_with("MemObject")) {
      EXPECT_THAT(report.workers[1].failure, Optional(HasSubstr(function)));
    }
  }
};

TEST_ON_EACH_ROUTE(Sweep);

TEST_P(Sweep, EachCallOfAMultiplyFails) {
  const auto struck = sweep(wide_, "", Phase::call, {});
  EXPECT_THAT(struck, testing::IsSupersetOf({"clCreateBuffer", "clSetKernelArg", "clEnqueueNDRangeKernel",
                                             "clEnqueueMapBuffer", "clFlush", "clGetEventInfo"}));
  EXPECT_EQ(struck.contains("clEnqueueWriteBuffer"), has_link());
  EXPECT_EQ(struck.contains("clEnqueueReadBuffer"), has_link());
  // With no link, all pieces of a tile are ready at once.
  EXPECT_TRUE(failed_halfway_ > 0 || !has_link());
}

TEST_P(Sweep, EachCallOfATiledMultiplyFails) {
  sweep(tiled_, "device_memory=1M", Phase::call, {});
  EXPECT_GT(failed_halfway_, 0);
}

TEST_P(Sweep, EachCallOfADeepCheckedMultiplyFails) {
  EXPECT_TRUE(sweep(deep_, "check=on", Phase::call, {}).contains("clEnqueueNDRangeKernel"));
}

TEST_P(Sweep, EachCallOfABatchFails) {
  way_ = as_a_batch;
  Product<double> product(400, 300, 8, -1, 2);
  EXPECT_TRUE(sweep(product, "device_memory=1M", Phase::call, {}).contains("clEnqueueNDRangeKernel"));
  EXPECT_GT(failed_halfway_, 0);
}

TEST_P(Sweep, EachCallOfAJobFails) {
  way_ = as_a_job;
  Product<double> product(20, 20, 8, -1, 2);
  EXPECT_TRUE(sweep(product, "", Phase::call, {}).contains("clEnqueueNDRangeKernel"));
  EXPECT_GT(failed_halfway_, 0);
}

TEST_P(Sweep, EachCallOfTwoInFlightFails) {
  way_ = as_two_in_flight;
  EXPECT_TRUE(sweep(tiled_, "threads=2", Phase::call, {}).contains("clEnqueueNDRangeKernel"));
}

TEST_P(Sweep, EachCallOfAnLuFails) {
  way_ = [](Context& context, double, View, View, double, View c, const CallOptions& call) {
    std::vector<std::int64_t> pivots(c.rows());
    std::ignore = context.lu(c, pivots, call);
  };
  least_share_ = 0.2;
  Product<double> product = to_factor(false);
  EXPECT_TRUE(sweep(product, "", Phase::call, {}).contains("clEnqueueNDRangeKernel"));
  EXPECT_FALSE(sweep(product, "", Phase::call, {.effect = Effect::bad_event}).empty());
  EXPECT_GT(failed_halfway_, 0);
}

TEST_P(Sweep, EachCallOfACholeskyFails) {
  way_ = [](Context& context, double, View, View, double, View c, const CallOptions& call) {
    std::ignore = context.cholesky(Uplo::lower, c, call);
  };
  least_share_ = 0.2;
  Product<double> product = to_factor(true);
  EXPECT_TRUE(sweep(product, "", Phase::call, {}).contains("clEnqueueNDRangeKernel"));
  EXPECT_FALSE(sweep(product, "", Phase::call, {.effect = Effect::bad_event}).empty());
  EXPECT_GT(failed_halfway_, 0);
}

TEST_P(Sweep, EachCallOfATriangularSolveFails) {
  way_ = [](Context& context, double, View a, View, double, View c, const CallOptions& call) {
    context.trsm(Side::left, Uplo::lower, Diag::unit, 1, a, c, call);
  };
  call_ = all_on_device;
  least_share_ = 1;
  // Two bands of columns, in three pieces. Those that have come down are not done again.
  Product<double> product(16, 1100, 16);
  product.expected = product.b;
  for (Index j = 0; j < 16; ++j) {
    for (Index i = 0; i <= j; ++i) product.a(i, j) = i == j ? 1 : 0;
  }
  reference_gemm(1.0, product.a.view(), product.b.view(), 0.0, product.before.view());
  EXPECT_TRUE(sweep(product, "device_memory=1M", Phase::call, {}).contains("clEnqueueNDRangeKernel"));
  EXPECT_FALSE(sweep(product, "device_memory=1M", Phase::call, {.effect = Effect::bad_event}).empty());
  EXPECT_TRUE(failed_halfway_ > 0 || !has_link());
}

class ResidentSweep : public Sweep {
 protected:
  ResidentSweep() {
    way_ = as_a_solve;
    call_ = all_on_device;
    least_share_ = 1;
  }

  Product<double> system_ = to_solve();
  const char* download_ = has_link() ? "clEnqueueReadBuffer" : "clEnqueueMapBuffer";
};

TEST_ON_EACH_ROUTE(ResidentSweep);

TEST_P(ResidentSweep, EachCallFails) {
  EXPECT_THAT(sweep(system_, "", Phase::call, {}),
              testing::IsSupersetOf({"clCreateBuffer", "clEnqueueNDRangeKernel", download_}));
  EXPECT_TRUE(sweep(system_, "", Phase::call, {.effect = Effect::bad_event}).contains(download_));
}

TEST_P(ResidentSweep, EachCallHangs) {
  const Impatience impatience;
  // The other routes differ only in their commands.
  const Effect effect = has_link() ? Effect::hang : Effect::stalled_event;
  EXPECT_THAT(sweep(system_, "timeout=0.5", Phase::call, {.effect = effect}),
              testing::IsSupersetOf({"clEnqueueNDRangeKernel", download_}));
}

TEST_P(ResidentSweep, EachCommandIsLostOrCorrupted) {
  EXPECT_TRUE(sweep(system_, "check=on", Phase::call, {.effect = Effect::lost_command})
                  .contains("clEnqueueNDRangeKernel"));
  // The last spoils the pivots too, and the first leaves `info` at 0.
  for (const std::string& text : {std::string(8, '\0') + "\7", std::string(4, 'K'), std::string(64, 'K')})
    EXPECT_TRUE(sweep(system_, "check=on", Phase::call, {.effect = Effect::wrong_number, .text = text})
                    .contains(download_));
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
                  {"clEnqueueNDRangeKernel", has_link() ? "clEnqueueReadBuffer" : "clEnqueueMapBuffer"}));
}

}  // namespace
}  // namespace hetero::test
