// Level 3 against its definitions, on whole numbers, so that every result is exact. What must not be read is
// NaN.
#include "dense/reference.hpp"

namespace hetero::test {
namespace {

template <class T>
class Level3 : public InEachWay<T> {
 protected:
  static T as_element(Number value) { return number<T>(value.real(), value.imag()); }
};
TYPED_TEST_SUITE(Level3, AllTypes, );

// Zero comes up often.
Number scalar(Dice& dice, bool real = false) {
  const Number value = dice.below(5) == 0 ? 0 : dice.whole();
  return real ? value.real() : value;
}

Values unless_unread(Number factor, const Values& a) { return factor == 0.0 ? not_set * a : a; }

Values with_imaginary_diagonal(Values a, double value) {
  for (Index i = 0; i < a.rows; ++i) a(i, i).imag(value);
  return a;
}

TYPED_TEST(Level3, SymmAndHemm) {
  this->try_out(6, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const auto side = dice.option<Side>();
    const auto uplo = dice.option<Uplo>();
    const bool hermitian = dice.option<bool>();
    const Number alpha = scalar(dice);
    const Number beta = scalar(dice);
    const Values b = dice.wholes(dice.below(largest), 1 + dice.below(largest));
    const Values c = dice.wholes(b.rows, b.cols);
    const Index order = side == Side::left ? b.rows : b.cols;
    const Values half = dice.wholes(order, order);
    const Values a = half + transpose(half, hermitian);

    const Values given = hermitian ? with_imaginary_diagonal(a, not_set.imag()) : a;
    Stored<TypeParam> stored_a(unless_unread(alpha, triangle(uplo, given, not_set)), dice);
    Stored<TypeParam> stored_b(unless_unread(alpha, b), dice);
    Stored<TypeParam> result(unless_unread(beta, c), dice);
    const auto routine = hermitian ? &Context::hemm<TypeParam> : &Context::symm<TypeParam>;
    (context.*routine)(side, uplo, this->as_element(alpha), stored_a.view(), stored_b.view(),
                       this->as_element(beta), result.view(), call);
    EXPECT_TRUE(equal(result.values(), alpha * (side == Side::left ? a * b : b * a) + beta * c));
  });
}

TYPED_TEST(Level3, RankUpdates) {
  this->try_out(12, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const auto uplo = dice.option<Uplo>();
    const bool hermitian = dice.option<bool>();
    const bool twice = dice.option<bool>();
    const Number alpha = scalar(dice, hermitian && !twice);
    const Number beta = scalar(dice, hermitian);
    // Sometimes so deep that k is cut.
    const bool deep = dice.below(6) == 0;
    const Values a = dice.wholes(dice.below(deep ? 40 : largest), deep ? 1500 : dice.below(largest));
    const Values b = twice ? dice.wholes(a.rows, a.cols) : a;
    const Values c = dice.wholes(a.rows, a.rows);

    Stored<TypeParam> stored_a(unless_unread(alpha, a), dice);
    Stored<TypeParam> stored_b(unless_unread(alpha, b), dice);
    // The other triangle holds a number, which would show a NaN or a sum that is written there.
    Stored<TypeParam> result(triangle(uplo, unless_unread(beta, c), 77), dice);
    const TypeParam x = this->as_element(alpha);
    const TypeParam y = this->as_element(beta);
    if (hermitian && twice)
      context.her2k(uplo, x, stored_a.view(), stored_b.view(), std::real(y), result.view(), call);
    if (hermitian && !twice)
      context.herk(uplo, std::real(x), stored_a.view(), std::real(y), result.view(), call);
    if (!hermitian && twice) context.syr2k(uplo, x, stored_a.view(), stored_b.view(), y, result.view(), call);
    if (!hermitian && !twice) context.syrk(uplo, x, stored_a.view(), y, result.view(), call);

    const Values product = alpha * (a * transpose(b, hermitian));
    Values expected = (twice ? product + transpose(product, hermitian) : product) + beta * c;
    const bool does_nothing = (alpha == 0.0 || a.cols == 0) && beta == 1.0;
    if (hermitian && !does_nothing) expected = with_imaginary_diagonal(expected, 0);
    EXPECT_TRUE(equal(result.values(), triangle(uplo, expected, 77)));
  });
}

