#include "run/checker.hpp"

#include <bit>
#include <random>
#include <span>
#include <utility>

#include "run/random.hpp"
#include "support.hpp"

namespace hetero::cli {
namespace {

Product random_product(Type type, std::int64_t m, std::int64_t n, std::int64_t k, std::uint64_t seed = 1) {
  return {.a = random_matrix(type, m, k, 3 * seed),
          .b = random_matrix(type, k, n, 3 * seed + 1),
          .is_random = true};
}

// One running sum for each panel of k, in the arithmetic of the type's sums. The deepest and the shallowest
// panels are the least accurate orders in use.
Matrix plain_multiply(const Product& product, std::int64_t panel = 16384) {
  Matrix result = Matrix::zeros(product.a.type, product.a.rows, product.b.cols);
  with_element(result.type, [&]<class T>(T) {
    const Matrix& a = product.a;
    using Sum = SumType<T>;
    for (std::int64_t col = 0; col < result.cols; ++col) {
      std::vector<Sum> columns(2 * result.rows);
      Sum* const sums = columns.data();
      Sum* const panel_sums = sums + result.rows;
      for (std::int64_t l = 0; l < a.cols && product.alpha != 0.0; ++l) {
        const Sum factor = narrowed<Sum>(product.b.at(l, col));
        for (std::int64_t row = 0; row < a.rows; ++row)
          panel_sums[row] += Sum(a.data<T>()[a.index(row, l)]) * factor;
        if ((l + 1) % panel != 0 && l + 1 != a.cols) continue;
        for (std::int64_t row = 0; row < a.rows; ++row) sums[row] += std::exchange(panel_sums[row], Sum{});
      }
      for (std::int64_t row = 0; row < a.rows; ++row) {
        sums[row] *= narrowed<Sum>(product.alpha);
        if (product.c) sums[row] += narrowed<Sum>(product.beta) * narrowed<Sum>(product.c->at(row, col));
        result.set(row, col, sums[row]);
      }
    }
  });
  return result;
}

Matrix rounded_to_tf32(const Matrix& matrix) {
  Matrix copy = clone(matrix);
  for (float& value : std::span(copy.data<float>(), copy.size())) {
    value = std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x1000) & ~0x1FFFU);
  }
  return copy;
}

void expect_found(const Checker& checker, Matrix& result, std::int64_t row, std::int64_t col, Scalar error) {
  const Scalar right = result.at(row, col);
  result.set(row, col, right + error);
  const Verdict verdict = checker.check(result);
  EXPECT_FALSE(verdict.passed()) << "an error of " << error << " at " << row << ", " << col;
  EXPECT_EQ(std::pair(verdict.row, verdict.col), std::pair(row, col));
  result.set(row, col, right);
}

TEST(Checker, PassesRightResultsAndFindsOneWrongElement) {
  std::mt19937 random(7);
  const auto up_to = [&](std::int64_t most) { return static_cast<std::int64_t>(random() % most); };
  for (int trial = 0; trial < 200; ++trial) {
    const Type type = all_types.at(trial % all_types.size());
    const std::int64_t m = 1 + up_to(50);
    const std::int64_t n = 1 + up_to(50);
    const std::int64_t k = up_to(trial % 5 == 0 ? 4 : 150);
    SCOPED_TRACE(trial);
    Product product = random_product(type, m, n, k, trial);
    if (up_to(2) == 0) product.a = random_matrix(type, k, m, trial).transposed();
    product.alpha = Scalar(static_cast<double>(up_to(4)) - 1, is_complex(type) ? 0.5 * up_to(2) : 0);
    if (up_to(2) == 0) {
      product.beta = Scalar(-0.75, is_complex(type) ? 2 : 0);
      product.c = random_matrix(type, m, n, 1000 + trial);
    }
    Matrix result = plain_multiply(product);
    const Checker checker(product, Precision::strict);
    EXPECT_TRUE(checker.check(result).passed());
    expect_found(checker, result, up_to(m), up_to(n), is_double(type) ? 1e-10 : is_half(type) ? 0.5 : 1e-2);
    expect_found(checker, result, up_to(m), up_to(n), std::nan(""));
    expect_found(checker, result, up_to(m), up_to(n), HUGE_VAL);
  }
}

// Elements are near 43 here, and the textbook bound for one of them is 4.
TEST(Checker, FindsASmallErrorInALongSinglePrecisionProduct) {
  Product product = random_product(Type::f32, 64, 256, 16384);
  Matrix result = plain_multiply(product);
  const Checker random_checker(product, Precision::strict);
  EXPECT_TRUE(random_checker.check(result).passed());
  expect_found(random_checker, result, 63, 255, 0.05);
  product.is_random = false;
  expect_found(Checker(product, Precision::strict), result, 0, 17, 0.5);
}

TEST(Checker, FindsErrorsThatCancelOrAreScattered) {
  const Product product = random_product(Type::f32, 100, 100, 100);
  const Checker checker(product, Precision::strict);
  Matrix swapped = plain_multiply(product);
  std::swap(swapped.data<float>()[swapped.index(5, 3)], swapped.data<float>()[swapped.index(5, 4)]);
  EXPECT_FALSE(checker.check(swapped).passed());
  Matrix diagonal = plain_multiply(product);
  for (int i = 0; i < 100; ++i) diagonal.set(i, i, diagonal.at(i, i) + 0.01);
  EXPECT_FALSE(checker.check(diagonal).passed());
}

