// Products of 16-bit matrices. Eigen's conversions are the reference.
#include <gmock/gmock.h>
#include <hetero/hetero.h>

#include <Eigen/Core>
#include <bit>

#include "support/contexts.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

template <class T>
using EigenType = std::conditional_t<std::is_same_v<T, Half>, Eigen::half, Eigen::bfloat16>;

template <class T>
T rounded(float value) {
  if constexpr (std::is_same_v<T, float>) {
    return value;
  } else {
    return std::bit_cast<T>(EigenType<T>(value));
  }
}

template <class T>
float widened(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return value;
  } else {
    return float(std::bit_cast<EigenType<T>>(value));
  }
}

bool are_alike(float x, float y) {
  return (std::isnan(x) && std::isnan(y)) ||
         std::bit_cast<std::uint32_t>(x) == std::bit_cast<std::uint32_t>(y);
}

// A copy of a matrix in another type, gaps included.
template <class T>
struct Stored {
  explicit Stored(Matrix<float>& matrix) : values(matrix.storage().size()), shape(matrix.view()) {
    std::ranges::transform(matrix.storage(), values.begin(), rounded<T>);
  }

  MatrixView<T> view() { return {values.data(), shape.rows(), shape.cols(), shape.ld(), shape.layout()}; }

  [[nodiscard]] testing::AssertionResult is(Matrix<float>& expected) const {
    for (std::size_t at = 0; at < values.size(); ++at) {
      const float wanted = widened(rounded<T>(expected.storage()[at]));
      if (!are_alike(widened(values[at]) + 0, wanted + 0))
        return testing::AssertionFailure()
               << "element " << at << " is " << widened(values[at]) << ", not " << wanted;
    }
    return testing::AssertionSuccess();
  }

  std::vector<T> values;
  MatrixView<float> shape;
};

// The sums are exact in float, but not in 16 bits: rounding them twice would show.
template <class T, class C>
testing::AssertionResult multiplies(Context& context, std::array<Index, 3> size, unsigned seed,
                                    const CallOptions& call) {
  const auto [m, n, k] = size;
  const auto layout = [&](int bit) { return (seed >> bit & 1) != 0 ? Layout::row_major : Layout::col_major; };
  Matrix<float> a(m, k, seed, layout(0), seed % 3);
  Matrix<float> b(k, n, seed + 1, layout(1), seed % 2);
  Matrix<float> c(m, n, seed + 2, layout(2), seed % 5);
  for (Index p = 0; p < k; p += 3) a(p % m, p) = float(p % 201) - 100;
  const float beta = seed % 3 == 0 ? 0 : 0.5F;
  if (beta == 0) c.fill([] { return NAN; });
  Stored<T> left(a);
  Stored<T> right(b);
  Stored<C> result(c);
  context.gemm(-3, left.view(), right.view(), beta, result.view(), call);
  reference_gemm(-3.0F, a.view(), b.view(), beta, c.view());
  return result.is(c) << " in " << m << " x " << n << " x " << k;
}

template <class T>
class Halves : public testing::Test {};
using HalfTypes = testing::Types<Half, BFloat16>;
TYPED_TEST_SUITE(Halves, HalfTypes);

TYPED_TEST(Halves, ConvertEveryValueAndRoundEveryTie) {
  using T = TypeParam;
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    const auto value = std::bit_cast<T>(std::uint16_t(bits));
    ASSERT_TRUE(are_alike(float(value), widened(value))) << bits;
    // Midway to the next, which for the largest lies beyond the type's range.
    const float step = widened(value) - widened(std::bit_cast<T>(std::uint16_t(bits - 1)));
    for (const float near : {widened(value), widened(value) - step / 2, widened(value) + step / 2,
                             std::bit_cast<float>(bits * 65537)}) {
      for (const float each : {near, std::nextafter(near, 0.0F), std::nextafter(near, 2 * near)})
        ASSERT_TRUE(are_alike(widened(T(each)), widened(rounded<T>(each)))) << each;
    }
  }
}

