// What the routines share with gemm: checked arguments, reports, traces, progress and stopping.
#include <gmock/gmock.h>

#include "dense/reference.hpp"
#include "support/pages.hpp"

namespace hetero::test {
namespace {

using testing::HasSubstr;

Matrix<double> positive_definite(Index n, Layout layout = Layout::col_major) {
  Matrix<double> a(n, n, 1, layout);
  a.fill_with_fractions(1);
  for (Index i = 0; i < n; ++i) a(i, i) = double(n);
  return a;
}

TEST(Routines, NameABadArgumentAndTouchNothing) {
  Context& context = device_context();
  Matrix<double> a(6, 6, 1);
  Matrix<double> b(6, 4, 2);
  const Matrix<double> a_before = a;
  const Matrix<double> b_before = b;
  std::vector<std::int64_t> pivots{1, 2, 3, 4, 5, 7};
  const auto trsm = [&](Side side, Uplo uplo, MatrixView<double> t, const CallOptions& call = {}) {
    return error_from([&] { context.trsm(side, uplo, Diag::unit, 2, t, b.view(), call); });
  };
  EXPECT_THAT(trsm(Side::right, Uplo::lower, a.view()),
              HasSubstr("A is 6 x 6, but must be 4 x 4, since B is 6 x 4"));
  EXPECT_THAT(trsm(Side(2), Uplo::lower, a.view()), HasSubstr("side is 2: use left or right"));
  EXPECT_THAT(trsm(Side::left, Uplo(-1), a.view()), HasSubstr("uplo is -1"));
  EXPECT_THAT(trsm(Side::left, Uplo::lower, col_major<double>(nullptr, 6, 6)),
              HasSubstr("A is a null pointer"));
  EXPECT_THAT(trsm(Side::left, Uplo::lower, col_major(&a(0, 0), 6, 6, 5)),
              HasSubstr("A has a leading dimension of 5"));
  EXPECT_THAT(trsm(Side::right, Uplo::lower, b.view().block(1, 0, 4, 4)), HasSubstr("B overlaps A"));
  EXPECT_THAT(trsm(Side::left, Uplo::lower, a.view(), {.split = Split::weighted({1, 1, 1})}),
              HasSubstr("split has 3 weights"));
  EXPECT_THAT(error_from([&] { context.syrk(Uplo::lower, 1, b.view().transposed(), 0, a.view()); }),
              HasSubstr("C is 6 x 6, but must be 4 x 4"));
  EXPECT_THAT(error_from([&] { return context.cholesky(Uplo::lower, b.view()); }),
              HasSubstr("A is 6 x 4, but must be square"));
  EXPECT_THAT(error_from([&] { return context.lu(a.view(), std::span(pivots).first(5)); }),
              HasSubstr("there are 5 pivots, but the factors need 6"));
  EXPECT_THAT(error_from([&] { context.lu_solve(a.view(), pivots, b.view()); }), HasSubstr("pivots[5] is 7"));
  EXPECT_THAT(error_from([&] { return context.invert(a.view(), pivots); }), HasSubstr("pivots[5] is 7"));
  EXPECT_THAT(error_from([&] { return context.solve(b.view(), a.view()); }),
              HasSubstr("A is 6 x 4, but must be 6 x 6"));
  EXPECT_THAT(error_from([&] { return context.solve(a.view(), a.view().block(0, 0, 6, 1)); }),
              HasSubstr("B overlaps A"));
  EXPECT_THAT(error_from([&] { return context.cholesky_invert(Uplo::lower, b.view()); }),
              HasSubstr("must be square"));
  {
    const Kept kept = context.keep(a.view());
    EXPECT_THAT(error_from([&] { return context.invert(a.view()); }), HasSubstr("overlaps a kept matrix"));
    EXPECT_THAT(error_from([&] { return context.solve(a.view(), b.view()); }),
                HasSubstr("overlaps a kept matrix"));
  }
  Matrix<double> c = b;
  const Operation in_flight = context.gemm_async(1.0, a.view(), b.view(), 0.0, c.view());
  EXPECT_THAT(error_from([&] { return context.invert(a.view()); }), HasSubstr("an operation in flight"));
  EXPECT_TRUE(same(a, a_before));
  EXPECT_TRUE(same(b, b_before));
}

TEST(Routines, ThatDecomposeNameABadArgumentAndTouchNothing) {
  Context& context = device_context();
  Matrix<double> a(6, 6, 1);
  Matrix<double> b(6, 4, 2);
  const std::array before{a, b};
  std::vector<double> numbers(6, 1);
  const std::span too_few = std::span(numbers).first(3);
  std::vector<std::int64_t> pivots{1, -3, -4, 4, 5, 6};
  const auto expect = [](const char* message, const auto& call) {
    EXPECT_THAT(error_from(call), HasSubstr(message));
  };
  expect("tau has room for 3 numbers, but needs 4", [&] { context.qr(b.view(), too_few); });
  expect("A overlaps tau", [&] { context.qr(b.view(), {&b(0, 0), 4}); });
  expect("Q has no more columns than rows", [&] { context.form_q(b.view().transposed(), numbers); });
  expect("A is 6 x 6, but must be 4 x 6",
         [&] { context.apply_q(Side::right, Op::none, a.view(), numbers, b.view()); });
  expect("op is 3", [&] { context.apply_q(Side::left, Op(3), a.view(), numbers, b.view()); });
  expect("C overlaps A", [&] { context.apply_q(Side::left, Op::none, a.view(), numbers, a.view()); });
  expect("must be square", [&] { return context.ldl(Uplo::lower, b.view(), pivots); });
  expect("pivots[1] is -3", [&] { context.ldl_solve(Uplo::lower, a.view(), pivots, b.view()); });
  expect("values has room for 3", [&] { return context.eigh(Uplo::lower, a.view(), too_few, {}); });
  expect("vectors is 6 x 4, but must be 6 x 6",
         [&] { return context.eigh(Uplo::lower, a.view(), numbers, b.view()); });
  expect("B overlaps A", [&] { return context.eigh(Uplo::lower, a.view(), a.view(), numbers, {}); });
  expect("U is 6 x 5, but must be 6 x 4",
         [&] { return context.svd(b.view(), numbers, a.view().block(0, 0, 6, 5), {}); });
  expect("U overlaps Vh",
         [&] { return context.svd(b.view(), numbers, a.view(), a.view().block(0, 0, 4, 4)); });
  expect("B is 4 x 6, but must be 6 x 6",
         [&] { context.least_squares(a.view().block(0, 0, 4, 6), b.view().transposed(), numbers, 0); });
  expect("the cutoff is NaN", [&] { context.least_squares(a.view(), b.view(), numbers, std::nan("")); });
  EXPECT_TRUE(same(a, before[0]));
  EXPECT_TRUE(same(b, before[1]));
  EXPECT_EQ(numbers, std::vector<double>(6, 1));
}

TEST(Routines, ReportTraceAndShowProgress) {
  for (const Layout layout : {Layout::col_major, Layout::row_major}) {
    constexpr Index n = 200;
    Matrix<double> a = positive_definite(n, layout);
    Report report;
    Trace trace;
    std::vector<double> progress;
    const CallOptions call{
        &report, Split::fixed(0.9), [&](double done) { progress.push_back(done); }, {}, &trace};
    ASSERT_EQ(device_context().cholesky(Uplo::upper, a.view(), call), 0);
    EXPECT_TRUE(device_did(report, 0.4));
    EXPECT_NEAR(report.workers[0].share + report.workers[1].share, 1, 1e-12);
    EXPECT_GT(report.workers[0].busy_seconds, 0);
    EXPECT_EQ(std::tuple(report.type, report.m, report.n, report.k), std::tuple("f64", n, n, n));
    EXPECT_NEAR(report.gflops * report.seconds, n * n * n / 3e9, 1e-9);
    EXPECT_TRUE(std::ranges::is_sorted(progress));
    EXPECT_EQ(std::pair(progress.at(0), progress.back()), std::pair(0.0, 1.0));

    // The CPU finishes each block of the upper triangle, once.
    Values finished(n, n, [](Index, Index) { return 0; });
    for (const Span& span : trace) {
      EXPECT_TRUE(span.row < span.col + span.cols && span.row + span.rows <= n && span.col + span.cols <= n);
      EXPECT_TRUE(0 <= span.start_seconds && span.start_seconds <= span.end_seconds &&
                  span.end_seconds <= report.seconds);
      for (Index at = 0; span.worker == 0 && span.depth == 0 && at < span.rows * span.cols; ++at)
        finished(span.row + at % span.rows, span.col + at / span.rows) += 1;
    }
    EXPECT_TRUE(equal(triangle(Uplo::upper, finished, 1), Values(n, n, [](Index, Index) { return 1; })));
  }
}

TEST(Routines, ReportAndTraceACallThatStaysOnTheDevice) {
  Matrix<double> a = positive_definite(200);
  Matrix<double> b(30, 200, 2);
  Report report;
  Trace trace;
  std::vector<double> progress;
  device_context().trsm(
      Side::right, Uplo::upper, Diag::non_unit, 1, a.view(), b.view(),
      {&report, Split::fixed(1), [&](double done) { progress.push_back(done); }, {}, &trace});
  EXPECT_TRUE(device_did(report, 1));
  EXPECT_EQ(std::tuple(report.operation, report.m, report.n, report.k), std::tuple("trsm", 30, 200, 200));
  EXPECT_EQ(report.workers[0].idle_reason, "the routine stayed on a device");
  EXPECT_EQ(report.workers[1].method, "native");
  EXPECT_GT(report.workers[1].busy_seconds, 0);
  EXPECT_TRUE(std::ranges::is_sorted(progress));
  EXPECT_EQ(std::pair(progress.at(0), progress.back()), std::pair(0.0, 1.0));
  for (const Activity activity : {Activity::stage, Activity::multiply, Activity::merge})
    EXPECT_THAT(trace, testing::Contains(testing::Field(&Span::activity, activity)));
  for (const Span& span : trace) {
    EXPECT_EQ(std::tuple(span.worker, span.row, span.col, span.rows, span.cols),
              std::tuple(1, 0, 0, 30, 200));
    EXPECT_TRUE(0 <= span.start_seconds && span.start_seconds <= span.end_seconds &&
                span.end_seconds <= report.seconds);
  }
}

TEST(Routines, StopOrPassOnWhatProgressThrows) {
  for (const Way& way : all_ways()) {
    Matrix<double> a = positive_definite(300);
    const Matrix<double> before = a;
    std::stop_source stop;
    const CallOptions stopping{
        .split = way.split, .progress = [&](double) { stop.request_stop(); }, .stop = stop.get_token()};
    EXPECT_THAT(error_from([&] { return way.context->invert(a.view(), stopping); }), HasSubstr("stopped"));
    const CallOptions throwing{.split = way.split,
                               .progress = [](double) { throw std::range_error("mine"); }};
    EXPECT_THROW(std::ignore = way.context->cholesky(Uplo::lower, a.view(), throwing), std::range_error);
    EXPECT_TRUE(same(a, before));
    EXPECT_EQ(way.context->cholesky(Uplo::lower, a.view(), {.split = way.split}), 0);
  }
}

TEST(Routines, OfSeveralStagesShowOneProgressAndStop) {
  Matrix<double> a = positive_definite(150);
  Matrix<double> vectors = a;
  std::vector<double> values(150);
  for (const Way& way : all_ways()) {
    std::vector<double> progress;
    Report report;
    ASSERT_EQ(way.context->eigh(Uplo::lower, a.view(), values, vectors.view(),
                                {&report, way.split, [&](double done) { progress.push_back(done); }}),
              0);
    EXPECT_TRUE(std::ranges::is_sorted(progress));
    EXPECT_EQ(std::pair(progress.at(0), progress.back()), std::pair(0.0, 1.0));
    EXPECT_EQ(std::tuple(report.operation, report.m, report.n), std::tuple("syevd", 150, 150));
    std::stop_source stop;
    const CallOptions stopping{
        .split = way.split, .progress = [&](double) { stop.request_stop(); }, .stop = stop.get_token()};
    EXPECT_THAT(error_from([&] { return way.context->svd(a.view(), values, {}, {}, stopping); }),
                HasSubstr("stopped"));
  }
}

TEST(Routines, GiveTheSameBitsUnderAFixedSplit) {
  const auto inverse = [](double share) {
    Matrix<float> a(400, 400, 1);
    a.fill_with_fractions(1);
    EXPECT_EQ(device_context().invert(a.view(), {.split = Split::fixed(share)}), 0);
    return a;
  };
  for (const double share : {0.5, 1.0}) EXPECT_TRUE(same(inverse(share), inverse(share)));
}

// The later columns begin with a whole page of the upper triangle, which is made inaccessible.
TEST(Routines, NeverTouchTheOtherTriangle) {
  constexpr Index page = 4096 / sizeof(double);
  constexpr Index n = page + 200;
  constexpr Index ld = 2 * page;
  const auto memory = allocate_pages(n * ld * sizeof(double));
  const MatrixView<double> a = col_major(static_cast<double*>(memory.get()), n, n, ld);
  for (Index col = page; col < n; ++col) ASSERT_TRUE(forbid_page(&stored_at(a, 0, col)));
  for (const Way& way : all_ways()) {
    const CallOptions call{.split = way.split};
    Matrix<double> b(n, 3, 1);
    Matrix<double> c = b;
    way.context->syrk(Uplo::lower, 1, b.view(), 0, a, call);
    for (Index i = 0; i < n; ++i) stored_at(a, i, i) += 100;
    way.context->symm(Side::left, Uplo::lower, 1, a, b.view(), 0, c.view(), call);
    ASSERT_EQ(way.context->cholesky(Uplo::upper, a.transposed(), call), 0);
    way.context->cholesky_solve(Uplo::lower, a, c.view(), call);
    EXPECT_TRUE(same(c, b, 1e-10));
    Matrix<double> wide(n, n, 1);
    const Matrix<double> before = wide;
    way.context->trmm(Side::left, Uplo::lower, Diag::non_unit, 1, a, wide.view(), call);
    way.context->trsm(Side::right, Uplo::upper, Diag::non_unit, 1, a.transposed(), wide.view().transposed(),
                      call);
    EXPECT_TRUE(same(wide, before, 1e-10));
    ASSERT_EQ(way.context->cholesky_invert(Uplo::lower, a, call), 0);
  }
}

}  // namespace
}  // namespace hetero::test
