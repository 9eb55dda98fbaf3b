// LU, Cholesky, their solves and the inverse: against the textbook's loops, and by LAPACK's test ratios.
#include <numeric>

#include "dense/reference.hpp"

namespace hetero::test {
namespace {

using Pivots = std::vector<std::int64_t>;

template <class T>
class Factor : public InEachWay<T> {};
TYPED_TEST_SUITE(Factor, AllTypes, );

// As LAPACK's getf2. Returns info.
Index reference_lu(Values& a, Pivots& pivots) {
  const auto magnitude = [&](Index row, Index col) {
    return std::abs(a(row, col).real()) + std::abs(a(row, col).imag());
  };
  Index info = 0;
  for (Index j = 0; j < std::min(a.rows, a.cols); ++j) {
    Index pivot = j;
    for (Index row = j + 1; row < a.rows; ++row)
      pivot = magnitude(row, j) > magnitude(pivot, j) ? row : pivot;
    pivots.push_back(pivot + 1);
    for (Index col = 0; col < a.cols; ++col) std::swap(a(j, col), a(pivot, col));
    if (a(j, j) == 0.0 && info == 0) info = j + 1;
    for (Index row = j + 1; row < a.rows && a(j, j) != 0.0; ++row) a(row, j) /= a(j, j);
    for (Index col = j + 1; col < a.cols; ++col) {
      for (Index row = j + 1; row < a.rows; ++row) a(row, col) -= a(row, j) * a(j, col);
    }
  }
  return info;
}

// P * L * U.
Values product_of(const Values& factors, const Pivots& pivots) {
  const Index k = std::ssize(pivots);
  const Values l(factors.rows, k, [&](Index i, Index j) { return i > j ? factors(i, j) : i == j ? 1 : 0; });
  Values product = l * Values(k, factors.cols, [&](Index i, Index j) { return i <= j ? factors(i, j) : 0; });
  for (Index row = k; row-- > 0;) {
    for (Index col = 0; col < product.cols; ++col)
      std::swap(product(row, col), product(pivots[row] - 1, col));
  }
  return product;
}

// Nearly of rank 3, and with columns of very different sizes.
Values ill_conditioned(Dice& dice, Index n, double nearness) {
  const Values a = dice.fractions(n, 3) * dice.fractions(3, n) + nearness * dice.fractions(n, n);
  return {n, n, [&](Index row, Index col) { return a(row, col) * std::exp2(col % 5 * -6); }};
}

// The multipliers are at most 1/2, so the pivots are never in doubt, and all the arithmetic is exact. Where
// U's diagonal is zero, a whole column ties.
template <class T>
void expect_the_textbooks_lu(Context& context, const CallOptions& call, Dice& dice, Index rows, Index cols) {
  Values factors = dice.wholes(rows, cols);
  const Index k = std::min(factors.rows, factors.cols);
  Pivots shuffle(k);
  for (Index j = 0; j < k; ++j) {
    factors(j, j) = dice.divisor();
    for (Index i = j + 1; i < rows; ++i) factors(i, j) /= 16;
    shuffle[j] = 1 + j + dice.below(rows - j);
  }
  if (k > 0 && dice.below(3) == 0) factors(k - 1, k - 1) = 0;
  Values expected = product_of(factors, shuffle);
  Stored<T> a(expected, dice);
  Pivots expected_pivots;
  const Index info = reference_lu(expected, expected_pivots);
  Pivots pivots(k);
  EXPECT_EQ(context.lu(a.view(), pivots, call), info);
  EXPECT_EQ(pivots, expected_pivots);
  EXPECT_TRUE(equal(a.values(), expected));
}

TYPED_TEST(Factor, LuIsTheTextbooks) {
  this->try_out(6, [](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index rows = dice.below(dice.below(3) == 0 ? 5 * largest : largest);
    expect_the_textbooks_lu<TypeParam>(context, call, dice, rows, dice.below(largest));
  });
}

// A device has a kernel for each of four ranges of heights.
TYPED_TEST(Factor, LuOfATallMatrixIsTheTextbooksOnTheDevice) {
  Dice dice(1, !std::is_floating_point_v<TypeParam>);
  for (const Index rows : {530, 1030, 2060, 4100, 8200}) {
    Report report;
    expect_the_textbooks_lu<TypeParam>(device_context(), {.report = &report, .split = Split::fixed(1)}, dice,
                                       rows, 41);
    EXPECT_TRUE(device_did(report, 1));
  }
}

// Each column has many entries of the largest size, in rows that earlier pivots have displaced.
TYPED_TEST(Factor, TheFirstOfEqualPivotsWinsOnTheDevice) {
  Dice dice(2, false);
  for (const Index rows : {40, 1030, 8200}) {
    Values expected(rows, 36, [&](Index, Index) { return 0; });
    for (Index row = 0; row < rows; ++row) expected(row, dice.below(36)) = dice.option<bool>() ? 2 : -2;
    Stored<TypeParam> a(expected, dice);
    Pivots expected_pivots;
    Pivots pivots(36);
    Report report;
    EXPECT_EQ(device_context().lu(a.view(), pivots, {.report = &report, .split = Split::fixed(1)}),
              reference_lu(expected, expected_pivots));
    EXPECT_EQ(pivots, expected_pivots);
    EXPECT_TRUE(device_did(report, 1));
  }
}

TYPED_TEST(Factor, LuTakesPivotsWhoseReciprocalsAreOutOfRange) {
  using Limits = std::numeric_limits<RealOf<TypeParam>>;
  this->try_out(1, [](Context& context, const CallOptions& call, Dice& dice, Index /*largest*/) {
    // The first is ordinary, so that the others are not left to a first result's check.
    for (const double pivot : {4.0, double(Limits::min()) / 16, std::ldexp(1.0, Limits::max_exponent - 1)}) {
      Stored<TypeParam> a(Values(12, 12,
                                 [&](Index i, Index j) {
                                   return j > 0 ? double(i == j) : i == 0 ? pivot : pivot / 4;
                                 }),
                          dice);
      Pivots pivots(12);
      ASSERT_EQ(context.lu(a.view(), pivots, call), 0);
      EXPECT_EQ(a.values()(11, 0), 0.25) << pivot;
    }
    Stored<TypeParam> a(dice.fractions(60, 60), dice);
    Pivots pivots(60);
    ASSERT_EQ(context.lu(a.view(), pivots, call), 0);
  });
}

TYPED_TEST(Factor, SolveGivesTheFactorsAndTheSolutionOrLeavesB) {
  this->try_out(4, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = 2 + dice.below(largest);
    Values a = Stored<TypeParam>(ill_conditioned(dice, n, dice.option<bool>() ? 1 : 0x1p-18), dice).values();
    const Values b = dice.fractions(n, dice.below(80));
    Stored<TypeParam> factors(a, dice);
    Stored<TypeParam> x(b, dice);
    ASSERT_EQ(context.solve(factors.view(), x.view(), call), 0);
    EXPECT_LT(this->ratio(a * x.values(), b, 1, norm(a) * norm(x.values()) + 1e-30), 30);
    // A = P * L * U, so those of L * U are A's rows in another order.
    Pivots in_order(n);
    std::iota(in_order.begin(), in_order.end(), 1);
    const Values ones(1, n, [](Index, Index) { return 1; });
    EXPECT_LT(this->ratio(ones * product_of(factors.values(), in_order), ones * a, n, norm(a)), 30);

    const Index zero = dice.below(n);
    a = dice.fractions(n, n);
    for (Index row = 0; row < n; ++row) a(row, zero) = 0;
    Stored<TypeParam> untouched(b, dice);
    EXPECT_EQ(context.solve(Stored<TypeParam>(a, dice).view(), untouched.view(), {.split = call.split}),
              zero + 1);
    EXPECT_TRUE(equal(untouched.values(), b));
  });
}

TYPED_TEST(Factor, LuSolvesAndInvertsAtAnyCondition) {
  this->try_out(3, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = 1 + dice.below(largest);
    Stored<TypeParam> factors(ill_conditioned(dice, n, dice.option<bool>() ? 1 : 0x1p-18), dice);
    const Values a = factors.values();
    Pivots pivots(n);
    ASSERT_EQ(context.lu(factors.view(), pivots, call), 0);
    EXPECT_LT(this->ratio(product_of(factors.values(), pivots), a, n, norm(a)), 30);

    const Values b = dice.fractions(n, 1 + dice.below(40));
    Stored<TypeParam> x(b, dice);
    context.lu_solve(factors.view(), pivots, x.view(), call);
    EXPECT_LT(this->ratio(a * x.values(), b, 1, norm(a) * norm(x.values())), 30);
    Stored<TypeParam> y(b, dice);
    context.lu_solve(Side::right, factors.view(), pivots, y.view().adjoint(), call);
    const Values adjoint = transpose(a, true);
    EXPECT_LT(this->ratio(adjoint * y.values(), b, 1, norm(adjoint) * norm(y.values())), 30);

    Stored<TypeParam> inverse(a, dice);
    ASSERT_EQ(context.invert(inverse.view(), call), 0);
    ASSERT_EQ(context.invert(factors.view(), pivots, call), 0);
    for (const Values& found : {inverse.values(), factors.values()})
      EXPECT_LT(this->ratio(found * a, identity(n), n, norm(a) * norm(found)), 30);
  });
}

