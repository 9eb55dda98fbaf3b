// Eigenproblems, the SVD and least squares, by LAPACK's test ratios, on matrices whose values are known.
#include "dense/reference.hpp"

namespace hetero::test {
namespace {

template <class T>
class Spectral : public InEachWay<T> {
 protected:
  Spectral() { this->part_in_products = 0.5; }

  using Reals = std::vector<RealOf<T>>;
  static constexpr double epsilon = std::numeric_limits<RealOf<T>>::epsilon();
  static constexpr double extreme = std::is_same_v<RealOf<T>, double> ? 1e290 : 1e30;

  static Values diagonal(const Reals& values, double scale = 1) {
    const Index n = std::ssize(values);
    return {n, n, [&](Index row, Index col) { return row == col ? values[row] / scale : 0; }};
  }

  void expect_orthonormal(const Values& q) {
    EXPECT_LT(this->ratio(transpose(q, true) * q, identity(q.cols), q.rows, 1), 50);
  }

  static void expect_values(const Reals& found, std::span<const double> expected, double scale, Index n) {
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_NEAR(found[i] / scale, expected[i], 10 * double(n) * epsilon) << i;
  }
};
TYPED_TEST_SUITE(Spectral, AllTypes, );

// Up to 1 in size, and rising: spread, repeated, clustered, of low rank, or graded.
std::vector<double> hard_values(Dice& dice, Index n, double epsilon, bool any_sign) {
  const Index kind = dice.below(5);
  std::vector<double> values(n);
  for (Index i = 0; i < n; ++i) {
    const double fraction = double(1 + dice.below(1000)) / 1000;
    values[i] = std::array{fraction, double(1 + i % 3) / 3, 1 - fraction * 100 * epsilon,
                           i < 3 ? fraction : 0, std::pow(epsilon, 2 * double(i) / double(n))}[kind];
    if (any_sign && dice.below(3) == 0) values[i] *= -1;
  }
  std::ranges::sort(values);
  return values;
}

// A product of so many random reflectors, which with none is the identity.
Values unitary(Dice& dice, Index n, Index reflectors = 3) {
  Values q = identity(n);
  for (Index turn = 0; turn < reflectors && n > 0; ++turn) {
    const Values v = dice.fractions(n, 1);
    q = q + -2.0 / (transpose(v, true) * v)(0, 0) * ((q * v) * transpose(v, true));
  }
  return q;
}

Values with_values(const Values& u, std::span<const double> values, const Values& v) {
  const Index order = std::ssize(values);
  return Values(u.rows, order, [&](Index row, Index col) { return u(row, col) * values[col]; }) *
         transpose(part(v, v.rows, order), true);
}

// The other triangle is not set, nor are the imaginary parts of the diagonal.
Values hermitian_half(Uplo uplo, const Values& a) {
  Values given = triangle(uplo, a, not_set);
  for (Index i = 0; i < a.rows; ++i) given(i, i).imag(not_set.imag());
  return given;
}

Values real_on_diagonal(Values a) {
  for (Index i = 0; i < a.rows; ++i) a(i, i).imag(0);
  return a;
}

Values unset(Index rows, Index cols) {
  return {rows, cols, [](Index, Index) { return not_set; }};
}

detail::Deflation any_deflation(Dice& dice) {
  return dice.option<bool>() ? detail::Deflation::loose : detail::Deflation::tight;
}

TYPED_TEST(Spectral, EighIsStableAtAnySizeAndKeepsA) {
  this->try_out(5, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = dice.below(largest);
    const auto uplo = dice.option<Uplo>();
    const double scale = std::array{1.0, 1.0, this->extreme, 1 / this->extreme}[dice.below(4)];
    const std::vector<double> expected = hard_values(dice, n, this->epsilon, true);
    const Values q = unitary(dice, n, dice.below(4));
    const Values a = with_values(q, expected, q);
    Stored<TypeParam> given(hermitian_half(uplo, scale * a), dice);
    const Values before = given.values();
    Stored<TypeParam> vectors(unset(n, n), dice);
    typename TestFixture::Reals values(n);
    ASSERT_EQ(context.eigh(uplo, given.view(), values, {}, call), 0);
    this->expect_values(values, expected, scale, n);
    ASSERT_EQ(context.eigh(uplo, given.view(), values, vectors.view(), call), 0);
    this->expect_values(values, expected, scale, n);
    const Values z = vectors.values();
    EXPECT_LT(this->ratio(a * z, z * this->diagonal(values, scale), n, norm(a)), 50);
    this->expect_orthonormal(z);
    EXPECT_TRUE(equal(real_on_diagonal(given.values()), real_on_diagonal(before)));
  });
}

// Wilkinson's matrices have pairs of eigenvalues that agree to all digits, and gluing them makes clusters of
// those.
TYPED_TEST(Spectral, EighFindsSubsetsThatCutThroughTies) {
  this->try_out(3, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = 2 + dice.below(largest);
    const auto uplo = dice.option<Uplo>();
    const double glue = std::array{0.0, 1e-7, 1.0}[dice.below(3)];
    const Values a(n, n, [&](Index i, Index j) {
      return i == j                     ? double(std::abs(i % 21 - 10))
             : std::abs(i - j) > 1      ? 0
             : std::max(i, j) % 21 == 0 ? glue
                                        : 1;
    });
    Stored<TypeParam> given(a, dice);
    typename TestFixture::Reals all(n);
    ASSERT_EQ(context.eigh(uplo, given.view(), all, {}, call), 0);

    detail::Subset subset{.begin = dice.below(n)};
    subset.end = subset.begin + 1 + dice.below(n - subset.begin);
    Index room = subset.end - subset.begin;
    if (dice.option<bool>()) {
      subset = {.bounds = {{2.5, 7.5}}};
      room = n;
    }
    Stored<TypeParam> vectors(unset(n, room), dice);
    typename TestFixture::Reals values(room);
    const detail::Deflation deflation = any_deflation(dice);
    ASSERT_EQ(detail::Routines::eigh(context, type_of<TypeParam>, uplo, given.view(), std::span(values),
                                     vectors.view(), subset, deflation, call),
              0);
    values.resize(subset.end - subset.begin);
    if (subset.bounds) {
      EXPECT_EQ(std::ssize(values),
                std::ranges::count_if(all, [](double value) { return value > 2.5 && value <= 7.5; }));
    }
    // Loose deflation neglects up to 64 roundoffs of the matrix's norm.
    const double bound = 100 * this->epsilon * (deflation == detail::Deflation::loose ? norm(a) : 1);
    for (Index i = 0; i < std::ssize(values); ++i) EXPECT_NEAR(values[i], all[subset.begin + i], bound);
    const Values z = part(vectors.values(), n, std::ssize(values));
    EXPECT_LT(this->ratio(a * z, z * this->diagonal(values), n, norm(a)), 50);
    this->expect_orthonormal(z);
  });
}

