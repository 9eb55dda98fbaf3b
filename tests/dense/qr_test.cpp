// QR and its reflectors: against the textbook's loop, and by LAPACK's test ratios.
#include "dense/reference.hpp"

namespace hetero::test {
namespace {

template <class T>
class Qr : public InEachWay<T> {};
TYPED_TEST_SUITE(Qr, AllTypes, );

// C = (I - tau * v * adjoint(v)) * C, from this column of C on.
void reflect(const Values& factors, Index j, Number tau, Values& c, Index first_col) {
  for (Index col = first_col; col < c.cols; ++col) {
    // In doubles, so long a sum would err more than what it is to judge.
    std::complex<long double> sum = c(j, col);
    for (Index row = j + 1; row < c.rows; ++row) sum += std::conj(factors(row, j)) * c(row, col);
    const Number dot(sum);
    c(j, col) -= tau * dot;
    for (Index row = j + 1; row < c.rows; ++row) c(row, col) -= tau * dot * factors(row, j);
  }
}

// As LAPACK's geqr2. Returns tau.
std::vector<Number> reference_qr(Values& a) {
  std::vector<Number> tau(std::min(a.rows, a.cols));
  for (Index j = 0; j < std::ssize(tau); ++j) {
    long double squares = 0;
    for (Index row = j + 1; row < a.rows; ++row) squares += std::norm(a(row, j));
    if (squares == 0 && a(j, j).imag() == 0) continue;
    const double beta = -std::copysign(std::sqrt(double(squares) + std::norm(a(j, j))), a(j, j).real());
    tau[j] = (beta - a(j, j)) / beta;
    for (Index row = j + 1; row < a.rows; ++row) a(row, j) /= a(j, j) - beta;
    a(j, j) = beta;
    reflect(a, j, std::conj(tau[j]), a, j + 1);
  }
  return tau;
}

template <class T>
Values q_times(const Values& factors, const std::vector<T>& tau, Values c) {
  for (Index j = std::ssize(tau); j-- > 0;) reflect(factors, j, tau[j], c, 0);
  return c;
}

template <class T>
void expect_lapacks_qr(Context& context, const CallOptions& call, Dice& dice, Index rows, Index cols) {
  // The diagonal leaves rounding no say in the signs. Some columns need no reflector.
  Values expected = dice.fractions(rows, cols);
  const Index plain = dice.below(3);
  for (Index j = 0; j < std::min(rows, cols); ++j) {
    expected(j, j) += dice.divisor().real() < 0 ? -30 : 30;
    for (Index row = j + 1; row < rows && j < plain; ++row) expected(row, j) = 0;
  }
  Stored<T> a(expected, dice);
  expected = a.values();
  const std::vector<Number> expected_tau = reference_qr(expected);
  std::vector<T> tau(expected_tau.size());
  context.qr(a.view(), tau, call);
  const double tolerance = 50 * std::numeric_limits<RealOf<T>>::epsilon();
  EXPECT_LE(norm(a.values() + -1 * expected), tolerance * norm(expected));
  for (std::size_t j = 0; j < tau.size(); ++j)
    EXPECT_LT(std::abs(Number(tau[j]) - expected_tau[j]), tolerance);
}

TYPED_TEST(Qr, HasLapacksFormatAndSigns) {
  this->try_out(4, [](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index rows = dice.below(dice.below(3) == 0 ? 5 * largest : 3 * largest / 2);
    expect_lapacks_qr<TypeParam>(context, call, dice, rows, dice.below(3 * largest / 2));
  });
}

// Each of a device's work-groups then has several rounds of rows.
TYPED_TEST(Qr, OfATallMatrixIsLapacksOnTheDevice) {
  Dice dice(1, !std::is_floating_point_v<TypeParam>);
  Report report;
  expect_lapacks_qr<TypeParam>(device_context(), {.report = &report, .split = Split::fixed(1)}, dice, 20000,
                               37);
  EXPECT_TRUE(device_did(report, 1));
}

TYPED_TEST(Qr, IsStableForEachColumnAtAnySizeAndRank) {
  const double most = std::is_same_v<RealOf<TypeParam>, double> ? 300 : 30;
  this->try_out(2, [&](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index rows = 1 + dice.below(largest);
    const Index cols = 1 + dice.below(largest);
    const Values plain =
        dice.option<bool>() ? dice.fractions(rows, cols) : dice.fractions(rows, 2) * dice.fractions(2, cols);
    std::vector<double> sizes(cols);
    for (double& size : sizes)
      size = std::ldexp(1.0, int(std::lround(most * std::log2(10) * double(dice.below(5) - 2) / 2)));
    Stored<TypeParam> a(
        Values(rows, cols, [&](Index row, Index col) { return plain(row, col) * sizes[col]; }), dice);
    std::vector<TypeParam> tau(std::min(rows, cols));
    // An ordinary one first, so that the other is not left to a first result's check.
    Stored<TypeParam> ordinary = a;
    ordinary.assign(plain);
    context.qr(ordinary.view(), tau, call);
    context.qr(a.view(), tau, call);

    const Values factors = a.values();
    const Values r(rows, cols,
                   [&](Index row, Index col) { return row <= col ? factors(row, col) / sizes[col] : 0; });
    EXPECT_LT(this->ratio(q_times(factors, tau, r), plain, rows, norm(plain)), 30);
  });
}

TYPED_TEST(Qr, FormsAndAppliesQ) {
  this->try_out(4, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index rows = 1 + dice.below(3 * largest / 2);
    const Index count = dice.below(rows + 1);
    Values given = dice.fractions(rows, count + dice.below(rows - count + 1));
    for (Index row = 1; row < rows && count > 0 && rows % 2 == 0; ++row) given(row, 0) = 0;
    std::vector<TypeParam> tau;
    for (const Number each : reference_qr(given)) tau.push_back(number<TypeParam>(each.real(), each.imag()));
    tau.resize(count);
    Stored<TypeParam> factors(
        Values(rows, given.cols,
               [&](Index row, Index col) { return row > col && col < count ? given(row, col) : not_set; }),
        dice);
    const Values q = q_times(given, tau, identity(rows));

    const auto side = dice.option<Side>();
    const auto op = Op(dice.below(3));
    const Values factor = op == Op::none ? q : transpose(q, op == Op::adjoint);
    const Index others = dice.below(largest);
    const Values before = side == Side::left ? dice.fractions(rows, others) : dice.fractions(others, rows);
    Stored<TypeParam> c(before, dice);
    context.apply_q(side, op, factors.view(), tau, c.view(), call);
    EXPECT_LT(
        this->ratio(c.values(), side == Side::left ? factor * before : before * factor, rows, norm(before)),
        30);

    context.form_q(factors.view(), tau, call);
    EXPECT_LT(this->ratio(factors.values(), part(q, rows, given.cols), rows, 1), 30);
  });
}

TYPED_TEST(Qr, GivesQAndRApartAndKeepsA) {
  this->try_out(3, [this](Context& context, const CallOptions& call, Dice& dice, Index largest) {
    const Index rows = 1 + dice.below(largest);
    const Values given = dice.fractions(rows, dice.below(largest));
    const Index order = std::min(rows, given.cols);
    const Index q_cols = std::array<Index, 3>{0, order, rows}[dice.below(3)];
    Stored<TypeParam> a(given, dice);
    Stored<TypeParam> q(not_set * dice.fractions(rows, q_cols), dice);
    Stored<TypeParam> r(0 * dice.fractions(order, given.cols), dice);
    detail::Routines::explicit_qr(context, type_of<TypeParam>, a.view(), q.view(), r.view(), call);
    EXPECT_TRUE(equal(a.values(), given));
    const Values gram = transpose(given, true) * given;
    EXPECT_LT(this->ratio(transpose(r.values(), true) * r.values(), gram, rows, norm(gram)), 30);
    if (q_cols == 0) return;
    EXPECT_LT(this->ratio(part(q.values(), rows, order) * r.values(), given, rows, norm(given)), 30);
    EXPECT_LT(this->ratio(transpose(q.values(), true) * q.values(), identity(q_cols), rows, 1), 30);
  });
}

TYPED_TEST(Qr, SpreadsWhatIsNotFinite) {
  this->try_out(1, [](Context& context, const CallOptions& call, Dice& dice, Index /*largest*/) {
    std::vector<TypeParam> tau(40);
    for (const Number bad : {not_set, Number(HUGE_VAL), Number(1)}) {
      Values given = dice.fractions(50, 40);
      given(45, 35) = bad;
      Stored<TypeParam> a(given, dice);
      context.qr(a.view(), tau, call);
      EXPECT_TRUE(std::isfinite(norm(part(a.values(), 50, 35))));
      EXPECT_EQ(std::isfinite(std::abs(a.values()(39, 39))), bad == 1.0);
    }
  });
}

}  // namespace
}  // namespace hetero::test
