// Options, bad arguments, the C interface and Eigen.
#include <gmock/gmock.h>
#include <hetero/hetero.h>

#include <hetero/eigen.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "api/validate.hpp"
#include "platform/environment.hpp"
#include "support/contexts.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Options, ReadsEveryKey) {
  const Options options = parse_options(
      " devices=0,2 threads=3\tsplit=1:2.5 device_memory=1.5GiB precision=tf32 cache=\"/a b\" timeout=0.5 "
      "check=on log=calls threads=4");
  EXPECT_EQ(options.devices, "0,2");
  EXPECT_EQ(options.threads, 4);
  EXPECT_THAT(options.split->weights(), testing::ElementsAre(1, 2.5));
  EXPECT_EQ(options.device_memory, 3ULL << 29);
  EXPECT_EQ(options.precision, Precision::tf32);
  EXPECT_EQ(options.cache, "/a b");
  EXPECT_EQ(options.timeout, 0.5);
  EXPECT_EQ(options.check, true);
  EXPECT_EQ(options.log, Log::calls);
  EXPECT_EQ(parse_options("device_memory=512m").device_memory, 512U << 20);
  EXPECT_EQ(parse_options("split=0.25").split->device_share(), 0.25);
  EXPECT_FALSE(parse_options("").threads);
}

TEST(Options, ABadOneListsTheRightOnes) {
  EXPECT_THAT(error_from([] { parse_options("thread=2"); }),
              AllOf(HasSubstr("'thread'"), HasSubstr("devices, threads, split")));
  for (const std::string bad :
       {"devices=cpu", "devices=0,0", "devices=1,", "threads=0", "threads=2x", "threads", "split=1.1",
        "split=nan", "split=0:0", "split=1:-1", "device_memory=1K", "device_memory=5X",
        "device_memory=99999999T", "precision=half", "cache=", "timeout=0", "timeout=inf", "check=yes",
        "log=1"}) {
    EXPECT_THAT(error_from([&] { parse_options(bad); }),
                AllOf(HasSubstr("invalid_option"), HasSubstr(bad.substr(0, bad.find('=')) + ": use ")))
        << bad;
  }
  EXPECT_THAT(error_from([] { parse_options("cache=\"a"); }), HasSubstr("quote"));
  EXPECT_THAT(error_from([] { Context({.threads = -1}); }), HasSubstr("threads"));
  EXPECT_THAT(error_from([] { context_with("devices=99"); }),
              AllOf(HasSubstr("device_not_found"), HasSubstr("0 is ")));
}

TEST(Options, TheEnvironmentSetsDefaultsAndTheProgramWins) {
  const auto threads_of = [](const Options& options) {
    Context context(options);
    Product<float> product(2, 2, 2);
    EXPECT_TRUE(product.run(context));
    return product.report.workers.at(0).units;
  };
  detail::set_environment_variable("HETERO_OPTIONS", "threads=3");
  EXPECT_EQ(threads_of({}), 3);
  EXPECT_EQ(threads_of({.threads = 5}), 5);
  detail::set_environment_variable("HETERO_OPTIONS", "treads=3");
  EXPECT_THAT(error_from([] { Context(); }), HasSubstr("in HETERO_OPTIONS"));
  detail::set_environment_variable("HETERO_OPTIONS", std::nullopt);
}

