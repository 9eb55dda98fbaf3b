// The benchmark's figures are only as good as its check and its arithmetic.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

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
      T sum = 0;
      for (int l = 0; l < p.k; ++l) {
        sum += a[p.transpose_a ? l + i * p.k : i + l * p.m] * b[p.transpose_b ? j + l * p.n : l + j * p.k];
      }
      c[i + j * p.m] = sum;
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
        EXPECT_NO_THROW(operands.check(c, hetero::Precision::tf32));
        operands.spoil(multiply_plainly<T>(operands));
        EXPECT_THROW(operands.check(c, hetero::Precision::tf32), std::runtime_error);
      });
    }
  }
}

TEST(Shape, IsReadOrRefused) {
  EXPECT_EQ(parse_product("c64", "3x4x5:nt").name(), "c64 3x4x5:nt");
  EXPECT_EQ(parse_product("f32", "7").name(), "f32 7x7x7");
  for (const char* shape : {"", "0", "-1", "2x3", "2x3x", "2x3x4x5", "8:t", "8k", "99999999999"}) {
    EXPECT_THROW(parse_product("f64", shape), std::invalid_argument) << shape;
  }
  EXPECT_THROW(parse_product("f16", "8"), std::invalid_argument);
}

TEST(Table, ComparesWithTheBestPeerTheFloorAndTheSides) {
  const Contenders all{{"hetero", "hetero"},          {"split=0", "sides"},
                       {"split=1", "sides"},          {"slow", "peers", Role::peer},
                       {"fast", "peers", Role::peer}, {"cublas-resident", "floor", Role::resident},
                       {"wrong", "peers", Role::peer}};
  const std::vector<double> seconds{0.1, 0.3, 0.15, 0.9, 0.4, 0.01, 0.001};
  std::vector<Result> results;
  for (const Contender& contender : all) results.push_back({&contender, {{seconds[results.size()]}}});
  results.back().failure = "wrong result";

  // 24 MB at 0.3 GB/s take 80 ms.
  const std::string table =
      format_table(parse_product("f64", "1000"), results, Ceilings{1e9, 1e9, 1e9, 0.3e9});
  EXPECT_THAT(table, HasSubstr("best peer fast; floor 80 ms (host copy)"));
  EXPECT_THAT(table, ContainsRegex("hetero +100 ms +0% +20.0 +4.00 +0.80"));
  EXPECT_THAT(table, HasSubstr("1.50 of the better side (split=1), 1.00 of the sides' sum"));
  EXPECT_THAT(table, ContainsRegex("wrong +FAILED: wrong result"));
}

TEST(RoutineOperands, PassARightResultAndNotOneWrongEntry) {
  hetero::Context context({.devices = "none"});
  for (const char* name : {"symm", "syrk", "syr2k", "trmm", "trsm", "lu", "solve", "invert", "cholesky"}) {
    const Operands operands(with_routine(parse_product("f64", "50"), name));
    RoutineOperands routine(operands);
    hetero::Report report;
    EXPECT_NO_THROW(routine.time(0, [&] { run_routine(context, routine, report); })) << name;
    routine.result[30] += 0.01;
    EXPECT_THROW(routine.check(), std::runtime_error) << name;
  }
}

}  // namespace
}  // namespace bench
