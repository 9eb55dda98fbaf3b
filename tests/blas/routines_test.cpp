// syrk, herk and trsm against their definitions, at sizes beyond Netlib's testers, where they are cut into
// blocks several times over and the substitution runs on threads.
#include "engine/routines.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <random>

namespace hetero::blas {
namespace {

using Number = std::complex<double>;
constexpr double not_set = std::numeric_limits<double>::quiet_NaN();

// Random, with a gap after each line.
struct Stored {
  Stored(std::int64_t rows, std::int64_t cols, char order, unsigned seed)
      : layout(order), ld((order == 'C' ? rows : cols) + 3), values(ld * (order == 'C' ? cols : rows)) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (Number& value : values) value = {uniform(random), uniform(random)};
  }

  Number& at(std::int64_t i, std::int64_t j) { return values[layout == 'C' ? i + j * ld : i * ld + j]; }
  Number after(char op, std::int64_t i, std::int64_t j) {
    return op == 'N' ? at(i, j) : op == 'T' ? at(j, i) : std::conj(at(j, i));
  }

  char layout;
  std::int64_t ld;
  std::vector<Number> values;
};

void compute_on_cpu(const Call& call) {
  static Context context({.devices = "none", .split = Split::automatic()});
  bool committed = false;
  Multiplier multiplier(context, {}, 3, committed);
  compute(call, multiplier);
}

bool in_triangle(char uplo, std::int64_t i, std::int64_t j) { return uplo == 'L' ? i >= j : i <= j; }

void check_rank_update(Routine routine, char layout, char uplo, char op, Number beta) {
  const std::int64_t n = 141;
  const std::int64_t k = 9;
  const bool hermitian = routine == Routine::herk;
  const Number alpha(0.5, hermitian ? 0 : -2);
  Stored a(op == 'N' ? n : k, op == 'N' ? k : n, layout, 1);
  Stored expected(n, n, layout, 2);
  Stored c = expected;
  for (std::int64_t i = 0; i < n; ++i) {
    for (std::int64_t j = 0; j < n; ++j) {
      if (!in_triangle(uplo, i, j)) continue;
      Number sum = 0;
      for (std::int64_t p = 0; p < k; ++p) {
        sum += a.after(op, i, p) * (hermitian ? std::conj(a.after(op, j, p)) : a.after(op, j, p));
      }
      if (hermitian && i == j) {
        expected.at(i, j).imag(0);
        c.at(i, j).imag(not_set);
      }
      expected.at(i, j) = alpha * sum + beta * expected.at(i, j);
      if (beta == 0.0) c.at(i, j) = not_set;
    }
  }
  compute_on_cpu({.routine = routine,
                  .type = 'z',
                  .layout = layout,
                  .uplo = uplo,
                  .op_a = op,
                  .m = n,
                  .n = n,
                  .k = k,
                  .alpha = &alpha,
                  .a = a.values.data(),
                  .lda = a.ld,
                  .beta = &beta,
                  .c = c.values.data(),
                  .ldc = c.ld});
  for (std::size_t i = 0; i < c.values.size(); ++i) {
    ASSERT_LT(std::abs(c.values[i] - expected.values[i]), 1e-12) << layout << uplo << op << " at " << i;
  }
}

TEST(RankUpdate, ChangesOneTriangleAsDefined) {
  for (const char layout : {'C', 'R'}) {
    for (const char uplo : {'L', 'U'}) {
      for (const Number beta : {0.0, 1.5}) {
        check_rank_update(Routine::syrk, layout, uplo, 'N', beta);
        check_rank_update(Routine::syrk, layout, uplo, 'T', beta);
        check_rank_update(Routine::herk, layout, uplo, 'N', beta);
        check_rank_update(Routine::herk, layout, uplo, 'C', beta);
      }
    }
  }
}

// Multiplies the solution back. What trsm must not read is NaN.
void check_solve(Call call, std::int64_t order, std::int64_t right_hand_sides) {
  const bool left = call.side == 'L';
  const Number alpha(0.5, -2);
  call.k = order;
  call.m = left ? order : right_hand_sides;
  call.n = left ? right_hand_sides : order;
  Stored triangle(order, order, call.layout, 3);
  Stored a = triangle;
  for (std::int64_t i = 0; i < order; ++i) {
    for (std::int64_t j = 0; j < order; ++j) {
      Number& value = triangle.at(i, j);
      const bool unit = i == j && call.diag == 'U';
      value = unit ? 1 : i == j ? value + 3.0 : in_triangle(call.uplo, i, j) ? value / 16.0 : 0;
      a.at(i, j) = unit || !in_triangle(call.uplo, i, j) ? not_set : value;
    }
  }
  Stored given(call.m, call.n, call.layout, 4);
  Stored x = given;
  call.alpha = &alpha;
  call.a = a.values.data();
  call.lda = a.ld;
  call.c = x.values.data();
  call.ldc = x.ld;
  compute_on_cpu(call);
  for (std::int64_t i = 0; i < call.m; ++i) {
    for (std::int64_t j = 0; j < call.n; ++j) {
      Number sum = 0;
      for (std::int64_t p = 0; p < order; ++p) {
        sum += left ? triangle.after(call.op_a, i, p) * x.at(p, j)
                    : x.at(i, p) * triangle.after(call.op_a, p, j);
      }
      ASSERT_LT(std::abs(sum - alpha * given.at(i, j)), 1e-11)
          << call.layout << call.side << call.uplo << call.op_a << call.diag << " at " << i << ", " << j;
    }
  }
}

TEST(Solve, SatisfiesItsEquation) {
  for (const char layout : {'C', 'R'}) {
    for (const char side : {'L', 'R'}) {
      for (const char uplo : {'L', 'U'}) {
        for (const char op : {'N', 'T', 'C'}) {
          for (const char diag : {'N', 'U'}) {
            check_solve({Routine::trsm, 'z', true, layout, side, uplo, op, 'N', diag}, 263, 11);
          }
        }
      }
    }
  }
}

TEST(Solve, SharesManyRightHandSidesBetweenThreads) {
  check_solve({.routine = Routine::trsm, .type = 'z', .side = 'L'}, 70, 1001);
  check_solve({.routine = Routine::trsm, .type = 'z', .side = 'R'}, 70, 1001);
}

}  // namespace
}  // namespace hetero::blas
