// What crosses the link: kept operands go once, and pinned ones need no staging. Nothing does on a device
// that shares the host's memory.
#include <hetero/job.hpp>
#include <numeric>

#include "faults/rig.hpp"

namespace hetero::test {
namespace {

class Transfers : public OnMock {
 protected:
  static constexpr Index m = 300;
  static constexpr Index n = 200;
  static constexpr Index k = 100;
  static constexpr std::uint64_t a_bytes = m * k * sizeof(double);
  static constexpr std::uint64_t b_bytes = k * n * sizeof(double);

  std::uint64_t bytes_uploaded_by_a_call(Context& context) {
    mock::take_tally();
    EXPECT_TRUE(product_.run(context, all_on_device));
    EXPECT_TRUE(device_did(product_.report, 0.999));
    return mock::tally().uploaded_bytes;
  }

  Product<double> product_{m, n, k, -1, 2};
};

TEST_F(Transfers, AKeptOperandIsUploadedOnce) {
  Context context = working_context();
  Kept kept = context.keep(product_.a.view());
  EXPECT_EQ(bytes_uploaded_by_a_call(context), a_bytes + b_bytes);
  EXPECT_EQ(bytes_uploaded_by_a_call(context), b_bytes);
  kept = {};
  product_.a(0, 0) += 1;
  product_.expected = product_.before;
  reference_gemm(-1.0, product_.a.view(), product_.b.view(), 2.0, product_.expected.view());
  kept = context.keep(product_.a.view());
  EXPECT_EQ(bytes_uploaded_by_a_call(context), a_bytes + b_bytes);
}

TEST_F(Transfers, ARoutineUploadsNothingTwice) {
  Context context = working_context();
  constexpr Index order = 64;
  constexpr Index wide = 300;
  Matrix<double> square(order, order, 1, Layout::col_major, 2);
  Matrix<double> a(order, wide, 2, Layout::row_major);
  Matrix<double> b = a;
  const auto uploaded = [&](const auto& routine) {
    mock::take_tally();
    routine(CallOptions{.report = &product_.report, .split = Split::fixed(1)});
    EXPECT_TRUE(device_did(product_.report, 0.4));
    return Index(mock::tally().uploaded_bytes / sizeof(double));
  };
  EXPECT_EQ(
      uploaded([&](auto call) { context.syr2k(Uplo::lower, 1, a.view(), b.view(), 0, square.view(), call); }),
      2 * order * wide);
  EXPECT_EQ(uploaded([&](auto call) { context.syrk(Uplo::lower, 1, a.view(), 0, square.view(), call); }),
            order * wide);
  EXPECT_EQ(uploaded([&](auto call) {
              context.symm(Side::left, Uplo::lower, 1, square.view(), a.view(), 0, b.view(), call);
            }),
            order * (order + wide));
  // So small a triangle goes up as a square, and the routine's state takes one number.
  const Index triangle = order * order + 1;
  EXPECT_EQ(uploaded([&](auto call) { EXPECT_EQ(context.cholesky(Uplo::lower, square.view(), call), 0); }),
            triangle);
  for (const auto routine : {&Context::trsm<double>, &Context::trmm<double>}) {
    const auto apply = [&](auto call) {
      (context.*routine)(Side::left, Uplo::lower, Diag::non_unit, 1, square.view(), b.view(), call);
    };
    EXPECT_EQ(uploaded(apply), triangle + order * wide);
  }
  Matrix<double> expected = a;
  context.syrk(Uplo::lower, 1, a.view(), 0, square.view(), {.split = Split::fixed(0)});
  context.symm(Side::left, Uplo::lower, 1, square.view(), a.view(), 0, expected.view(),
               {.split = Split::fixed(0)});
  EXPECT_TRUE(same(b, expected, 1e-8));
}

TEST_F(Transfers, AKeptOperandIsUploadedAgainAfterAFailure) {
  Context context = working_context();
  const Kept kept = context.keep(product_.a.view());
  mock::inject({.effect = Effect::bad_event, .function = "clEnqueueWriteBuffer"});
  EXPECT_TRUE(product_.run(context, all_on_device));
  EXPECT_NE(product_.report.workers.at(1).failure, std::nullopt);
  ASSERT_TRUE(device_comes_to_work(context));
  EXPECT_EQ(bytes_uploaded_by_a_call(context), a_bytes + b_bytes);
}

TEST_F(Transfers, OneCopyOfAKeptMatrixServesAllItsBlocks) {
  // In one buffer, and in several; with gaps between its columns.
  for (const std::uint64_t largest_buffer : {0, 1 << 20}) {
    mock::offer({{.largest_buffer = largest_buffer}});
    Context context = working_context();
    Matrix<double> matrix(400, 600, 5, Layout::col_major, 3);
    const Kept kept = context.keep(matrix.view());
    const auto bytes_beyond_b = [&](MatrixView<double> a, Index cols) {
      Matrix<double> b(a.cols(), cols, 6);
      Matrix<double> c(a.rows(), cols, 7);
      Matrix<double> expected = c;
      reference_gemm(1.0, a, b.view(), 1.0, expected.view());
      mock::take_tally();
      context.gemm(1.0, a, b.view(), 1.0, c.view(), all_on_device);
      EXPECT_TRUE(same(c, expected));
      return mock::tally().uploaded_bytes - b.storage().size() * sizeof(double);
    };
    EXPECT_GE(bytes_beyond_b(matrix.view().block(0, 0, 400, 100), 3), 400 * 100 * sizeof(double));
    const auto first_peak = mock::tally().peak_device_bytes;
    for (Index depth = 20; depth < 300; depth += 7) {
      EXPECT_EQ(bytes_beyond_b(matrix.view().block(depth, 9, 100, depth), depth % 11 + 1), 0);
      EXPECT_EQ(bytes_beyond_b(matrix.view().block(1, 2, depth, 130).transposed(), 5), 0);
    }
    EXPECT_LT(mock::tally().peak_device_bytes, first_peak + (16 << 20));
    const auto of_the_whole = bytes_beyond_b(matrix.view(), 9);
    EXPECT_EQ(of_the_whole > 0, largest_buffer > 0);
  }
}

TEST_F(Transfers, AnOperationInFlightDoesNotProlongAKeptMatrix) {
  Context context = working_context("threads=2");
  Matrix<double> both(m, 2 * k, 4);
  const auto first = both.view().block(0, 0, m, k);
  const auto second = both.view().block(0, k, m, k);
  Kept kept = context.keep(both.view());
  Matrix<double> c = product_.before;
  context.gemm(1.0, second, product_.b.view(), 0.0, c.view(), all_on_device);
  Matrix<double> other = c;
  mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
  const Operation operation =
      context.gemm_async(1.0, first, product_.b.view(), 0.0, other.view(), all_on_device);
  ASSERT_TRUE(eventually(mock::is_stuck));
  kept = {};
  both(0, k) += 1;
  CallOptions call = all_on_device;
  call.progress = [](double) { mock::heal(); };
  Matrix<double> expected = c;
  reference_gemm(1.0, second, product_.b.view(), 0.0, expected.view());
  context.gemm(1.0, second, product_.b.view(), 0.0, c.view(), call);
  EXPECT_TRUE(same(c, expected));
}

TEST_F(Transfers, ABatchUploadsASharedOperandOnce) {
  Context context = working_context("device_memory=1M");
  Matrix<double> c = product_.before;
  const auto run = [&] {
    context.gemm(-1.0, batch(product_.a.view().block(0, 0, 10, k), m / 10, 10),
                 batch(product_.b.view(), m / 10, 0), 2.0, batch(c.view().block(0, 0, 10, n), m / 10, 10),
                 all_on_device);
  };
  run();
  EXPECT_TRUE(same(c, product_.expected));
  mock::take_tally();
  run();
  EXPECT_GT(mock::tally().calls["clEnqueueNDRangeKernel"], 1);
  EXPECT_EQ(mock::tally().uploaded_bytes, a_bytes + b_bytes);
}

TEST_F(Transfers, PinnedOperandsSkipStaging) {
  using Pinned = std::vector<double, PinnedAllocator<double>>;
  Context context = working_context();
  // A has gaps between its columns, and B has none.
  Matrix<double> gapped(m, k, 1, Layout::col_major, 3);
  Pinned a(gapped.storage().begin(), gapped.storage().end(), context);
  Pinned b(product_.b.storage().begin(), product_.b.storage().end(), context);
  const auto stages = [&](MatrixView<double> left, MatrixView<double> right) {
    Matrix<double> c = product_.before;
    Trace trace;
    mock::take_tally();
    context.gemm(-1.0, left, right, 2.0, c.view(), {.split = Split::fixed(1), .trace = &trace});
    EXPECT_TRUE(same(c, product_.expected));
    EXPECT_EQ(mock::tally().uploaded_bytes, a_bytes + b_bytes);
    return std::ranges::count(trace, Activity::stage, &Span::activity);
  };
  EXPECT_GT(stages(gapped.view(), product_.b.view()), 0);
  EXPECT_EQ(stages(col_major(a.data(), m, k, m + 3), col_major(b.data(), k, n)), 0);
}

TEST_F(Transfers, PinnedMemoryOutlivesItsContextAndALateUpload) {
  const Impatience impatience;
  Context context = working_context("timeout=0.5");
  {
    std::vector<double, PinnedAllocator<double>> a(product_.a.storage().begin(), product_.a.storage().end(),
                                                   context);
    Matrix<double> c = product_.before;
    mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueWriteBuffer"});
    context.gemm(-1.0, col_major(a.data(), m, k), product_.b.view(), 2.0, c.view(), all_on_device);
    EXPECT_TRUE(same(c, product_.expected));
    context = context_with("devices=none");
    EXPECT_TRUE(std::ranges::equal(a, product_.a.storage()));
  }
  EXPECT_GT(mock::commands_in_flight(), 0);
}

TEST_F(Transfers, MemoryThatCannotBePinnedIsPlain) {
  Context context = working_context();
  mock::inject({.function = "clEnqueueMapBuffer"});
  const std::vector<double, PinnedAllocator<double>> values(1000, 7, context);
  EXPECT_EQ(mock::tally().strikes[Effect::error], 1);
  EXPECT_EQ(values.back(), 7);
}

class SharedMemory : public Transfers {
 protected:
  SharedMemory() { mock::offer({{.platform = Platform::integrated}}); }