TEST(Arguments, BadOnesAreNamedAndLeaveCAlone) {
  Context context = context_with("devices=none");
  std::vector<double> x(64, 1);
  std::vector<double> c(16, 7);
  const auto good = col_major(x.data(), 4, 4);
  const auto error_for = [&](MatrixView<double> a, MatrixView<double> b, const CallOptions& call = {}) {
    return error_from([&] { context.gemm(1.0, a, b, 0.0, col_major(c.data(), 4, 4), call); });
  };
  EXPECT_THAT(error_for(good, col_major(x.data(), 5, 4)), HasSubstr("A is 4 x 4, B is 5 x 4 and C is 4 x 4"));
  EXPECT_THAT(error_for(col_major(x.data(), 4, 4, 3), good), HasSubstr("A has a leading dimension of 3"));
  EXPECT_THAT(error_for(good, col_major(x.data(), 4, -4)), HasSubstr("B has a negative size"));
  EXPECT_THAT(error_for(good, col_major<double>(nullptr, 4, 4)), HasSubstr("B is a null pointer"));
  EXPECT_THAT(error_for(col_major(x.data(), 4, 4, INT64_MAX), good), HasSubstr("A is too large"));
  EXPECT_THAT(error_for(col_major(x.data(), 4, Index{1} << 61), row_major(x.data(), Index{1} << 61, 4)),
              HasSubstr("too large"));
  EXPECT_THAT(error_for({x.data(), 4, 4, 4, Layout(7)}, good), HasSubstr("A has the layout 7"));
  EXPECT_THAT(error_for(good, good, {.split = Split::fixed(2)}), HasSubstr("split"));
  EXPECT_THAT(error_from([&] { static_cast<void>(good.block(2, 0, 3, 1)); }),
              HasSubstr("does not fit in 4 x 4"));
  EXPECT_THAT(error_from([&] { context.prepare(Type(9)); }), HasSubstr("the type is 9"));
  EXPECT_THAT(c, testing::Each(7));

  Product<double> product(8, 8, 8);
  EXPECT_THAT(error_from([&] {
                static_cast<void>(product.run(device_context(), {.split = Split::weighted({1, 1, 1})}));
              }),
              HasSubstr("split has 3 weights, but needs 2"));
}

TEST(Arguments, OverlapAgreesWithASetOfBytes) {
  std::minstd_rand random(1);
  std::array<std::byte, 200> memory{};
  const auto random_lines = [&](std::set<Index>& bytes) {
    const Index offset = Index(random() % 60);
    const Index length = 1 + Index(random() % 6);
    const detail::Lines lines{memory.data() + offset, length, 1 + Index(random() % 6),
                              length + Index(random() % 14)};
    for (Index at = 0; at < lines.total_bytes(); ++at)
      bytes.insert(offset + at / length * lines.pitch + at % length);
    return lines;
  };
  for (int trial = 0; trial < 5000; ++trial) {
    std::set<Index> all;
    const auto first = random_lines(all);
    const auto second = random_lines(all);
    ASSERT_EQ(detail::overlap(first, second), std::ssize(all) < first.total_bytes() + second.total_bytes())
        << trial;
  }
}

TEST(CInterface, MultipliesAndReports) {
  using Complex = std::complex<double>;
  hetero_context* context = nullptr;
  ASSERT_EQ(hetero_context_create("devices=0 split=0.5", &context), HETERO_SUCCESS);
  Matrix<Complex> a(7, 20, 1, Layout::row_major, 2);
  Matrix<Complex> b(30, 7, 2, Layout::row_major);
  Matrix<Complex> c(20, 30, 3, Layout::row_major, 1);
  Matrix<Complex> expected = c;
  const Complex alpha(1, 2);
  const Complex beta(0, -1);
  reference_gemm(alpha, a.view().adjoint(), b.view().transposed(), beta, expected.view());
  EXPECT_EQ(hetero_zgemm(context, HETERO_ROW_MAJOR, HETERO_CONJ_TRANS, HETERO_TRANS, 20, 30, 7, &alpha,
                         a.view().data(), 22, b.view().data(), 7, &beta, c.view().data(), 31),
            HETERO_SUCCESS);
  EXPECT_TRUE(same(c, expected));
  const auto report = nlohmann::json::parse(hetero_last_report());
  EXPECT_EQ(report["type"], "c128");
  EXPECT_EQ(report["m"], 20);
  EXPECT_EQ(report["workers"][1]["kind"], "opencl");
  EXPECT_EQ(report["workers"][1]["share"], 0.5);
  EXPECT_TRUE(report["workers"][1]["failure"].is_null());

  void* memory = nullptr;
  ASSERT_EQ(hetero_alloc(context, 3 * sizeof(float), &memory), HETERO_SUCCESS);
  auto* numbers = static_cast<float*>(memory);
  numbers[0] = numbers[1] = 3;
  EXPECT_EQ(hetero_sgemm(context, 102, 111, 111, 1, 1, 1, 2, numbers, 1, numbers + 1, 1, 0, numbers + 2, 1),
            HETERO_SUCCESS);
  hetero_context_destroy(context);
  EXPECT_EQ(numbers[2], 18);
  hetero_free(memory);
}

