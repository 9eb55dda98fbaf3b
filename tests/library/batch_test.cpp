// Batches of products, through both interfaces.
#include <gmock/gmock.h>
#include <hetero/hetero.h>

#include "support/contexts.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

using testing::HasSubstr;

// Matrices that are blocks of one large one: along its lines or across them, with gaps or without, or all the
// same block.
template <class T>
struct Blocks {
  Blocks(Index block_rows, Index block_cols, Index how_many, std::mt19937& random, bool may_share)
      : rows(block_rows),
        cols(block_cols),
        count(how_many),
        row_step(random() % 2 == 0 ? rows + Index(random() % 2) : 0),
        col_step(row_step > 0 || (may_share && random() % 3 == 0) ? 0 : cols + Index(random() % 2)),
        all(rows + row_step * count, cols + col_step * count, random(),
            random() % 2 == 0 ? Layout::col_major : Layout::row_major, Index(random() % 2)),
        conjugated(random() % 3 == 0) {}

  MatrixView<T> at(Index index) {
    const auto block = all.view().block(index * row_step, index * col_step, rows, cols);
    return conjugated ? block.adjoint().transposed() : block;
  }
  BatchView<T> view() { return batch(at(0), count, at(1).data() - at(0).data()); }

  Index rows;
  Index cols;
  Index count;
  Index row_step;
  Index col_step;
  Matrix<T> all;
  bool conjugated;
};

template <class T>
Report expect_exact_batch(Context& context, const std::array<Index, 4>& sizes, unsigned seed,
                          const Split& split, Trace* trace = nullptr) {
  const auto [m, n, k, count] = sizes;
  std::mt19937 random(seed);
  Blocks<T> a(m, k, count, random, true);
  Blocks<T> b(k, n, count, random, true);
  Blocks<T> c(m, n, count, random, false);
  const T alpha = random() % 2 == 0 ? T(1) : number<T>(-2, 1);
  const T beta = random() % 2 == 0 ? T(0) : number<T>(3, -1);
  Blocks<T> expected = c;
  for (Index index = 0; index < count; ++index)
    reference_gemm(alpha, a.at(index), b.at(index), beta, expected.at(index));
  Report report;
  context.gemm(alpha, a.view(), b.view(), beta, c.view(),
               {.report = &report, .split = split, .trace = trace});
  EXPECT_TRUE(same(c.all, expected.all))
      << count << " of " << m << " x " << n << " x " << k << ", seed " << seed;
  EXPECT_EQ(std::tuple(report.m, report.n, report.k), std::tuple(m, n, k));
  return report;
}

template <class T>
class BatchOf : public testing::Test {};
TYPED_TEST_SUITE(BatchOf, AllTypes);

TYPED_TEST(BatchOf, RandomShapesAndLayoutsAreExact) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](Index most) { return 1 + Index(random() % most); };
    // Complex types take only one of the kernels' sizes, which spares their builds.
    const Index side = !std::is_floating_point_v<TypeParam> ? 8 : std::array{6, 30, 80}[seed % 3];
    const std::array sizes{up_to(side), up_to(side + 30), up_to(90), 2 * up_to(1000 / side)};
    const double share = std::array{0.0, 0.5, 1.0, 0.5}[seed % 4];
    const Report report = expect_exact_batch<TypeParam>(device_context(), sizes, seed, Split::fixed(share));
    if (share == 0) continue;
    EXPECT_TRUE(device_did(report, share - 1e-9));
    EXPECT_EQ(report.workers.at(1).kernel, "batch");
  }
}

TEST(Batch, AnAutomaticSplitCoversEachMatrixOnce) {
  expect_exact_batch<float>(device_context(), {16, 16, 16, 2}, 0, Split::fixed(1));
  for (unsigned seed = 0; seed < 4; ++seed) {
    Trace trace;
    expect_exact_batch<float>(device_context(), {16, 16, 16, 3000}, seed, Split::automatic(), &trace);
    std::vector<int> times(3000);
    for (const Span& span : trace) {
      if (span.activity != (span.worker == 0 ? Activity::multiply : Activity::merge)) continue;
      for (Index index = span.row; index < span.row + span.rows; ++index) ++times.at(index);
    }
    EXPECT_THAT(times, testing::Each(1));
  }
}

TEST(Batch, LargeMatricesAreEachSplit) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const Report report =
        expect_exact_batch<double>(device_context(), {1100, 1000, 8, 2}, seed, Split::fixed(0.5));
    EXPECT_TRUE(device_did(report, 0.49));
    EXPECT_NE(report.workers.at(1).kernel, "batch");
    EXPECT_NEAR(report.workers[0].share + report.workers[1].share, 1, 1e-9);
  }
}

