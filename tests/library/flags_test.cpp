// The floating-point flags that a product leaves on the calling thread, whoever computes it.
#include <cfenv>

#include "support/contexts.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

class Flags : public testing::TestWithParam<double> {
 protected:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  // Making it raises the flag for inexact results.
  static void SetUpTestSuite() { device_context(); }

  // Every flag that multiply(options) leaves.
  template <class Multiply>
  static int raised_by(const Multiply& multiply) {
    Report report;
    const CallOptions options{.report = &report, .split = Split::fixed(GetParam())};
    std::feclearexcept(FE_ALL_EXCEPT);
    multiply(options);
    const int raised = std::fetestexcept(FE_ALL_EXCEPT);
    if (GetParam() > 0) {
      EXPECT_TRUE(device_did(report, 0));
    }
    return raised;
  }

  // Of a product of ones, but for one row of A, one column of B and the entry of C where they meet.
  template <class T>
  struct Planted {
    std::array<double, 2> in_a{1, 1};
    std::array<double, 2> in_b{1, 1};
    double in_c = 1;
    double alpha = 1;
    double beta = 0;

    [[nodiscard]] int flags(const std::array<Index, 3>& size, Index row, Index col) const {
      const auto [m, n, k] = size;
      Matrix<T> a(m, k, 0, Layout::row_major, 1);
      Matrix<T> b(k, n, 0, Layout::col_major, 1);
      Matrix<T> c(m, n, 0, Layout::col_major, 1);
      for (Matrix<T>* matrix : {&a, &b, &c}) matrix->fill([] { return number<T>(1); });
      std::tie(a(row, 0), a(row, k - 1)) = std::pair(number<T>(in_a[0]), number<T>(in_a[1]));
      std::tie(b(0, col), b(k - 1, col)) = std::pair(number<T>(in_b[0]), number<T>(in_b[1]));
      c(row, col) = number<T>(in_c);
      return raised_by(
          [&, scale_product = number<T>(alpha), scale_c = number<T>(beta)](const CallOptions& options) {
            device_context().gemm(scale_product, a.view(), b.view(), scale_c, c.view(), options);
          });
    }
  };

  template <class T>
  static void expect_those_of_plain_arithmetic(const std::array<Index, 3>& size, Index row, Index col) {
    SCOPED_TRACE(testing::Message() << size[0] << " x " << size[1] << " x " << size[2] << " at " << row);
    const auto flags = [&](const Planted<T>& planted) { return planted.flags(size, row, col); };
    const double most = std::numeric_limits<RealOf<T>>::max();
    const double large = 4 * std::sqrt(most);
    const double nan = not_a_number<double>;
    EXPECT_EQ(flags({.in_a = {large, 1}, .in_b = {1, large}, .in_c = nan}), 0);
    EXPECT_EQ(flags({.in_a = {nan, 1}}), 0);
    EXPECT_EQ(flags({.in_c = nan, .beta = 1}), 0);
    EXPECT_EQ(flags({.in_c = infinity, .beta = 2}), 0);
    EXPECT_EQ(flags({.in_a = {large, 1}, .in_b = {large, 1}}), FE_OVERFLOW);
    EXPECT_EQ(flags({.in_a = {large, 1}, .in_b = {large, 1}, .beta = 1}), FE_OVERFLOW);
    EXPECT_EQ(flags({.in_a = {large, 1}, .alpha = large}), FE_OVERFLOW);
    EXPECT_EQ(flags({.in_c = most, .beta = 2}), FE_OVERFLOW);
    EXPECT_EQ(flags({.in_a = {infinity, 1}, .in_b = {0, 1}}), FE_INVALID);
    EXPECT_EQ(flags({.in_a = {infinity, -infinity}}), FE_INVALID);
    // A complex infinity meets the zeros in the imaginary parts.
    EXPECT_EQ(flags({.in_a = {infinity, 1}}), std::is_floating_point_v<T> ? 0 : FE_INVALID);
  }
};

TEST_P(Flags, AreThoseOfPlainArithmeticInEachTypeAndShape) {
  for (const std::array<Index, 3> size : {std::array<Index, 3>{37, 29, 5}, {151, 141, 131}, {20, 18, 6000}}) {
    expect_those_of_plain_arithmetic<double>(size, 0, 0);
    expect_those_of_plain_arithmetic<float>(size, size[0] - 1, size[1] - 1);
    expect_those_of_plain_arithmetic<std::complex<float>>(size, size[0] / 2, size[1] / 2);
  }
}