TYPED_TEST(Spectral, EighSolvesEachGeneralisedProblem) {
  this->try_out(3, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    using detail::Pencil;
    const Index n = 1 + dice.below(largest * 2 / 3);
    const auto uplo = dice.option<Uplo>();
    const auto pencil = Pencil(1 + dice.below(3));
    const auto hermitian = [&] {
      const Values half = dice.fractions(n, n);
      return half + transpose(half, true);
    };
    const Values a = hermitian();
    Values b = hermitian() + double(3 * n) * identity(n);
    Stored<TypeParam> given(hermitian_half(uplo, a), dice);
    Stored<TypeParam> factor(hermitian_half(uplo, b), dice);
    Stored<TypeParam> apart(unset(n, n), dice);
    Stored<TypeParam>& vectors = dice.option<bool>() ? given : apart;
    typename TestFixture::Reals values(n);
    ASSERT_EQ(detail::Routines::generalised_eigh(context, type_of<TypeParam>, pencil, uplo, given.view(),
                                                 factor.view(), std::span(values), vectors.view(),
                                                 any_deflation(dice), call),
              0);
    const Values z = vectors.values();
    const Values scaled = z * this->diagonal(values);
    if (pencil == Pencil::ax_is_bx) {
      EXPECT_LT(this->ratio(a * z, b * scaled, n, norm(a) * norm(z)), 50);
      EXPECT_LT(this->ratio(transpose(z, true) * b * z, identity(n), n, 1), 50);
    } else {
      EXPECT_LT(this->ratio(pencil == Pencil::abx_is_x ? a * (b * z) : b * (a * z), scaled, n,
                            norm(a) * norm(b) * norm(z)),
                50);
    }
    const Index bad = dice.below(n);
    b(bad, bad) = -1;
    EXPECT_EQ(
        context.eigh(uplo, Stored<TypeParam>(a, dice).view(), Stored<TypeParam>(b, dice).view(), values, {}),
        n + bad + 1);
  });
}