TEST(Batch, BadArgumentsLeaveCUntouched) {
  Matrix<double> inputs(4, 40, 1);
  Matrix<double> c(4, 40, 2);
  const Matrix<double> before = c;
  const auto a = inputs.view().block(0, 0, 4, 4);
  const auto result = c.view().block(0, 0, 4, 4);
  const auto error = [&](BatchView<double> left, BatchView<double> out) {
    return error_from([&] { device_context().gemm(1.0, left, batch(a, left.count(), 16), 0.0, out); });
  };
  EXPECT_EQ(error(batch(a, -1, 16), batch(result, -1, 16)),
            "invalid_argument: the batch of A has a negative count, -1");
  EXPECT_THAT(error(batch(a, 3, -16), batch(result, 3, 16)), HasSubstr("negative stride"));
  EXPECT_THAT(error(batch(a, 3, 16), batch(result, 2, 16)), HasSubstr("have 3, 3 and 2 matrices"));
  for (const Index stride : {0, 1, 15})
    EXPECT_THAT(error(batch(a, 3, 16), batch(result, 3, stride)), HasSubstr("matrices 0 and 1 of C overlap"));
  EXPECT_THAT(error(batch(c.view().block(0, 8, 4, 4), 3, 0), batch(result, 3, 16)),
              HasSubstr("C overlaps A"));
  EXPECT_THAT(error(batch(a, 3, Index{1} << 60), batch(result, 3, 16)), HasSubstr("too large to address"));
  {
    const Kept kept = device_context().keep(c.view().block(0, 9, 4, 1));
    EXPECT_THAT(error(batch(a, 3, 16), batch(result, 3, 16)), HasSubstr("kept matrix"));
  }
  EXPECT_EQ(error(batch(a, 0, 16), batch(result, 0, 16)), "");
  EXPECT_TRUE(same(c, before));
}

TEST(Batch, IsRefusedExactlyWhenMemoryIsShared) {
  std::vector<double> memory(400);
  std::vector<double> b(9);
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Index count = 1 + Index(random() % 4);
    const Index side = 1 + Index(random() % 3);
    std::vector<int> reads(memory.size());
    std::vector<int> writes(memory.size());
    const auto place = [&](std::vector<int>& uses) {
      const auto first = col_major(memory.data() + random() % 60, side, side, side + Index(random() % 12));
      const auto stride = Index(trial % 2 == 0 ? random() % 30 : trial / 2 % 30);
      for (Index at = 0; at < count * side * side; ++at)
        ++uses[&stored_at(first, at % side, at / side % side) - memory.data() + at / side / side * stride];
      return batch(first, count, stride);
    };
    const auto a = place(reads);
    const auto c = place(writes);
    bool shared = false;
    for (std::size_t at = 0; at < memory.size(); ++at) shared |= writes[at] > (reads[at] > 0 ? 0 : 1);
    const std::string error = error_from(
        [&] { device_context().gemm(1.0, a, batch(col_major(b.data(), side, side), count, 0), 0.0, c); });
    ASSERT_EQ(!error.empty(), shared) << "trial " << trial << ": " << error;
    refused += shared ? 1 : 0;
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(200), testing::Lt(1800)));
}

// Comparing each A with each C would take hours.
TEST(Batch, AMillionInterleavedMatricesAreAccepted) {
  constexpr Index count = 1'000'000;
  Matrix<float> memory(6 * count, 2, 1);
  Matrix<float> identity(2, 2, 2);
  identity.fill([at = 0]() mutable { return at++ % 3 == 0 ? 1.0F : 0.0F; });
  const auto rows = [&](Index first, Index stride) {
    return batch(memory.view().block(first, 0, 2, 2), count, stride);
  };
  Context context = context_with("devices=none");
  context.gemm(1.0F, rows(0, 4), batch(identity.view(), count, 0), 0.0F, rows(2, 4));
  context.gemm(1.0F, rows(2, 4), batch(identity.view(), count, 0), 0.0F, rows(4 * count, 2));
  for (Index index = 0; index < count; ++index)
    ASSERT_EQ(memory(4 * count + 2 * index + 1, 1), memory(4 * index + 1, 1));
}

TEST(Batch, FromC) {
  hetero_context* context = nullptr;
  ASSERT_EQ(hetero_context_create("devices=none", &context), HETERO_SUCCESS);
  const auto check = [&]<class T>(T alpha, auto function, auto scalar) {
    // Row-major, with A transposed and B shared.
    Matrix<T> a(4 * 5, 2, 1, Layout::row_major);
    Matrix<T> b(4, 3, 2, Layout::row_major);
    Matrix<T> c(2 * 5, 3, 3, Layout::row_major);
    Matrix<T> expected = c;
    for (Index index = 0; index < 5; ++index) {
      reference_gemm(alpha, a.view().block(4 * index, 0, 4, 2).adjoint(), b.view(), alpha,
                     expected.view().block(2 * index, 0, 2, 3));
    }
    const auto call = [&](Index count) {
      return function(context, HETERO_ROW_MAJOR, HETERO_CONJ_TRANS, HETERO_NO_TRANS, 2, 3, 4, scalar(alpha),
                      a.view().data(), 2, 8, b.view().data(), 3, 0, scalar(alpha), c.view().data(), 3, 6,
                      count);
    };
    EXPECT_EQ(call(-1), HETERO_INVALID_ARGUMENT);
    EXPECT_EQ(call(5), HETERO_SUCCESS);
    EXPECT_TRUE(same(c, expected));
  };
  const auto address = [](const auto& value) { return &value; };
  check(2.0F, hetero_sgemm_batched, std::identity{});
  check(2.0, hetero_dgemm_batched, std::identity{});
  check(std::complex<float>(2, 1), hetero_cgemm_batched, address);
  check(std::complex<double>(2, 1), hetero_zgemm_batched, address);
  hetero_context_destroy(context);
}

}  // namespace
}  // namespace hetero::test
