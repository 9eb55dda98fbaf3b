// The methods `residue` and `split`, against exact arithmetic.
#include <gmock/gmock.h>

#include <Eigen/Core>

#include "support/devices.hpp"
#include "support/hard_products.hpp"
#include "support/matrix_units.hpp"
#include "support/random_call.hpp"

namespace hetero::test {
namespace {

Context& emulating_context() {
  static Context context = context_with("devices=0 split=1 emulation=on");
  return context;
}

template <class T>
Matrix<T> product_on(Context& context, Matrix<T>& a, Matrix<T>& b, Report& report) {
  Matrix<T> c(a.view().rows(), b.view().cols(), 0);
  context.gemm(T(1), a.view(), b.view(), T(0), c.view(), {.report = &report, .split = Split::fixed(1)});
  EXPECT_TRUE(device_did(report, 1));
  return c;
}

TEST(ExactErrors, NoticeOneWrongBitAndAZeroThatIsNot) {
  Matrix<double> a(1, 3, 0);
  Matrix<double> b(3, 1, 0);
  Matrix<double> c(1, 1, 0);
  const auto errors_for = [&](std::array<double, 3> row, double found) {
    for (Index p = 0; p < 3; ++p) std::tie(a(0, p), b(p, 0)) = std::pair(row[p], 3.0);
    c(0, 0) = found;
    return errors_of(a, b, c);
  };
  EXPECT_EQ(errors_for({0x1p900, 0x1p-900, -0x1p900}, 0x3p-900).largest, 0);
  EXPECT_EQ(errors_for({0, 0.1, 0}, 0.1 * 3).largest,
            std::abs(std::fma(0.1, 3, -(0.1 * 3))) * 0x1p53 / (0.1 * 3));
  EXPECT_GT(errors_for({0, 1, 0}, std::nextafter(3.0, 4.0)).of_bound, 1);
  EXPECT_GT(errors_for({0, 0, 0}, 1e-300).of_bound, 1);
  EXPECT_GT(errors_for({1, 1, 1}, NAN).of_bound, 1);
}

template <class T>
class Emulated : public testing::Test {};
TYPED_TEST_SUITE(Emulated, AllTypes);

TYPED_TEST(Emulated, EachEntryIsWithinItsBound) {
  for (const HardProduct& product : hard_products<TypeParam>())
    EXPECT_TRUE(product.check<TypeParam>(emulating_context()));
}

TYPED_TEST(Emulated, AnyShapeLayoutAndSplitGivesTheExactProduct) {
  Context tight = context_with("devices=0 emulation=on check=on device_memory=4M");
  for (unsigned seed = 3000; seed < 3012; ++seed) {
    Report report;
    const CallOptions call{.report = &report, .split = Split::fixed(seed % 3 == 0 ? 0.6 : 1)};
    ASSERT_TRUE(RandomCall(seed, 4e6).check_on<TypeParam>(seed % 2 == 0 ? emulating_context() : tight, call))
        << seed;
    const WorkerReport& device = report.workers.at(1);
    ASSERT_EQ(device.failure, std::nullopt);
    EXPECT_EQ(device.method, device.share > 0 ? emulation_of<TypeParam> : "") << seed;
    EXPECT_EQ(device.redone, 0) << seed;
  }
}

template <class T>
class EmulatedReal : public testing::Test {};
using RealTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(EmulatedReal, RealTypes);

TYPED_TEST(EmulatedReal, AMillionTermsOverflowNoSum) {
  const auto normal = normal_numbers();
  const HardProduct deep{"normal", [=](bool, Index, Index) { return normal(); }, {0, 0}, false, 1000000, 1};
  EXPECT_TRUE(deep.check<TypeParam>(emulating_context()));
  // The terms of each sum of residues are equal, so they add up as fast as they can.
  const HardProduct alike{
      "alike", [=](bool, Index i, Index) { return 127 - 2 * double(i); }, {0, 0}, false, 70000, 3};
  EXPECT_TRUE(alike.check<TypeParam>(emulating_context()));
}

// Two entries each: in a larger product, failures elsewhere would have nearly all entries redone.
TYPED_TEST(EmulatedReal, AnyPatternOfZerosAndSizesIsWithinItsBound) {
  const auto normal = normal_numbers();
  for (Index seed = 0; seed < 200; ++seed) {
    const auto draw = [=](Index which) { return fraction_for(seed, which); };
    const Index k = 2 + Index(1000 * draw(0));
    const double overlap = std::pow(double(k), draw(1));
    const double density = std::min(1.0, 2 * draw(2));
    const double width = 3 * draw(3) * draw(4);
    const bool is_flat_elsewhere = draw(5) < 0.5;
    const auto element = [=](bool is_a, Index i, Index p) {
      const double outwards = (is_a ? 1 : -1) * double(2 * p - k);
      if (outwards > overlap || fraction_for(2 * i + (is_a ? 1 : 0), p + seed * k) > density) return 0.0;
      return is_flat_elsewhere && outwards < -overlap ? 4.0 : normal() * std::exp(width * normal());
    };
    const HardProduct product{"two bands", element, {0, 1}, false, k, 1};
    EXPECT_TRUE(product.check<TypeParam>(emulating_context())) << seed;
  }
}

TYPED_TEST(EmulatedReal, IsAsAccurateAsNativeOnNormalDataAndRepeatsItsBits) {
  auto [a, b] = hard_products<TypeParam>().front().template operands<TypeParam>();
  Report report;
  Matrix<TypeParam> emulated = product_on(emulating_context(), a, b, report);
  EXPECT_TRUE(same(product_on(emulating_context(), a, b, report), emulated));
  Matrix<TypeParam> native = emulated;
  context_with("devices=none").gemm(TypeParam(1), a.view(), b.view(), TypeParam(0), native.view());
  EXPECT_LE(errors_of(a, b, emulated).largest, 2 * errors_of(a, b, native).largest);
}

// In one row of many, which is redone entry by entry; and in all, for which the whole launch is.
TYPED_TEST(EmulatedReal, SpecialValuesComeOutAsTheyDoNatively) {
  using Limits = std::numeric_limits<TypeParam>;
  Context native = context_with("devices=0 emulation=off");
  const TypeParam small = std::ldexp(TypeParam(1), Limits::min_exponent + 2);
  const TypeParam large = std::ldexp(TypeParam(1), Limits::max_exponent - 2);
  for (const TypeParam special :
       {Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min() * 64, small, large}) {
    for (const Index every : {256, 1}) {
      Matrix<TypeParam> a(256, 80, 1);
      Matrix<TypeParam> b(80, 9, 2);
      for (Index row = 0; row < 256; row += every) {
        for (Index p = 0; p < 80; ++p) a(row, p) = p == 5 ? special : 0;
      }
      for (Index col = 0; col < 9; ++col)
        b(5, col) = special == small ? TypeParam(col - 4) / 64 : TypeParam(col - 4);
      Report report;
      const Matrix<TypeParam> expected = product_on(native, a, b, report);
      EXPECT_EQ(report.workers[1].method, "native");
      EXPECT_TRUE(same(product_on(emulating_context(), a, b, report), expected)) << special;
      EXPECT_EQ(report.workers[1].method, emulation_of<TypeParam>);
      EXPECT_NEAR(report.workers[1].redone * double(every), 0.9, 0.11) << special;
    }
  }
}

// Only the first steps of k are badly scaled, so without stopping, little would be redone.
TEST(Emulation, StopsInAStepWhereMostLaunchesFail) {
  Context context = context_with("devices=0 emulation=on device_memory=4M");
  const auto normal = normal_numbers();
  const auto bad_up_to = [&](Index steps, std::array<double, 2> redone) {
    const auto element = [=](bool is_a, Index, Index p) {
      return normal() * (p < steps && p % 2 == 0 ? is_a ? 1e30 : 1e-30 : 1);
    };
    return HardProduct{"a bad start", element, redone, false, 1000, 20}.check<double>(context);
  };
  EXPECT_TRUE(bad_up_to(8, {0.01, 0.3}));
  EXPECT_TRUE(bad_up_to(400, {1, 1}));
}

TEST(Emulation, GivesWayToTf32) {
  Product<float> single(40, 40, 100);
  Context coarse = context_with("devices=0 split=1 emulation=on precision=tf32");
  EXPECT_TRUE(single.run(coarse));
  EXPECT_THAT(single.report.workers.at(1).method, testing::AnyOf("tf32", "native"));
}

TEST(Emulation, ServesLevel3AndTheFactorisations) {
  constexpr Index n = 300;  // a GPU substitutes up to 256 rows with no product
  Report report;
  const CallOptions call{.report = &report};
  const auto view = [](Eigen::MatrixXd& matrix) { return col_major(matrix.data(), n, n); };
  const auto was_emulated = [&](const char* operation) {
    EXPECT_EQ(report.operation, operation);
    EXPECT_TRUE(device_did(report, 0.2));
    EXPECT_EQ(report.workers.at(1).method, "residue") << operation;
    EXPECT_LT(report.workers.at(1).redone, 0.5) << operation;
  };
  const auto normal = normal_numbers();
  Eigen::MatrixXd a = Eigen::MatrixXd::NullaryExpr(n, n, [&] { return normal(); });
  const Eigen::MatrixXd gram = a * a.transpose() + n * Eigen::MatrixXd::Identity(n, n);
  Eigen::MatrixXd factor = Eigen::MatrixXd::Identity(n, n);
  emulating_context().syrk(Uplo::lower, 1, view(a), n, view(factor), call);
  was_emulated("syrk");
  EXPECT_EQ(emulating_context().cholesky(Uplo::lower, view(factor), call), 0);
  was_emulated("potrf");
  EXPECT_LT((factor * factor.transpose() - gram).norm(), 1e-15 * gram.norm());

  Eigen::MatrixXd x = a;
  emulating_context().trsm(Side::left, Uplo::lower, Diag::non_unit, 1, view(factor), view(x), call);
  was_emulated("trsm");
  EXPECT_LT((factor * x - a).norm(), 1e-15 * a.norm());

  Eigen::MatrixXd factors = a;
  std::vector<std::int64_t> pivots(n);
  EXPECT_EQ(emulating_context().lu(view(factors), pivots, call), 0);
  was_emulated("getrf");
  x = gram;
  emulating_context().lu_solve(view(factors), pivots, view(x));
  EXPECT_LT((a * x - gram).norm(), 1e-15 * a.norm() * x.norm());
}

TEST(Emulation, IsNotEvenBuiltForACardThatCannotGain) {
  const auto card = [](int capability, int units, int clock_mhz) {
    detail::Traits traits;
    traits.info.compute_units = units;
    traits.nvidia_capability = capability;
    traits.clock_mhz = clock_mhz;
    return traits;
  };
  const auto at = [](double gflops) { return [=] { return gflops; }; };
  const detail::Traits gaming = card(120, 84, 2617);
  EXPECT_TRUE(may_gain_by_emulating(gaming, Type::f64, at(850)));
  EXPECT_FALSE(may_gain_by_emulating(gaming, Type::f32, at(35000)));
  const detail::Traits data_centre = card(90, 132, 1980);
  EXPECT_FALSE(may_gain_by_emulating(data_centre, Type::c128, at(15000)));
  EXPECT_TRUE(may_gain_by_emulating(data_centre, Type::c64, at(45000)));
}

TEST(MatrixUnits, TheKernelsOfCapability75AreRightOnNewerCards) {
  if (all_devices().at(0).nvidia_capability < 75) GTEST_SKIP() << "device 0 has no matrix units";
  for (const detail::Arithmetic& arithmetic : {detail::Arithmetic{Type::f16},
                                               {Type::f64, Precision::strict, true},
                                               {Type::f32, Precision::strict, true}})
    self_test_matrix_units(75, arithmetic, 2);
}

}  // namespace
}  // namespace hetero::test
