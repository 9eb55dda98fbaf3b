// The factorisation of indefinite matrices and its solve: against the textbook's loop, and by LAPACK's test
// ratios.
#include "dense/reference.hpp"

namespace hetero::test {
namespace {

template <class T>
class Ldl : public InEachWay<T> {};
TYPED_TEST_SUITE(Ldl, AllTypes, );

Values backwards(const Values& a) {
  return {a.rows, a.cols, [&](Index row, Index col) { return a(a.rows - 1 - row, a.cols - 1 - col); }};
}

// Follows the given pivots, and requires that Bunch and Kaufman's rule allows each, up to rounding. Returns
// the factors in LAPACK's format. `a` is whole, and is factored as a lower triangle.
Values reference_ldl(Values a, const std::vector<std::int64_t>& pivots, bool hermitian, double rounding) {
  const Index n = a.rows;
  const double alpha = (1 + std::sqrt(17)) / 8;
  const auto size = [&](Index row, Index col) {
    return std::abs(a(row, col).real()) + std::abs(a(row, col).imag());
  };
  for (Index k = 0, step = 0; k < n; k += step) {
    step = pivots[k] < 0 ? 2 : 1;
    const Index partner = std::abs(pivots[k]) - 1;
    const auto largest_beside = [&](Index col) {
      double most = 0;
      for (Index row = k; row < n; ++row) most = std::max(most, row == col ? 0 : size(row, col));
      return most;
    };
    const double in_column = largest_beside(k);
    if (partner == k) {
      Index row = k;
      while (in_column > 0 && (row == k || size(row, k) < in_column)) ++row;
      EXPECT_GE(size(k, k) * largest_beside(row) * (1 + rounding), alpha * in_column * in_column) << k;
    } else {
      EXPECT_GE(size(partner, k) * (1 + rounding), in_column) << k;
      EXPECT_LE(size(k, k) * largest_beside(partner), alpha * in_column * in_column * (1 + rounding)) << k;
      const double margin = size(partner, partner) / (alpha * largest_beside(partner)) - 1;
      EXPECT_GE(step == 1 ? margin : -margin, -rounding) << k;
    }
    const Index last = k + step - 1;
    for (Index i = k; i < n; ++i) std::swap(a(last, i), a(partner, i));
    for (Index i = k; i < n; ++i) std::swap(a(i, last), a(i, partner));
    const Number determinant = step == 1 ? a(k, k) : a(k, k) * a(last, last) - a(k, last) * a(last, k);
    for (Index row = last + 1; row < n && determinant != 0.0; ++row) {
      const Number x = a(row, k);
      const Number y = a(row, last);
      a(row, k) = (step == 1 ? x : x * a(last, last) - y * a(last, k)) / determinant;
      if (step == 2) a(row, last) = (y * a(k, k) - x * a(k, last)) / determinant;
    }
    for (Index col = last + 1; col < n; ++col) {
      for (Index p = k; p <= last; ++p) {
        for (Index row = col; row < n; ++row) a(row, col) -= a(row, p) * a(p, col);
      }
      if (hermitian) a(col, col).imag(0);
      for (Index row = col + 1; row < n; ++row)
        a(col, row) = hermitian ? std::conj(a(row, col)) : a(row, col);
    }
  }
  return a;
}

Values indefinite(Dice& dice, Index n, bool hermitian) {
  const Values half = dice.fractions(n, n);
  Values a = half + transpose(half, hermitian);
  const double weight = std::array{0.0, 1.0, 8.0}[dice.below(3)];
  for (Index i = 0; i < n && n > 1; ++i) a(i, i) *= weight;
  return a;
}

// The other triangle is not set, nor are the imaginary parts of a Hermitian diagonal.
Values as_given(Uplo uplo, const Values& a, bool hermitian) {
  Values given = triangle(uplo, a, not_set);
  for (Index i = 0; i < a.rows && hermitian; ++i) given(i, i).imag(not_set.imag());
  return given;
}

TYPED_TEST(Ldl, FollowsBunchAndKaufmanInLapacksFormat) {
  this->try_out(4, [](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = dice.below(largest);
    const auto uplo = dice.option<Uplo>();
    const bool hermitian = dice.option<bool>();
    const Values given = indefinite(dice, n, hermitian);
    Stored<TypeParam> a(as_given(uplo, given, hermitian), dice);
    std::vector<std::int64_t> pivots(n, -1);
    ASSERT_EQ(detail::Routines::ldl(context, type_of<TypeParam>, hermitian, uplo, a.view(), pivots, call), 0);

    const auto as_lower = [&](const Values& values) {
      return uplo == Uplo::lower ? values : backwards(values);
    };
    if (uplo == Uplo::upper) {
      std::ranges::reverse(pivots);
      for (std::int64_t& pivot : pivots) pivot = (pivot < 0 ? -1 : 1) * (n + 1 - std::abs(pivot));
    }
    const double rounding = std::sqrt(std::numeric_limits<RealOf<TypeParam>>::epsilon()) * 30;
    const Values expected =
        triangle(Uplo::lower, reference_ldl(as_lower(given), pivots, hermitian, rounding), 0);
    const Values found = as_lower(a.values());
    EXPECT_LE(norm(triangle(Uplo::lower, found, 0) + -1 * expected), rounding * norm(expected));
    EXPECT_TRUE(equal(found, triangle(Uplo::lower, found, not_set)));
  });
}

TYPED_TEST(Ldl, SolvesStably) {
  this->try_out(4, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = 1 + dice.below(largest);
    const auto uplo = dice.option<Uplo>();
    const bool hermitian = dice.option<bool>();
    const Values a = indefinite(dice, n, hermitian);
    Stored<TypeParam> factors(as_given(uplo, a, hermitian), dice);
    std::vector<std::int64_t> pivots(n);
    ASSERT_EQ(
        detail::Routines::ldl(context, type_of<TypeParam>, hermitian, uplo, factors.view(), pivots, call), 0);
    const Values b = dice.fractions(n, dice.below(dice.option<bool>() ? 9 : 60));
    Stored<TypeParam> x(b, dice);
    detail::Routines::ldl_solve(context, type_of<TypeParam>, hermitian, uplo, factors.view(), pivots,
                                x.view(), call);
    EXPECT_LT(this->ratio(a * x.values(), b, 1, norm(a) * norm(x.values())), 30);
  });
}

TYPED_TEST(Ldl, TellsOfTheFirstZeroPivotAndTakesTheFirstOfEquals) {
  this->try_out(2, [](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = 6 + dice.below(largest);
    const auto uplo = dice.option<Uplo>();
    const Index corner = uplo == Uplo::lower ? 0 : n - 1;
    // The corner needs a partner, and any but the two empty rows would do.
    Values given = 4 * identity(n);
    for (Index i = 0; i < n; ++i)
      given(i, corner) = given(corner, i) = i == corner || i == 2 || i == 4 ? 0 : 1;
    given(2, 2) = given(4, 4) = 0;
    Stored<TypeParam> a(given, dice);
    std::vector<std::int64_t> pivots(n);
    EXPECT_EQ(context.ldl(uplo, a.view(), pivots, call), uplo == Uplo::lower ? 3 : 5);
    EXPECT_EQ(pivots[corner], uplo == Uplo::lower ? 2 : 1);
    EXPECT_TRUE(std::isfinite(norm(a.values())));
  });
}

TYPED_TEST(Ldl, TakesANanForABadPivot) {
  this->try_out(1, [](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    std::vector<std::int64_t> pivots(largest);
    for (const Number entry : {not_set, Number(1)}) {
      Values given = indefinite(dice, largest, true);
      given(10, 7) = entry;
      EXPECT_EQ(context.ldl(Uplo::lower, Stored<TypeParam>(given, dice).view(), pivots, call) == 0,
                entry == 1.0);
    }
  });
}

}  // namespace
}  // namespace hetero::test