TYPED_TEST(Spectral, SvdIsStableAtAnyShapeAndSize) {
  this->try_out(6, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index m = dice.below(largest);
    const Index n = dice.below(largest);
    const Index order = std::min(m, n);
    const double scale = std::array{1.0, 1.0, this->extreme, 1 / this->extreme}[dice.below(4)];
    std::vector<double> expected = hard_values(dice, order, this->epsilon, false);
    std::ranges::reverse(expected);
    const Values a = with_values(unitary(dice, m, dice.below(4)), expected, unitary(dice, n, dice.below(4)));
    Stored<TypeParam> given(scale * a, dice);
    const Values before = given.values();
    typename TestFixture::Reals values(order);
    ASSERT_EQ(context.svd(given.view(), values, {}, {}, call), 0);
    this->expect_values(values, expected, scale, std::max(m, n));

    Stored<TypeParam> u(unset(m, dice.option<bool>() ? m : order), dice);
    Stored<TypeParam> vh(unset(dice.option<bool>() ? n : order, n), dice);
    ASSERT_EQ(context.svd(given.view(), values, u.view(), vh.view(), call), 0);
    this->expect_values(values, expected, scale, std::max(m, n));
    EXPECT_TRUE(std::ranges::is_sorted(values, std::greater{}));
    const Values product =
        part(u.values(), m, order) * this->diagonal(values, scale) * part(vh.values(), order, n);
    EXPECT_LT(this->ratio(product, a, std::max(m, n), norm(a)), 50);
    this->expect_orthonormal(u.values());
    this->expect_orthonormal(transpose(vh.values(), true));
    EXPECT_TRUE(equal(given.values(), before));
  });
}

// The product of a bidiagonal matrix's singular values is that of its diagonal, so any that lost its digits
// would show.
TYPED_TEST(Spectral, SingularValuesFarBelowEpsilonKeepTheirDigits) {
  this->try_out(2, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index n = 1 + dice.below(largest);
    const double least = std::is_same_v<RealOf<TypeParam>, double> ? 1e-200 : 1e-20;
    Values a = identity(n);
    double logarithm = 0;
    for (Index i = 0; i < n; ++i) {
      const double size = std::pow(least, double(i) / double(n));
      logarithm += std::log((a(i, i) = double(RealOf<TypeParam>(size))).real());
      if (i + 1 < n) a(i, i + 1) = size * double(dice.below(3)) / 2;
    }
    typename TestFixture::Reals values(n);
    ASSERT_EQ(context.svd(Stored<TypeParam>(a, dice).view(), values, {}, {}, call), 0);
    for (const double value : values) logarithm -= std::log(value);
    EXPECT_NEAR(logarithm, 0, 2e3 * double(n) * this->epsilon);
  });
}

TYPED_TEST(Spectral, VectorsStayOrthogonalAmongDenormalEntries) {
  using Real = RealOf<TypeParam>;
  constexpr int orders = std::numeric_limits<Real>::digits - std::numeric_limits<Real>::min_exponent;
  Context context = context_with("devices=none");
  Dice dice(1, false);
  for (int round = 0; round < 300; ++round) {
    const Index n = 3 + dice.below(3);
    const Values a(n, n, [&](Index row, Index col) {
      if (col == row) return row % 2 == 1 ? 1 : std::ldexp(1.0, 1 - orders + int(dice.below(4)));
      return col == row + 1 ? std::ldexp(1.0, -int(dice.below(orders))) : 0;
    });
    Stored<TypeParam> given(a, dice);
    Stored<TypeParam> u(unset(n, n), dice);
    Stored<TypeParam> vh(unset(n, n), dice);
    typename TestFixture::Reals values(n);
    ASSERT_EQ(context.svd(given.view(), values, u.view(), vh.view()), 0);
    this->expect_orthonormal(u.values());
    this->expect_orthonormal(vh.values());
    ASSERT_EQ(context.eigh(Uplo::upper, given.view(), values, u.view()), 0);
    this->expect_orthonormal(u.values());
  }
}