TEST_P(Flags, AnOverflowIsSeenInAnyRowOfATile) {
  for (Index row = 0; row < 53; ++row)
    EXPECT_EQ((Planted<float>{.in_a = {1e30, 1}, .in_b = {1e30, 1}}.flags({53, 20, 3}, row, row % 20)),
              FE_OVERFLOW);
}

TEST_P(Flags, ThoseOfTheCallerStayAndAreNotMistakenForTheProducts) {
  Product<double> product(40, 30, 20, 1, 1);
  product.before(3, 3) = infinity;
  EXPECT_EQ(raised_by([&](const CallOptions& options) {
              const volatile double most = std::numeric_limits<double>::max();
              [[maybe_unused]] const volatile double twice = most * 2;
              product.before(4, 4) = not_a_number<double>;
              device_context().gemm(1.0, product.a.view(), product.b.view(), 1.0, product.before.view(),
                                    options);
            }),
            FE_OVERFLOW | FE_INEXACT);
}

TEST_P(Flags, RoundingToHalfCanOverflow) {
  const Index n = 45;
  for (const auto& [planted, expected] :
       {std::pair{200.0F, 0}, {300.0F, FE_OVERFLOW}, {float(infinity), 0}}) {
    std::vector<Half> a(n * n, Half(1));
    std::vector<Half> c(n * n);
    a.back() = Half(planted);
    const auto square = col_major(a.data(), n, n);
    EXPECT_EQ(raised_by([&](const CallOptions& options) {
                device_context().gemm(1, square, square, 0, col_major(c.data(), n, n), options);
              }),
              expected);
  }
}

TEST_P(Flags, AddingToHalvesTellsAnOverflowFromAnInfinityInC) {
  const Index n = 45;
  const std::vector<Half> ones(n * n, Half(1));
  const auto square = col_major(ones.data(), n, n);
  for (const auto& [planted, expected] : {std::pair{65504.0F, FE_OVERFLOW}, {float(infinity), 0}}) {
    std::vector<Half> c = ones;
    c.back() = Half(planted);
    EXPECT_EQ(raised_by([&](const CallOptions& options) {
                device_context().gemm(1, square, square, 1, col_major(c.data(), n, n), options);
              }),
              expected);
  }
}

TEST_P(Flags, EachProductOfABatchIsJudgedByItsOwnOperands) {
  const Index n = 9;
  const Index count = 4000;
  for (const auto& [planted, expected] : {std::pair{infinity, 0}, {1e200, FE_OVERFLOW}}) {
    for (const Index index : {Index{0}, count - 1}) {
      std::vector<double> a(count * n * n, 1);
      std::vector<double> c(a.size());
      a[count / 2 * n * n] = not_a_number<double>;
      a[index * n * n] = planted;
      const auto all = [&](std::vector<double>& stack) {
        return batch(col_major(stack.data(), n, n), count, n * n);
      };
      EXPECT_EQ(raised_by([&](const CallOptions& options) {
                  device_context().gemm(1.0, all(a), all(a), 0.0, all(c), options);
                }),
                expected);
    }
  }
}

TEST_P(Flags, SymmetricProductsHeedOnlyTheirTriangle) {
  const Index n = 170;
  const double nan = not_a_number<double>;
  for (const auto& [planted, expected] : {std::pair{infinity, 0}, {nan, 0}, {1e200, FE_OVERFLOW}}) {
    Matrix<double> a(n, n, 0);
    a.fill([] { return 1.0; });
    a(n - 1, n - 1) = planted;
    Matrix<double> lower = a;
    lower(0, n - 1) = nan;
    Matrix<double> c = a;
    c(0, 1) = infinity;
    Context& context = device_context();
    EXPECT_EQ(raised_by([&](const CallOptions& call) {
                context.syrk(Uplo::lower, 1.0, a.view(), 0.0, c.view(), call);
              }),
              expected);
    EXPECT_EQ(raised_by([&](const CallOptions& call) {
                context.syr2k(Uplo::lower, 1.0, a.view(), a.view(), 0.0, c.view(), call);
              }),
              expected);
    EXPECT_EQ(raised_by([&](const CallOptions& call) {
                context.symm(Side::right, Uplo::lower, 1.0, lower.view(), a.view(), 0.0, c.view(), call);
              }),
              expected);
  }
}

INSTANTIATE_TEST_SUITE_P(DeviceShare, Flags, testing::Values(0.0, 0.5, 1.0));

}  // namespace
}  // namespace hetero::test