// Equal terms all round the same way, so their errors grow with k and not with its root.
TEST(Checker, RaisesNoAlarmWhenErrorsAddUp) {
  for (const Type type : all_types) {
    Product product{Matrix::zeros(type, 1, 200'000), Matrix::zeros(type, 200'000, 1)};
    fill(product.a, {0.1, 0.3});
    fill(product.b, {0.7, 0.7 / 3});
    const Checker checker(product, Precision::strict);
    for (const std::int64_t panel : {256, 16384})
      EXPECT_TRUE(checker.check(plain_multiply(product, panel)).passed()) << type_name(type);
  }
  Product product{Matrix::zeros(Type::f32, 1, 200'000), Matrix::zeros(Type::f32, 200'000, 1)};
  fill(product.a, 1 + 0x1p-11);  // halfway between two numbers of tf32
  fill(product.b, 1 + 0x1p-11);
  const Matrix result = plain_multiply({rounded_to_tf32(product.a), rounded_to_tf32(product.b)});
  EXPECT_TRUE(Checker(product, Precision::tf32).check(result).passed());
}

TEST(Checker, FindsGrossErrorsInTheLongestProductsOfFiles) {
  const auto expect_strict = [](Product product, Precision precision) {
    product.is_random = false;
    Matrix result = plain_multiply(product, 256);
    const Checker checker(product, precision);
    const Verdict right = checker.check(result);
    EXPECT_TRUE(right.passed());
    EXPECT_LT(right.expected.bound, 0.1 * std::abs(right.found));
    result.set(0, 0, 0);
    EXPECT_FALSE(checker.check(result).passed());
  };
  const Product cancelling = random_product(Type::f32, 1, 1, 1'000'000);
  expect_strict(cancelling, Precision::strict);
  expect_strict(cancelling, Precision::tf32);
  const Matrix row = random_matrix(Type::f32, 1, 10'000'000, 1);
  expect_strict({row, row.transposed()}, Precision::strict);
}

TEST(Checker, JudgesRowsAndColumnsOfAnyScale) {
  Product product = random_product(Type::f32, 80, 80, 80);
  product.is_random = false;
  for (int l = 0; l < 80; ++l) {
    product.a.set(9, l, product.a.at(9, l) * 1e-9);
    product.b.set(l, 7, product.b.at(l, 7) * 1e-9);
    product.b.set(l, 8, 0);
  }
  Matrix result = plain_multiply(product);
  const Checker checker(product, Precision::strict);
  EXPECT_TRUE(checker.check(result).passed());
  expect_found(checker, result, 9, 7, 1e-20);
  expect_found(checker, result, 3, 8, 1e-20);
}

TEST(Checker, HoldsTf32ToItsOwnBound) {
  Product product = random_product(Type::f32, 96, 200, 1024);
  Matrix result = plain_multiply({rounded_to_tf32(product.a), rounded_to_tf32(product.b)});
  EXPECT_FALSE(Checker(product, Precision::strict).check(result).passed());
  for (const bool is_random : {true, false}) {
    product.is_random = is_random;
    const Checker checker(product, Precision::tf32);
    EXPECT_TRUE(checker.check(result).passed());
    expect_found(checker, result, 95, 199, 0.5);
  }
}

TEST(Checker, AllowsA16BitResultOneRoundingAndNoMore) {
  for (const auto& [type, last_place] : {std::pair(Type::f16, 0x1p-10), std::pair(Type::bf16, 0x1p-7)}) {
    // The sum lies halfway between two numbers of the type.
    Product product{Matrix::zeros(type, 1, 2), Matrix::zeros(type, 2, 1)};
    fill(product.a, 1);
    fill(product.b, 1);
    product.b.set(1, 0, last_place / 2);
    Matrix result = plain_multiply(product);
    const Checker checker(product, Precision::tf32);  // which does not apply to these types
    EXPECT_NEAR(checker.check(result).part_of_bound, 0.99, 0.01);
    expect_found(checker, result, 0, 0, 2 * last_place);
    expect_found(checker, result, 0, 0, -last_place / 2);
  }
  Product denormal = random_product(Type::f16, 20, 20, 20);
  denormal.alpha = 0x1p-20;
  Matrix result = plain_multiply(denormal);
  const Checker checker(denormal, Precision::strict);
  EXPECT_TRUE(checker.check(result).passed());
  expect_found(checker, result, 3, 4, 0x1p-22);
}

TEST(Checker, NonFiniteInputsMustReachExactlyTheirElements) {
  Product product = random_product(Type::f64, 20, 30, 10);
  product.beta = 2;
  product.c = random_matrix(Type::f64, 20, 30, 9);
  product.a.set(4, 2, HUGE_VAL);
  product.b.set(1, 6, std::nan(""));
  product.c->set(11, 12, std::nan(""));
  Matrix result = plain_multiply(product);
  const Checker checker(product, Precision::strict);
  EXPECT_TRUE(checker.check(result).passed());
  expect_found(checker, result, 5, 7, std::nan(""));
  expect_found(checker, result, 11, 13, 1e-9);
  result.set(4, 0, 0);
  EXPECT_FALSE(checker.check(result).passed());

  product.alpha = 0;
  EXPECT_TRUE(Checker(product, Precision::strict).check(plain_multiply(product)).passed());
}

TEST(RandomMatrix, IsUniformAndFollowsTheSeed) {
  const Matrix matrix = random_matrix(Type::c128, 600, 600, 5);
  double sum = 0;
  double squares = 0;
  for (const double value : std::span(matrix.data<double>(), 2 * matrix.size())) {
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / 720'000, 0, 0.005);
  EXPECT_NEAR(squares / 720'000, 1.0 / 3, 0.005);
  EXPECT_EQ(matrix.at(599, 599).imag(), random_number(5, 719'999));
  EXPECT_NE(matrix.at(0, 0), random_matrix(Type::c128, 1, 1, 6).at(0, 0));
}

}  // namespace
}  // namespace hetero::cli