TYPED_TEST(Level3, TrmmAndTrsm) {
  this->try_out(12, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const auto side = dice.option<Side>();
    const auto uplo = dice.option<Uplo>();
    const auto diag = dice.option<Diag>();
    const Number alpha = scalar(dice);
    const Index order = dice.below(largest);
    // Sometimes so many that each thread takes its own through the triangle.
    const Index sides = dice.below(largest) + (dice.below(3) == 0 ? largest : 0);
    const Values x = side == Side::left ? dice.wholes(order, sides) : dice.wholes(sides, order);
    Values t = triangle(uplo, dice.wholes(order, order), 0);
    for (Index i = 0; i < order; ++i) t(i, i) = diag == Diag::unit ? 1 : dice.divisor();
    const Values product = side == Side::left ? t * x : x * t;

    Values given = triangle(uplo, t, not_set);
    for (Index i = 0; i < order && diag == Diag::unit; ++i) given(i, i) = not_set;
    Stored<TypeParam> stored(unless_unread(alpha, given), dice);
    Stored<TypeParam> multiplied(unless_unread(alpha, x), dice);
    context.trmm(side, uplo, diag, this->as_element(alpha), stored.view(), multiplied.view(), call);
    EXPECT_TRUE(equal(multiplied.values(), alpha * product));
    Stored<TypeParam> solved(unless_unread(alpha, product), dice);
    context.trsm(side, uplo, diag, this->as_element(alpha), stored.view(), solved.view(), call);
    EXPECT_TRUE(equal(solved.values(), alpha * x));
  });
}

// A triangle's zeros are not multiplied, so they make no NaN.
TEST(Triangles, SpreadAnInfinityOnlyOneWay) {
  for (const auto routine : {&Context::trmm<double>, &Context::trsm<double>}) {
    for (const double share : {0.5, 1.0}) {
      Matrix<double> t(90, 90, 1);
      Matrix<double> b(90, 200, 2);
      Report report;
      // The first result is checked, which an infinity would leave to the CPU.
      for (const double entry : {1.0, std::numeric_limits<double>::infinity()}) {
        b(41, 7) = entry;
        (device_context().*routine)(Side::left, Uplo::lower, Diag::unit, 1, t.view(), b.view(),
                                    {.report = &report, .split = Split::fixed(share)});
      }
      EXPECT_TRUE(device_did(report, share == 1 ? 1 : 0.2));
      for (Index at = 0; at < 90 * 200; ++at)
        ASSERT_EQ(std::isfinite(b(at % 90, at / 90)), at / 90 != 7 || at % 90 < 41) << at;
    }
  }
}

// The sizes at which a device's panels lie to one side of the diagonal, and its tiles are moved and trimmed.
TEST(Triangles, AreRightInManyTiles) {
  Dice dice(1, false);
  const Values thin = dice.wholes(1300, 8);
  const Values symmetric = thin * transpose(thin, false);
  Context context = context_with("devices=0 device_memory=4M");
  context.prepare(Type::f64);
  for (const Split& split : {Split::fixed(0.3), Split::fixed(1), Split::automatic(), Split::automatic()}) {
    for (const Uplo uplo : {Uplo::lower, Uplo::upper}) {
      Report report;
      const CallOptions call{.report = &report, .split = split};
      Stored<double> factor(thin, dice);
      Stored<double> c(triangle(uplo, not_set * symmetric, 77), dice);
      context.syrk(uplo, 1, factor.view(), 0, c.view(), call);
      EXPECT_TRUE(equal(c.values(), triangle(uplo, symmetric, 77)));
      if (!split.is_automatic()) {
        EXPECT_NEAR(report.workers.at(1).share, *split.device_share(), 0.01);
      }
      Stored<double> product(thin, dice);
      context.symm(Side::left, uplo, 1, c.view(), factor.view(), 0, product.view(), call);
      EXPECT_TRUE(equal(product.values(), thin * (transpose(thin, false) * thin)));
    }
  }
}

// Several bands of right-hand sides, each in several pieces. With less memory, the triangle does not fit.
TEST(Triangles, AreSolvedInManyTiles) {
  constexpr Index n = 1050;
  Dice dice(1, false);
  const Values left = dice.wholes(n, 2);
  const Values right = dice.wholes(2, n);
  for (const std::string memory : {"200M", "8M"}) {
    Context context = context_with("devices=0 device_memory=" + memory);
    for (const Uplo uplo : {Uplo::lower, Uplo::upper}) {
      Values t = triangle(uplo, dice.wholes(n, n), 0);
      for (Index i = 0; i < n; ++i) t(i, i) = dice.divisor();
      Stored<double> stored(triangle(uplo, t, not_set), dice);
      Stored<double> b(left * right, dice);
      Report report;
      const CallOptions call{.report = &report, .split = Split::fixed(1)};
      const double least_share = memory == "200M" ? 1 : 0.8;
      context.trmm(Side::left, uplo, Diag::non_unit, 1, stored.view(), b.view(), call);
      EXPECT_TRUE(equal(b.values(), t * left * right));
      EXPECT_TRUE(device_did(report, least_share));
      context.trsm(Side::left, uplo, Diag::non_unit, 1, stored.view(), b.view(), call);
      EXPECT_TRUE(equal(b.values(), left * right));
      EXPECT_TRUE(device_did(report, least_share));
    }
  }
}

}  // namespace
}  // namespace hetero::test
