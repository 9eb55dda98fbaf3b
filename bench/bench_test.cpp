// The benchmark's figures are only as good as its check and its arithmetic.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <span>

#include "routine_operands.hpp"
#include "table.hpp"

namespace bench {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

template <class T>
T* multiply_plainly(const Operands& operands) {
  const Product& p = operands.product();
  const auto* a = static_cast<const T*>(operands.a());
  const auto* b = static_cast<const T*>(operands.b());
  auto* c = static_cast<T*>(operands.c());
  for (int j = 0; j < p.n; ++j) {
    for (int i = 0; i < p.m; ++i) {
      SumType<T> sum = 0;
      for (int l = 0; l < p.k; ++l) {
        sum += SumType<T>(a[p.transpose_a ? l + i * p.k : i + l * p.m]) *
               SumType<T>(b[p.transpose_b ? j + l * p.n : l + j * p.k]);
      }
      c[i + j * p.m] = T(sum);
    }
  }
  return c;
}

TEST(Check, PassesRightResultsAndFailsWrongOnes) {
  for (const char* type : {"f32", "f64", "c64", "c128"}) {
    for (const char* shape : {"1", "130x7x50:tn", "9x200x31:nt"}) {
      const Operands operands(parse_product(type, shape));
      const Product& product = operands.product();
      SCOPED_TRACE(product.name());
      with_element(product.type, [&]<class T>(T) {
        T* c = multiply_plainly<T>(operands);
        EXPECT_NO_THROW(operands.check(c));
        c[product.m * product.n - 1] += 1e-4F;
        EXPECT_THROW(operands.check(c), std::runtime_error);
        EXPECT_NEAR(operands.check(c, hetero::Precision::tf32), 1e-4, 1e-6);
        operands.spoil(multiply_plainly<T>(operands));
        EXPECT_THROW(operands.check(c, hetero::Precision::tf32), std::runtime_error);
      });
    }
  }
}

TEST(Check, AllowsA16BitResultItsRounding) {
  for (const char* type : {"f16", "bf16"}) {
    const Operands operands(parse_product(type, "30x20x50:tn"));
    with_any_element(operands.product().type, [&]<class T>(T) {
      T* c = multiply_plainly<T>(operands);
      EXPECT_NO_THROW(operands.check(c));
      c[7] = T(SumType<T>(c[7]) + SumType<T>(0.02F));
      EXPECT_THROW(operands.check(c), std::runtime_error);
    });
  }
}

TEST(Data, ScaledSpansTheExponentsAndHasTheProductOfUniform) {
  for (const char* shape : {"9x7x50", "9x7x50:tt"}) {
    const Operands uniform(parse_product("f64", shape));
    const Operands scaled(with_data(uniform.product(), "scaled"));
    EXPECT_NO_THROW(uniform.check(multiply_plainly<double>(scaled)));
    const auto [least, most] = std::ranges::minmax(std::span(static_cast<const double*>(scaled.a()), 9 * 50),
                                                   {}, [](double value) { return std::abs(value); });
    EXPECT_LT(std::abs(least), 1e-250);
    EXPECT_GT(std::abs(most), 1e250);
  }
}

TEST(Data, NormalHasTheVarianceOfUniformAndLongerTails) {
  const Operands operands(with_data(parse_product("f32", "300"), "normal"));
  const std::span values(static_cast<const float*>(operands.a()), 300 * 300);
  EXPECT_NEAR(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / values.size(), 1.0 / 12,
              0.002);
  EXPECT_GT(std::ranges::max(values), 1);
}

TEST(Shape, IsReadOrRefused) {
  EXPECT_EQ(parse_product("c64", "3x4x5:nt").name(), "c64 3x4x5:nt");
  EXPECT_EQ(parse_product("f32", "7").name(), "f32 7x7x7");
  for (const char* shape : {"", "0", "-1", "2x3", "2x3x", "2x3x4x5", "8:t", "8k", "99999999999"}) {
    EXPECT_THROW(parse_product("f64", shape), std::invalid_argument) << shape;
  }
  EXPECT_THROW(parse_product("f8", "8"), std::invalid_argument);
  EXPECT_EQ(with_data(parse_product("f32", "7"), "scaled").name(), "f32 7x7x7 scaled");
  EXPECT_THROW(with_data(parse_product("f32", "8"), "flat"), std::invalid_argument);
  EXPECT_THROW(with_data(parse_product("f16", "8"), "scaled"), std::invalid_argument);
  EXPECT_THROW(with_data(with_routine(parse_product("f64", "8"), "lu"), "scaled"), std::invalid_argument);
}

TEST(Table, ComparesWithTheBestPeerTheFloorAndTheSides) {
  const Contenders all{{"hetero", "hetero"},          {"split=0", "sides"},
                       {"split=1", "sides"},          {"slow", "peers", Role::peer},
                       {"fast", "peers", Role::peer}, {"cublas-resident", "floor", Role::resident},
                       {"wrong", "peers", Role::peer}};
  const std::vector<double> seconds{0.1, 0.3, 0.15, 0.9, 0.4, 0.01, 0.001};
  std::vector<Result> results;
  for (const Contender& contender : all) results.push_back({&contender, {{seconds[results.size()]}}});
  results.front().samples.front().error = 2.5e-13;
  results.back().failure = "wrong result";

  // 24 MB at 0.3 GB/s take 80 ms.
  const std::string table =
      format_table(parse_product("f64", "1000"), results, Ceilings{1e9, 1e9, 1e9, 0.3e9});
  EXPECT_THAT(table, HasSubstr("best peer fast; floor 80 ms (host copy)"));
  EXPECT_THAT(table, ContainsRegex("hetero +100 ms +0% +20.0 +4.00 +0.80 +2.5e-13"));
  EXPECT_THAT(table, HasSubstr("1.50 of the better side (split=1), 1.00 of the sides' sum"));
  EXPECT_THAT(table, ContainsRegex("wrong +FAILED: wrong result"));
}

TEST(Table, SaysWhenOpenBlasHasKernelsOlderThanTheCpu) {
  EXPECT_THAT(remark_on_openblas("Haswell", "avx512"), ContainsRegex("Haswell.*OLDER.*CORETYPE=SkylakeX"));
  EXPECT_THAT(remark_on_openblas("Prescott", "avx2"), HasSubstr("CORETYPE=Haswell"));
  EXPECT_EQ(remark_on_openblas("SKYLAKEX", "avx512"), "; SKYLAKEX kernels");
  EXPECT_EQ(remark_on_openblas("Zen", "avx2"), "; Zen kernels");
  EXPECT_EQ(remark_on_openblas("neoversen1", "neon"), "; neoversen1 kernels");
}

TEST(RoutineOperands, PassARightResultAndNotOneWrongEntry) {
  hetero::Context context({.devices = "none"});
  for (const char* name : {"symm", "syrk", "syr2k", "trmm", "trsm", "lu", "solve", "invert", "cholesky"}) {
    const Operands operands(with_routine(parse_product("f64", "50"), name));
    RoutineOperands routine(operands);
    EXPECT_NO_THROW(routine.time(Timer(), [&] { run_routine(context, routine, {}); })) << name;
    routine.result[30] += 0.01;
    EXPECT_THROW(routine.check(), std::runtime_error) << name;
  }
}

}  // namespace
}  // namespace bench
