// The semantics of reference BLAS at their edges, on the CPU, on a device, and split between them.
#include <gmock/gmock.h>

#include <cfenv>

#include "support/contexts.hpp"
#include "support/matrix.hpp"
#include "support/pages.hpp"

namespace hetero::test {
namespace {

using testing::HasSubstr;

// Pages that read as zero and cost nothing until touched, with an inaccessible one at each end.
class GuardedPages {
 public:
  explicit GuardedPages(std::size_t bytes)
      : size_(((bytes - 1) / page_bytes() + 2) * page_bytes()), pages_(allocate_pages(size_ + page_bytes())) {
    EXPECT_TRUE(forbid_page(pages_.get()) && forbid_page(end()));
  }

  // A copy of `source` whose last element is the last accessible one.
  template <class T>
  MatrixView<T> place(MatrixView<T> source, Index ld) {
    const bool by_columns = source.layout() == Layout::col_major;
    const Index span =
        by_columns ? (source.cols() - 1) * ld + source.rows() : (source.rows() - 1) * ld + source.cols();
    const MatrixView<T> copy(reinterpret_cast<T*>(end()) - span, source.rows(), source.cols(), ld,
                             source.layout());
    for (Index col = 0; col < source.cols(); ++col) {
      for (Index row = 0; row < source.rows(); ++row) stored_at(copy, row, col) = stored_at(source, row, col);
    }
    return copy;
  }

 private:
  [[nodiscard]] char* end() const { return static_cast<char*>(pages_.get()) + size_; }

  std::size_t size_;  // with the first inaccessible page
  std::shared_ptr<void> pages_;
};

class Arithmetic : public testing::TestWithParam<double> {
 protected:
  template <class T>
  void gemm(T alpha, MatrixView<T> a, MatrixView<T> b, T beta, MatrixView<T> c) {
    Report report;
    device_context().gemm(alpha, a, b, beta, c, {.report = &report, .split = Split::fixed(GetParam())});
    if (GetParam() > 0 && alpha != T{} && a.cols() > 0 && c.rows() > 1) {
      EXPECT_TRUE(device_did(report, GetParam() / 2));
    }
  }

  template <class T>
  void expect_right(T alpha, MatrixView<T> a, MatrixView<T> b, T beta, Matrix<T>& c) {
    Matrix<T> expected = c;
    reference_gemm(alpha, a, b, beta, expected.view());
    gemm(alpha, a, b, beta, c.view());
    EXPECT_TRUE(same(c, expected));
  }

  template <class T>
  void expect_c_unread() {
    for (const T alpha : {T(1), T(2)}) {
      Matrix<T> c(65, 65, 3);
      c.fill([] { return not_a_number<T>; });
      expect_right(alpha, Matrix<T>(65, 3, 1).view(), Matrix<T>(3, 65, 2).view(), T(0), c);
      EXPECT_TRUE(std::ranges::none_of(c.storage(), [](T x) { return std::isnan(std::abs(x)); }));
    }
  }

