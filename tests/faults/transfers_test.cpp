// What crosses the link: kept operands go once, and pinned ones need no staging.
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

TEST_F(Transfers, AKeptOperandIsUploadedAgainAfterAFailure) {
  Context context = working_context();
  const Kept kept = context.keep(product_.a.view());
  mock::inject({.effect = Effect::bad_event, .function = "clEnqueueWriteBuffer"});
  EXPECT_TRUE(product_.run(context, all_on_device));
  EXPECT_NE(product_.report.workers.at(1).failure, std::nullopt);
  ASSERT_TRUE(device_comes_to_work(context));
  EXPECT_EQ(bytes_uploaded_by_a_call(context), a_bytes + b_bytes);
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

}  // namespace
}  // namespace hetero::test