  // The driver was asked to copy nothing, and nothing that OpenCL leaves undefined.
  static std::uint64_t bytes_staged() {
    mock::Tally tally = mock::take_tally();
    EXPECT_EQ(tally.uploaded_bytes, 0);
    EXPECT_EQ(tally.calls["clEnqueueReadBuffer"], 0);
    EXPECT_EQ(tally.refusals, 0);
    return tally.bytes_mapped_to_fill;
  }

  std::uint64_t bytes_staged_by(Product<double>& product, Context& context) {
    mock::take_tally();
    EXPECT_TRUE(product.run(context, all_on_device));
    EXPECT_TRUE(device_did(product.report, 0.999));
    return bytes_staged();
  }
};

TEST_F(SharedMemory, OperandsAreCopiedOnceAndResultsAreMergedWhereTheyLie) {
  Context context = working_context();
  EXPECT_EQ(bytes_staged_by(product_, context), a_bytes + b_bytes);
  // Its panels and its tile are each mapped in several pieces.
  Product<double> large(700, 600, 500, -1, 2);
  EXPECT_EQ(bytes_staged_by(large, context), (700 + 600) * 500 * sizeof(double));
  Context cramped = working_context("device_memory=1M");
  EXPECT_GT(bytes_staged_by(large, cramped), (700 + 600) * 500 * sizeof(double));
}

TEST_F(SharedMemory, AKeptOperandIsCopiedOnce) {
  Context context = working_context();
  const Kept kept = context.keep(product_.a.view());
  EXPECT_EQ(bytes_staged_by(product_, context), a_bytes + b_bytes);
  EXPECT_EQ(bytes_staged_by(product_, context), b_bytes);
}

TEST_F(SharedMemory, AJobUpdatesTheBufferThatItsArrayWasStagedIn) {
  Context context = working_context("device_memory=1M");
  std::vector<int> values(1'000'000);
  std::iota(values.begin(), values.end(), 0);
  Report report;
  mock::take_tally();
  context.run(
      {std::ssize(values), "kernel void f(global int* x) { x[get_global_id(0)] *= 3; }", "f", 0,
       CallOptions{.report = &report, .split = Split::fixed(1)}},
      [](Part part, int* x) { std::for_each_n(x, part.size, [](int& each) { each *= 3; }); }, in_out(values));
  EXPECT_TRUE(device_did(report, 0.999));
  EXPECT_EQ(bytes_staged(), values.size() * sizeof(int));
  for (int i = 0; i < std::ssize(values); ++i) ASSERT_EQ(values[i], 3 * i);
}

TEST_F(SharedMemory, BlocksAreWrittenIntoACopyThatKernelsAreReading) {
  Context context = working_context();
  const MatrixView<double> a = product_.a.view();
  Matrix<double> found(a.rows(), a.rows(), 1);
  Matrix<double> expected = found;
  context.syrk(Uplo::lower, 1, a, 0, expected.view(), {.split = Split::fixed(0)});
  mock::take_tally();
  context.syrk(Uplo::lower, 1, a, 0, found.view(), {.report = &product_.report, .split = Split::fixed(1)});
  EXPECT_TRUE(same(found, expected));
  EXPECT_TRUE(device_did(product_.report, 0.4));
  EXPECT_GT(mock::tally().uploaded_bytes, 0);
  EXPECT_EQ(mock::tally().refusals, 0);
}

TEST_F(SharedMemory, ADeviceThatStallsAtAnyMapOrUnmapIsGivenUpAndReadsNothingLate) {
  const Impatience impatience;
  for (const char* function : {"clEnqueueMapBuffer", "clEnqueueUnmapMemObject"}) {
    // A, B and the tile of C.
    for (const long after : {0, 1, 2}) {
      SealedRun sealed(product_);
      {
        Context context = working_context("timeout=0.5");
        mock::inject({.effect = Effect::stalled_event, .function = function, .after = after});
        EXPECT_TRUE(sealed.run(context, all_on_device));
        EXPECT_THAT(product_.report.workers.at(1).failure, Optional(HasSubstr("silent")))
            << function << after;
        mock::heal();
      }
      EXPECT_TRUE(settles());
    }
  }
}

}  // namespace
}  // namespace hetero::test