  template <class T>
  void expect_no_stray_access(Layout layout) {
    Matrix<T> a(67, 35, 1, layout);
    Matrix<T> b(35, 131, 2, layout);
    Matrix<T> c(67, 131, 3, layout, 3);
    std::array pages{GuardedPages(1 << 20), GuardedPages(1 << 20), GuardedPages(1 << 20)};
    expect_right(T(2), pages[0].place(a.view(), 135), pages[1].place(b.view(), 137), T(-1), c);
    const auto guarded_c = pages[2].place(c.view(), 133);
    gemm(T(1), a.view(), b.view(), T(0), guarded_c);
    reference_gemm(T(1), a.view(), b.view(), T(0), c.view());
    EXPECT_EQ(stored_at(guarded_c, 66, 130), c(66, 130));
  }
};

INSTANTIATE_TEST_SUITE_P(DeviceShare, Arithmetic, testing::Values(0.0, 0.5, 1.0));

TEST_P(Arithmetic, BetaZeroNeverReadsC) {
  expect_c_unread<float>();
  expect_c_unread<double>();
  expect_c_unread<std::complex<float>>();
  expect_c_unread<std::complex<double>>();
}

TEST_P(Arithmetic, AlphaZeroOrNoDepthOnlyScalesC) {
  std::vector<double> a(4, not_a_number<double>);
  std::vector<double> c(4, 3.0);
  gemm(0.0, col_major(a.data(), 2, 2), col_major(a.data(), 2, 2), 2.0, col_major(c.data(), 2, 2));
  EXPECT_THAT(c, testing::Each(6.0));
  gemm(1.0, col_major<double>(nullptr, 2, 0), col_major<double>(nullptr, 0, 2), 2.0,
       col_major(c.data(), 2, 2));
  EXPECT_THAT(c, testing::Each(12.0));
  gemm(0.0, col_major(c.data(), 2, 2), col_major(c.data(), 2, 2), 0.0, col_major(a.data(), 2, 2));
  EXPECT_THAT(a, testing::Each(0.0));
  gemm(1.0, col_major<double>(nullptr, 0, 2), col_major(a.data(), 2, 2), 0.0,
       col_major<double>(nullptr, 0, 2));
}

TEST_P(Arithmetic, AnInfinitySpoilsOnlyItsOwnRowOrColumn) {
  const float infinity = std::numeric_limits<float>::infinity();
  Matrix<float> large(200, 200, 0);
  large.fill([=] { return infinity; });
  gemm(1.0F, large.view(), large.view(), 0.0F, Matrix<float>(200, 200, 0).view());

  Matrix<float> a(150, 37, 1);
  Matrix<float> b(37, 140, 2);
  Matrix<float> c(150, 140, 3);
  a(5, 36) = b(0, 139) = infinity;
  gemm(1.0F, a.view(), b.view(), 0.0F, c.view());
  for (Index col = 0; col < 140; ++col) {
    for (Index row = 0; row < 150; ++row)
      ASSERT_EQ(std::isfinite(c(row, col)), row != 5 && col != 139) << row << ", " << col;
  }
}

TEST_P(Arithmetic, TouchesNothingOutsideTheElements) {
  for (const Layout layout : {Layout::col_major, Layout::row_major}) {
    expect_no_stray_access<float>(layout);
    expect_no_stray_access<double>(layout);
    expect_no_stray_access<std::complex<double>>(layout);
  }
}

TEST_P(Arithmetic, LeadingDimensionBeyond32BitsOfBytes) {
  constexpr Index ld = (Index{1} << 30) + 1;
  std::array pages{GuardedPages(ld * 17), GuardedPages(ld * 17), GuardedPages(ld * 17)};
  Product<double> product(3, 3, 3, 2, -1);
  const auto c = pages[2].place(product.before.view(), ld);
  gemm(2.0, pages[0].place(product.a.view(), ld), pages[1].place(product.b.view(), ld), -1.0, c);
  for (Index at = 0; at < 9; ++at) EXPECT_EQ(stored_at(c, at % 3, at / 3), product.expected(at % 3, at / 3));
}

TEST_P(Arithmetic, OperandsMayShareMemoryButNotWithC) {
  Matrix<double> a(40, 40, 1);
  Matrix<double> c(40, 40, 2);
  const Matrix<double> before = a;
  EXPECT_THAT(error_from([&] { gemm(1.0, a.view(), c.view(), 0.0, a.view()); }), HasSubstr("C overlaps A"));
  EXPECT_THAT(error_from([&] { gemm(1.0, c.view(), a.view().transposed(), 0.0, a.view()); }),
              HasSubstr("C overlaps B"));
  EXPECT_TRUE(same(a, before));
  expect_right(1.0, a.view(), a.view(), 1.0, c);

  Matrix<double> all(120, 40, 3);
  Matrix<double> expected = all;
  const auto third = [](Matrix<double>& matrix, Index index) {
    return matrix.view().block(40 * index, 0, 40, 40);
  };
  reference_gemm(1.0, third(expected, 0), third(expected, 2), 2.0, third(expected, 1));
  gemm(1.0, third(all, 0), third(all, 2), 2.0, third(all, 1));
  EXPECT_TRUE(same(all, expected));
}

TEST_P(Arithmetic, KeepsDenormalsAndTheCallersFloatingPointMode) {
  std::vector<float> tiny(64, 1e-40F);
  float one = 1;
  std::vector<float> c(64);
  std::fesetround(FE_UPWARD);
  std::feclearexcept(FE_ALL_EXCEPT);
  device_context().gemm(1.0F, col_major(tiny.data(), 64, 1), col_major(&one, 1, 1), 0.0F,
                        col_major(c.data(), 64, 1), {.split = Split::fixed(GetParam())});
  const int raised = std::fetestexcept(FE_ALL_EXCEPT);
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(raised, 0);
  EXPECT_EQ(rounding, FE_UPWARD);
  EXPECT_EQ(c, tiny);
}

TEST_P(Arithmetic, StrictIsAsAccurateAsTheTypeAndRepeatsItsBits) {
  for (const auto& [size, depth] : {std::pair{300, 500}, {40, 6000}}) {
    Matrix<float> a(size, depth, 0);
    Matrix<float> b(depth, size, 0);
    a.fill_with_fractions(1);
    b.fill_with_fractions(2);
    std::array results{Matrix<float>(size, size, 0), Matrix<float>(size, size, 0),
                       Matrix<float>(size, size, 0)};
    reference_gemm(1.0F, a.view(), b.view(), 0.0F, results[0].view());
    gemm(1.0F, a.view(), b.view(), 0.0F, results[1].view());
    gemm(1.0F, a.view(), b.view(), 0.0F, results[2].view());
    // Sums reach sqrt(k), and k roundings of those add up like a random walk. tf32 would be 20 times off.
    EXPECT_TRUE(same(results[1], results[0], depth * 0x1p-23));
    EXPECT_TRUE(same(results[1], results[2]));
  }
}

TEST(Comparison, FailsOnOneWrongElementOrOneNaN) {
  const Matrix<double> right(9, 9, 1, Layout::col_major, 2);
  Matrix<double> wrong = right;
  EXPECT_TRUE(same(wrong, right));
  wrong(8, 8) += 1;
  EXPECT_FALSE(same(wrong, right, 0.5));
  wrong(8, 8) = not_a_number<double>;
  EXPECT_FALSE(same(wrong, right, 1e9));
}

}  // namespace
}  // namespace hetero::test
