#include "api/routine.hpp"

#include "api/validate.hpp"
#include "core/flags_due.hpp"
#include "core/refuse.hpp"
#include "ops/dense/cholesky.hpp"
#include "ops/dense/inverse.hpp"
#include "ops/dense/lu.hpp"
#include "ops/dense/rank_update.hpp"
#include "ops/dense/triangular.hpp"

namespace hetero::detail {
namespace {

using Kind = RoutineCall::Routine;

struct Signature {
  const char* name;
  const char* result;  // as the manual calls it
  double points;       // multiplications, over m * n * k
};

constexpr std::array<Signature, RoutineCall::invert_factors + 1> signatures{{{"symm", "C", 1},
                                                                             {"hemm", "C", 1},
                                                                             {"syrk", "C", 0.5},
                                                                             {"herk", "C", 0.5},
                                                                             {"syr2k", "C", 1},
                                                                             {"her2k", "C", 1},
                                                                             {"trmm", "B", 0.5},
                                                                             {"trsm", "B", 0.5},
                                                                             {"getrf", "A", 0},
                                                                             {"getrs", "B", 1},
                                                                             {"potrf", "A", 1.0 / 6},
                                                                             {"potrs", "B", 1},
                                                                             {"getri", "A", 1},
                                                                             {"getri", "A", 2.0 / 3}}};
constexpr std::array input_names{"A", "B"};

template <class Option>
void check_option(const char* name, Option value, const char* choices) {
  if (unsigned(value) > 1) refuse("{} is {}: use {}", name, int(value), choices);
}

void check_size(const char* name, const Block& block, Index rows, Index cols, const char* other_name,
                const Block& other) {
  if (block.rows == rows && block.cols == cols) return;
  refuse("{} is {} x {}, but must be {} x {}, since {} is {} x {}", name, block.rows, block.cols, rows, cols,
         other_name, other.rows, other.cols);
}

void check_square(const char* name, const Block& block) {
  if (block.rows != block.cols) refuse("{} is {} x {}, but must be square", name, block.rows, block.cols);
}

}  // namespace

Routine::Routine(const RoutineCall& call)
    : result(block_of(signatures[call.routine].result, call.result, call.type)),
      inputs{block_of(input_names[0], call.a, call.type), block_of(input_names[1], call.b, call.type)},
      call_(call) {
  check_option("side", call.side, "left or right");
  check_option("uplo", call.uplo, "lower or upper");
  check_option("diag", call.diag, "non_unit or unit");
  check_sizes();
  check_pivots();
  check_memory();
  const auto k = double(inner_size);
  const double area = double(result.rows) * double(result.cols);
  const double points =
      call.routine == Kind::lu ? area * k / 2 - k * k * k / 6 : signatures[call.routine].points * area * k;
  flops = call.alpha == 0.0 ? 0 : flops_per_point(call.type) * points;
}

const char* Routine::name() const { return signatures[call_.routine].name; }

void Routine::check_sizes() {
  const auto& [a, b] = inputs;
  const char* written = signatures[call_.routine].result;
  inner_size = call_.side == Side::left ? result.rows : result.cols;
  switch (call_.routine) {
    case Kind::symm:
    case Kind::hemm: check_size("B", b, result.rows, result.cols, written, result); [[fallthrough]];
    case Kind::trmm:
    case Kind::trsm:
    case Kind::lu_solve:
    case Kind::cholesky_solve: return check_size("A", a, inner_size, inner_size, written, result);
    case Kind::syr2k:
    case Kind::her2k: check_size("B", b, a.rows, a.cols, "A", a); [[fallthrough]];
    case Kind::syrk:
    case Kind::herk: inner_size = a.cols; return check_size(written, result, a.rows, a.rows, "A", a);
    case Kind::lu: inner_size = std::min(result.rows, result.cols); return;
    case Kind::cholesky:
    case Kind::invert:
    case Kind::invert_factors: return check_square(written, result);
  }
}

void Routine::check_pivots() const {
  const bool reads = call_.routine == Kind::lu_solve || call_.routine == Kind::invert_factors;
  if (!reads && call_.routine != Kind::lu) return;
  if (std::ssize(call_.pivots) < inner_size)
    refuse("there are {} pivots, but the factors need {}", call_.pivots.size(), inner_size);
  for (Index i = 0; reads && i < inner_size; ++i) {
    if (call_.pivots[i] < 1 || call_.pivots[i] > inner_size)
      refuse("pivots[{}] is {}, but must be a row from 1 to {}, as lu() gives them", i, call_.pivots[i],
             inner_size);
  }
}

void Routine::check_memory() {
  const char* written = signatures[call_.routine].result;
  if (!result.empty() && result.data == nullptr) refuse("{} is a null pointer, but is not empty", written);
  for (const int index : {0, 1}) {
    Block& input = inputs[index];
    if (call_.alpha == 0.0 || result.empty()) input = {call_.type};
    if (input.empty()) continue;
    if (input.data == nullptr) refuse("{} is a null pointer, but is not empty", input_names[index]);
    if (overlap(input.lines(), result.lines()))
      refuse("{} overlaps {}: give the result memory of its own", written, input_names[index]);
  }
}

Block Routine::triangle_of(Block block) const {
  const Kind kind = call_.routine;
  block.triangle = {call_.uplo == Uplo::lower ? Triangle::lower : Triangle::upper};
  if (call_.diag == Diag::unit) block.triangle = block.triangle.without_diagonal();
  block.hermitian =
      is_complex(block.type) && (kind == Kind::hemm || kind == Kind::herk || kind == Kind::her2k);
  return block;
}

FloatFlags Routine::flags_due(FloatFlags seen) const {
  if (seen == 0 || result.empty()) return 0;
  const auto& [a, b] = inputs;
  const auto term = [&](const Block& left, const Block& right, const Block& c) {
    return product_of(call_.alpha, left, right, call_.beta, c);
  };
  const Block triangle = triangle_of(result);
  switch (call_.routine) {
    case Kind::symm:
    case Kind::hemm:
      return detail::flags_due(std::array{call_.side == Side::left ? term(triangle_of(a), b, result)
                                                                   : term(b, triangle_of(a), result)},
                               seen);
    case Kind::syrk:
    case Kind::herk: return detail::flags_due(std::array{term(a, a.transposed(), triangle)}, seen);
    case Kind::syr2k:
    case Kind::her2k:
      return detail::flags_due(
          std::array{term(a, b.transposed(), triangle), term(b, a.transposed(), triangle)}, seen);
    default: return 0;
  }
}

Index Routine::run(Sequence& steps) const {
  if (result.empty()) return 0;
  const auto& [a, b] = inputs;
  const Kind kind = call_.routine;
  const bool left = call_.side == Side::left;
  const Pivots pivots(const_cast<std::int64_t*>(call_.pivots.data()), call_.pivots.size());
  switch (kind) {
    case Kind::symm:
    case Kind::hemm: {
      // A block and its mirror image are then one upload.
      const Block kept = steps.keep(triangle_of(a));
      steps.multiply(call_.alpha, left ? kept : b, left ? b : kept, call_.beta, result);
      return 0;
    }
    case Kind::syrk:
    case Kind::herk: rank_k_update(steps, call_.alpha, a, call_.beta, triangle_of(result)); return 0;
    case Kind::syr2k:
    case Kind::her2k: rank_2k_update(steps, call_.alpha, a, b, call_.beta, triangle_of(result)); return 0;
    case Kind::trmm:
    case Kind::trsm:
      steps.scale(call_.alpha, result);
      // B * A is the transpose of a product from the left.
      (kind == Kind::trsm ? solve_triangular : multiply_triangular)(
          steps, left ? triangle_of(a) : triangle_of(a).transposed(), left ? result : result.transposed());
      return 0;
    case Kind::lu: return lu(steps, result, pivots);
    case Kind::lu_solve: lu_solve(steps, call_.side, a, pivots, result); return 0;
    case Kind::cholesky: return cholesky(steps, triangle_of(result));
    case Kind::cholesky_solve: cholesky_solve(steps, triangle_of(a), result); return 0;
    case Kind::invert: return invert(steps, result);
    case Kind::invert_factors: return invert_factors(steps, result, pivots);
  }
  return 0;
}

}  // namespace hetero::detail