TYPED_TEST(Factor, LuTellsOfTheFirstZeroPivotAndGoesOn) {
  this->try_out(3, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = 2 + dice.below(largest);
    const Index zero = dice.below(n - 1);
    Values a = dice.fractions(n, n);
    for (Index row = 0; row < n; ++row) a(row, zero) = a(row, n - 1) = 0;
    Stored<TypeParam> factors(a, dice);
    Pivots pivots(n);
    EXPECT_EQ(context.lu(factors.view(), pivots, call), zero + 1);
    EXPECT_EQ(pivots[zero], zero + 1);
    EXPECT_LT(this->ratio(product_of(factors.values(), pivots), a, n, norm(a) + 1), 30);
    const Values before = factors.values();
    EXPECT_EQ(context.invert(factors.view(), pivots), zero + 1);
    EXPECT_TRUE(equal(factors.values(), before));
    Stored<TypeParam> left_factored(a, dice);
    EXPECT_EQ(context.invert(left_factored.view(), {.split = call.split}), zero + 1);
    EXPECT_LT(this->ratio(product_of(left_factored.values(), pivots), a, n, norm(a) + 1), 30);
  });
}

TYPED_TEST(Factor, LuSpreadsNanAsTheTextbookDoes) {
  this->try_out(2, [](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = 1 + dice.below(largest);
    // So dominant a diagonal leaves rounding no say in the pivots.
    Values expected = dice.fractions(n, n) + double(4 * n) * identity(n);
    Pivots pivots(n);
    // Until a device has given a result that could be checked, the CPU does such a call again.
    EXPECT_EQ(context.lu(Stored<TypeParam>(expected, dice).view(), pivots, call), 0);
    expected(dice.below(n), dice.below(n)) = not_set;
    Stored<TypeParam> a(expected, dice);
    Pivots expected_pivots;
    EXPECT_EQ(context.lu(a.view(), pivots, call), reference_lu(expected, expected_pivots));
    EXPECT_EQ(pivots, expected_pivots);
    EXPECT_TRUE(equal(0 * a.values(), 0 * expected));
  });
}

