// The check of a routine's result, on right results and on wrong ones.
#include "ops/routine/misfit.hpp"

#include "api/validate.hpp"
#include "dense/reference.hpp"

namespace hetero::test {
namespace {

template <class T>
class MisfitOf : public testing::Test {};
TYPED_TEST_SUITE(MisfitOf, AllTypes, );

TYPED_TEST(MisfitOf, PassesEachRoutineAndNoticesOneWrongEntry) {
  using namespace detail;
  using View = MatrixView<TypeParam>;
  constexpr Index n = 50;
  Context context = context_with("devices=none");
  Dice dice(1, !std::is_floating_point_v<TypeParam>);
  std::vector<std::int64_t> pivots(n);
  for (Index i = 0; i < n; ++i) pivots[i] = 1 + i + dice.below(n - i);
  const Triangle lower{Triangle::lower};
  const auto info = [](std::int64_t value) { EXPECT_EQ(value, 0); };

  // `describe` makes the routine of two blocks, and `run` does it.
  const auto expect_telling = [&](const auto& describe, const auto& run) {
    const Values root = dice.fractions(n, n);
    const Values values = 0.1 * (root + transpose(root, true)) + 4 * identity(n);
    std::array<Stored<TypeParam>, 2> given{{{values, dice}, {dice.fractions(n, 7), dice}}};
    std::array found = given;
    const auto routine_of = [&](std::array<Stored<TypeParam>, 2>& two) {
      return describe(block_of("A", two[0].view(), type_of<TypeParam>),
                      block_of("B", two[1].view(), type_of<TypeParam>));
    };
    const Routine before = routine_of(given);
    const Routine after = routine_of(found);
    const auto misfit = [&] {
      return misfit_of(after.equations(before.matrices, after.matrices), type_of<TypeParam>, after.pivots, 1,
                       1, [](CpuTile& tile) { tile.work(0, [] { return true; }); });
    };
    run(found[0].view(), found[1].view());
    EXPECT_LT(misfit().size, 2) << after.name;
    EXPECT_TRUE(misfit().is_evidence) << after.name;
    TypeParam& entry = stored_at(found[after.result].view(), 30, 3);
    for (const TypeParam wrong : {entry + TypeParam(0.01F), not_a_number<TypeParam>}) {
      entry = wrong;
      EXPECT_FALSE(misfit().is_plausible()) << after.name;
    }
  };

  for (const auto way : {TriangleProblem::solves, TriangleProblem::multiplies}) {
    expect_telling(
        [&](const Block& a, const Block& b) {
          return routines::triangular(way, 2, a.only(lower.without_diagonal()), b);
        },
        [&](View a, View b) {
          (context.*(way == TriangleProblem::solves ? &Context::trsm<TypeParam> : &Context::trmm<TypeParam>))(
              Side::left, Uplo::lower, Diag::unit, 2, a, b, {});
        });
  }
  expect_telling([&](const Block& a, const Block& b) { return routines::lu_solve(false, a, pivots, b); },
                 [&](View a, View b) { context.lu_solve(a, pivots, b); });
  expect_telling([&](const Block& a, const Block& b) { return routines::lu_solve(true, a, pivots, b); },
                 [&](View a, View b) { context.lu_solve(Side::right, a, pivots, b.transposed()); });
  expect_telling([&](const Block& a, const Block&) { return routines::invert_factors(a, pivots); },
                 [&](View a, View) { info(context.invert(a, pivots)); });
  expect_telling([&](const Block& a, const Block&) { return routines::invert(a, pivots); },
                 [&](View a, View) { info(context.invert(a)); });
  expect_telling([&](const Block& a, const Block&) { return routines::lu(a, pivots); },
                 [&](View a, View) { info(context.lu(a, pivots)); });
  expect_telling([&](const Block& a, const Block& b) { return routines::solve(a, pivots, b); },
                 [&](View a, View b) {
                   info(context.lu(a, pivots));
                   context.lu_solve(a, pivots, b);
                 });
  expect_telling([&](const Block& a, const Block&) { return routines::cholesky(a.only(lower)); },
                 [&](View a, View) { info(context.cholesky(Uplo::lower, a)); });
  expect_telling([&](const Block& a, const Block& b) { return routines::cholesky_solve(a.only(lower), b); },
                 [&](View a, View b) { context.cholesky_solve(Uplo::lower, a, b); });
  expect_telling([&](const Block& a, const Block&) { return routines::cholesky_invert(a.only(lower)); },
                 [&](View a, View) { info(context.cholesky_invert(Uplo::lower, a)); });
  for (const bool hermitian : {false, true}) {
    expect_telling(
        [&](const Block& a, const Block&) { return routines::ldl(a.only(lower), hermitian, pivots); },
        [&](View a, View) {
          info(Routines::ldl(context, type_of<TypeParam>, hermitian, Uplo::lower, a, pivots, {}));
        });
  }

  std::vector<TypeParam> tau(n);
  const Block taus = block_of("tau", col_major(tau.data(), n, 1), type_of<TypeParam>);
  expect_telling([&](const Block& a, const Block&) { return routines::qr(a, taus); },
                 [&](View a, View) { context.qr(a, tau); });
  expect_telling([&](const Block& a, const Block& b) { return routines::apply_q(true, a, taus, b); },
                 [&](View a, View b) { context.apply_q(Side::left, Op::adjoint, a, tau, b); });
  expect_telling([&](const Block& a, const Block&) { return routines::form_q(a, taus); },
                 [&](View a, View) { context.form_q(a, tau); });
}

// A matrix is its own condensed form if it has only those diagonals, with reflectors that do nothing.
TYPED_TEST(MisfitOf, NoticesAWrongReduction) {
  using namespace detail;
  constexpr Index n = 30;
  for (const Triangle triangle : {Triangle{}, Triangle{Triangle::lower}}) {
    Matrix<TypeParam> a(n, n, 1);
    for (Index at = 0; at < n * n; ++at) {
      const Index distance = (triangle ? 1 : -1) * (at % n - at / n);
      a(at % n, at / n) = distance == 0 || distance == 1 ? RealOf<TypeParam>(1 + at % 7) : 0;
    }
    Matrix<TypeParam> found = a;
    Matrix<TypeParam> tau(triangle ? n - 1 : n, triangle ? 1 : 2, 1);
    tau.fill([] { return TypeParam{}; });
    const auto block = [](Matrix<TypeParam>& matrix) {
      return block_of("A", matrix.view(), type_of<TypeParam>);
    };
    const Routine routine =
        routines::reduce(block(a).only(triangle), 1, block(found).only(triangle), block(tau));
    const auto is_plausible = [&] {
      return misfit_of(routine.equations(routine.matrices, routine.matrices), type_of<TypeParam>, {}, 1, 1,
                       [](CpuTile& tile) { tile.work(0, [] { return true; }); })
          .is_plausible();
    };
    EXPECT_TRUE(is_plausible());
    for (TypeParam* entry : {&found(9, 9), &tau(4, 0)}) {
      const TypeParam right = std::exchange(*entry, *entry + TypeParam(0.01F));
      EXPECT_FALSE(is_plausible());
      *entry = right;
    }
  }
}

}  // namespace
}  // namespace hetero::test