TYPED_TEST(Spectral, LeastSquaresFindsTheRankAndTheShortestSolution) {
  this->try_out(5, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index m = dice.below(largest);
    const Index n = dice.below(largest);
    const Index order = std::min(m, n);
    const Index rank = dice.option<bool>() ? order : dice.below(order + 1);
    const double scale = std::array{1.0, 1.0, this->extreme, 1 / this->extreme}[dice.below(4)];
    std::vector<double> singular(order);
    std::vector<double> reciprocals(order);
    for (Index i = 0; i < rank; ++i) reciprocals[i] = 1 / (singular[i] = 1 - 0.5 * double(i) / double(rank));
    const Values u = unitary(dice, m);
    const Values v = unitary(dice, n);
    const Values a = with_values(u, singular, v);
    const Values b = dice.fractions(m, dice.below(dice.option<bool>() ? 3 : 40));
    const Values expected = with_values(v, reciprocals, u) * b;
    Stored<TypeParam> x(Values(std::max(m, n), b.cols,
                               [&](Index row, Index col) { return row < m ? scale * b(row, col) : not_set; }),
                        dice);
    typename TestFixture::Reals values(order);
    ASSERT_EQ(context.least_squares(Stored<TypeParam>(scale * a, dice).view(), x.view(), values, 1e-4, call),
              rank);
    this->expect_values(values, singular, scale, std::max(m, n));
    const Values found = x.values();
    EXPECT_LT(this->ratio(part(found, n, b.cols), expected, std::max(m, n), norm(b)), 50);

    // The rows below a solution of full rank have the norm of its residual.
    const Values residual = b + -1 * (a * expected);
    for (Index col = 0; col < b.cols && rank == n; ++col) {
      double squares = 0;
      for (Index row = 0; row < m; ++row)
        squares += std::norm(residual(row, col)) - (row < n ? 0 : std::norm(found(row, col) / scale));
      EXPECT_NEAR(squares, 0, 50 * double(m) * this->epsilon);
    }
  });
}

TYPED_TEST(Spectral, WhatIsNotFiniteGivesNoFiniteAnswer) {
  this->try_out(1, [](Context& context, const CallOptions& call, Dice& dice, Index /*largest*/) {
    constexpr Index n = 60;
    typename TestFixture::Reals values(n);
    const auto is_spoilt = [&](Stored<TypeParam>& result) {
      const auto is_nan = [](auto number) { return std::isnan(std::real(number)); };
      const bool found =
          std::ranges::all_of(values, is_nan) && std::ranges::all_of(result.values().entries, is_nan);
      std::ranges::fill(values, 0);
      result.assign(identity(n));
      return found;
    };
    for (const Number bad : {not_set, Number(HUGE_VAL), Number(100)}) {
      const Index info = bad == 100.0 ? 0 : 1;
      Values a = identity(n);
      const Index place = dice.below(n);
      a(place, place) = bad;
      Stored<TypeParam> given(a, dice);
      Stored<TypeParam> result(identity(n), dice);
      EXPECT_EQ(context.least_squares(given.view(), result.view(), values, 0, call), info == 0 ? n : -1);
      EXPECT_EQ(is_spoilt(result), info);
      EXPECT_EQ(context.eigh(Uplo::upper, given.view(), values, result.view(), call), info);
      EXPECT_EQ(is_spoilt(result), info);
      EXPECT_EQ(
          context.eigh(Uplo::lower, result.view(), Stored<TypeParam>(a, dice).view(), values, {}, call) != 0,
          info);
      EXPECT_EQ(context.svd(given.view(), values, result.view(), {}, call), info);
      EXPECT_EQ(is_spoilt(result), info);
    }
  });
}

}  // namespace
}  // namespace hetero::test