TYPED_TEST(Factor, CholeskyFindsTheFactorOrTheColumnAtFault) {
  this->try_out(8, [](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = dice.below(largest);
    const auto uplo = dice.option<Uplo>();
    Values l = triangle(Uplo::lower, dice.wholes(n, n), 0);
    for (Index i = 0; i < n; ++i) l(i, i) = std::abs(dice.divisor());
    const Values a = l * transpose(l, true);
    const Values factor = triangle(uplo, uplo == Uplo::lower ? l : transpose(l, true), 77);

    Values given = triangle(uplo, a, 77);
    for (Index i = 0; i < n; ++i) given(i, i).imag(not_set.imag());
    Stored<TypeParam> stored(given, dice);
    ASSERT_EQ(context.cholesky(uplo, stored.view(), call), 0);
    EXPECT_TRUE(equal(stored.values(), factor));
    if (n == 0) return;

    const Values x = dice.wholes(n, dice.below(30));
    Stored<TypeParam> b(a * x, dice);
    context.cholesky_solve(uplo, stored.view(), b.view(), call);
    EXPECT_TRUE(equal(b.values(), x));

    const Index bad = dice.below(n);
    given(bad, bad) -= std::array<Number, 3>{std::norm(l(bad, bad)), 1e6, not_set}[dice.below(3)];
    Stored<TypeParam> indefinite(given, dice);
    EXPECT_EQ(context.cholesky(uplo, indefinite.view(), {.split = call.split}), bad + 1);
    const auto leading = [&](const Values& all) { return Values(bad, bad, std::cref(all)); };
    EXPECT_TRUE(equal(leading(indefinite.values()), leading(factor)));
  });
}

TYPED_TEST(Factor, CholeskyIsBackwardStable) {
  this->try_out(2, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = 1 + dice.below(largest);
    const Values root = dice.fractions(n, 3);
    const double nearness = 64 * std::numeric_limits<RealOf<TypeParam>>::epsilon();
    Stored<TypeParam> stored(root * transpose(root, true) + nearness * double(n) * identity(n), dice);
    const Values a = stored.values();
    ASSERT_EQ(context.cholesky(Uplo::lower, stored.view(), call), 0);
    const Values l = triangle(Uplo::lower, stored.values(), 0);
    EXPECT_LT(this->ratio(l * transpose(l, true), a, n, norm(a)), 30);
  });
}

TYPED_TEST(Factor, CholeskyInvertsOrTellsOfAZero) {
  this->try_out(4, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = 1 + dice.below(largest);
    const auto uplo = dice.option<Uplo>();
    const Values root = dice.fractions(n, n);
    const Values a = Stored<TypeParam>(root * transpose(root, true) + 0.01 * identity(n), dice).values();
    Stored<TypeParam> stored(triangle(uplo, a, 77), dice);
    ASSERT_EQ(context.cholesky(uplo, stored.view()), 0);
    Values factor = stored.values();
    ASSERT_EQ(context.cholesky_invert(uplo, stored.view(), call), 0);
    const Values half = stored.values();
    const Values inverse(
        n, n, [&](Index i, Index j) { return lies_in(uplo, i, j) ? half(i, j) : std::conj(half(j, i)); });
    EXPECT_TRUE(equal(half, triangle(uplo, transpose(inverse, true), 77)));
    EXPECT_LT(this->ratio(a * inverse, identity(n), n, norm(a) * norm(inverse)), 30);

    const Index zero = dice.below(n);
    factor(zero, zero) = 0;
    Stored<TypeParam> singular(factor, dice);
    EXPECT_EQ(context.cholesky_invert(uplo, singular.view(), {.split = call.split}), zero + 1);
    EXPECT_TRUE(equal(singular.values(), factor));
  });
}

}  // namespace
}  // namespace hetero::test