TEST(CInterface, ErrorsAreStatusesWithAMessage) {
  hetero_context* context = nullptr;
  EXPECT_EQ(hetero_context_create("colour=red", &context), HETERO_INVALID_OPTION);
  EXPECT_THAT(hetero_last_error(), HasSubstr("colour"));
  EXPECT_EQ(hetero_context_create("devices=99", &context), HETERO_DEVICE_NOT_FOUND);
  EXPECT_EQ(context, nullptr);
  EXPECT_EQ(hetero_context_create("", nullptr), HETERO_INVALID_ARGUMENT);
  ASSERT_EQ(hetero_context_create("devices=none", &context), HETERO_SUCCESS);
  const double one = 1;
  double c = 7;
  EXPECT_EQ(hetero_dgemm(nullptr, 102, 111, 111, 1, 1, 1, 1, &one, 1, &one, 1, 0, &c, 1),
            HETERO_INVALID_ARGUMENT);
  EXPECT_EQ(hetero_dgemm(context, 0, 111, 111, 1, 1, 1, 1, &one, 1, &one, 1, 0, &c, 1),
            HETERO_INVALID_ARGUMENT);
  EXPECT_EQ(hetero_cgemm(context, 102, 111, 111, 1, 1, 1, nullptr, &one, 1, &one, 1, &one, &c, 1),
            HETERO_INVALID_ARGUMENT);
  EXPECT_EQ(hetero_dgemm(context, 102, 111, 'N', 1, 1, 1, 1, &one, 1, &one, 1, 0, &c, 1),
            HETERO_INVALID_ARGUMENT);
  EXPECT_THAT(hetero_last_error(), HasSubstr("op_b"));
  EXPECT_STREQ(hetero_last_report(), "null");
  EXPECT_EQ(c, 7);
  void* memory = &c;
  EXPECT_EQ(hetero_alloc(context, SIZE_MAX, &memory), HETERO_OUT_OF_MEMORY);
  EXPECT_EQ(memory, nullptr);
  hetero_context_destroy(context);
}

TEST(EigenObjects, AreMultipliedWhereTheyLie) {
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Context context = context_with("devices=none");
  const Eigen::MatrixXd a = Eigen::MatrixXd::Random(20, 30);
  const RowMajor b = RowMajor::Random(20, 30);
  Eigen::MatrixXd c = Eigen::MatrixXd::Zero(20, 20);
  gemm(context, 1, a.block(1, 2, 5, 9), b.transpose().topLeftCorner(9, 7), 0, c.block(3, 4, 5, 7));
  EXPECT_TRUE(
      c.block(3, 4, 5, 7).isApprox(a.block(1, 2, 5, 9).lazyProduct(b.transpose().topLeftCorner(9, 7))));
  EXPECT_EQ((c.array() != 0).count(), 35);
  gemm(context, 1, a.row(3), Eigen::Map<const Eigen::MatrixXd>(b.data(), 30, 20), 0, c.row(0));
  EXPECT_TRUE(c.row(0).isApprox(a.row(3).lazyProduct(b.transpose())));
  gemm(context, 1, a.transpose().topRows(20), b.col(2), 0, c.col(1));
  EXPECT_TRUE(c.col(1).isApprox(a.transpose().topRows(20).lazyProduct(b.col(2))));
  using Gaps = Eigen::Stride<40, 2>;
  EXPECT_THAT(error_from([&] { view(Eigen::Map<const Eigen::MatrixXd, 0, Gaps>(a.data(), 3, 3)); }),
              HasSubstr("gaps"));
}

}  // namespace
}  // namespace hetero::test