TYPED_TEST(Halves, AreSummedInFloatAndRoundedOnce) {
  constexpr std::array<std::array<Index, 3>, 6> sizes{
      {{1, 1, 1}, {7, 5, 3}, {131, 270, 67}, {610, 50, 530}, {9, 11, 5001}, {300, 1, 129}}};
  unsigned seed = 0;
  for (const double share : {0.0, 0.5, 1.0}) {
    for (const auto& size : sizes) {
      Report report;
      const CallOptions call{.report = &report, .split = Split::fixed(share)};
      EXPECT_TRUE((multiplies<TypeParam, TypeParam>(device_context(), size, ++seed, call)));
      EXPECT_TRUE((multiplies<TypeParam, float>(device_context(), size, 3 * seed + 1, call)));
      EXPECT_EQ(report.type, (std::is_same_v<TypeParam, Half> ? "f16" : "bf16"));
      if (share < 1) continue;
      EXPECT_TRUE(device_did(report, 1));
      EXPECT_EQ(report.workers.at(1).method, "half");
    }
  }
}

TYPED_TEST(Halves, PassTheCheckOfEveryTileInLittleMemory) {
  Context context = context_with("devices=0 split=1 check=on device_memory=1M");
  Report report;
  EXPECT_TRUE((multiplies<TypeParam, TypeParam>(context, {400, 300, 500}, 5, {.report = &report})));
  EXPECT_TRUE(device_did(report, 1));
}

TYPED_TEST(Halves, KeepInfinityNanAndDenormals) {
  using T = TypeParam;
  const std::array specials{rounded<T>(INFINITY), rounded<T>(NAN),
                            rounded<T>(std::is_same_v<T, Half> ? 0x3p-24F : 0x3p-120F)};
  const T two = rounded<T>(2);
  for (const double share : {0, 1}) {
    std::array<T, 3> c{};
    Report report;
    device_context().gemm(1, col_major(specials.data(), 3, 1), col_major(&two, 1, 1), 0,
                          col_major(c.data(), 3, 1), {.report = &report, .split = Split::fixed(share)});
    for (std::size_t row = 0; row < 3; ++row)
      EXPECT_TRUE(are_alike(widened(c[row]), 2 * widened(specials[row]))) << row;
    EXPECT_TRUE(device_did(report, 1, std::size_t(share)));
  }
}

TYPED_TEST(Halves, ComeInBatchesKeptAndAsynchronously) {
  constexpr Index count = 40;
  Matrix<float> a(13, 21, 1);
  Matrix<float> b(21, 9 * count, 2);
  Matrix<float> c(13, 9 * count, 3, Layout::col_major, 1);
  Matrix<float> expected = c;
  reference_gemm(2.0F, a.view(), b.view(), 1.0F, expected.view());
  Stored<TypeParam> left(a);
  Stored<TypeParam> right(b);
  Report report;
  const CallOptions call{.report = &report, .split = Split::fixed(0.5)};
  // The first tiles are checked, and merged in another way.
  for (int round = 0; round < 2; ++round) {
    Stored<TypeParam> result(c);
    device_context().gemm(2, batch(left.view(), count, 0),
                          batch(right.view().block(0, 0, 21, 9), count, Index{21} * 9), 1,
                          batch(result.view().block(0, 0, 13, 9), count, Index{14} * 9), call);
    EXPECT_TRUE(result.is(expected));
    EXPECT_TRUE(device_did(report, 0.4));
    EXPECT_EQ(report.workers.at(1).method, "half");
  }
  Stored<float> result(c);
  const Kept kept = device_context().keep(right.view());
  device_context().gemm_async(2, left.view(), right.view(), 1, result.view(), call).wait();
  EXPECT_TRUE(result.is(expected));
  EXPECT_TRUE(device_did(report, 0.3));
}

TYPED_TEST(Halves, AreTakenByTheCInterface) {
  Matrix<float> a(5, 4, 1);
  Matrix<float> b(5, 3, 2);
  Matrix<float> c(4, 3, 3);
  Stored<TypeParam> left(a);
  Stored<TypeParam> right(b);
  Stored<float> result(c);
  hetero_context* context = nullptr;
  ASSERT_EQ(hetero_context_create("devices=none", &context), HETERO_SUCCESS);
  const auto multiply = [&](Index lda) {
    return (std::is_same_v<TypeParam, Half> ? hetero_hgemm : hetero_bgemm)(
        context, HETERO_COL_MAJOR, HETERO_CONJ_TRANS, HETERO_NO_TRANS, 4, 3, 5, 2, left.values.data(), lda,
        right.values.data(), 5, -1, result.values.data(), 4);
  };
  EXPECT_EQ(multiply(4), HETERO_INVALID_ARGUMENT);
  EXPECT_EQ(multiply(5), HETERO_SUCCESS);
  hetero_context_destroy(context);
  reference_gemm(2.0F, a.view().transposed(), b.view(), -1.0F, c.view());
  EXPECT_TRUE(result.is(c));
}

}  // namespace
}  // namespace hetero::test
