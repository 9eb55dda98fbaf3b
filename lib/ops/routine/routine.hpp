// A factorisation or a solve whose arguments have been checked: what it reads and writes, how it is done on
// either backend, and what its result must satisfy.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "core/kept.hpp"
#include "ops/dense/backend.hpp"

namespace hetero::detail {

// Two products that are equal, up to rounding. A factor is a block, which may be a triangle or Hermitian; or
// the routine's row swaps, in a direction; or a number.
struct Equation {
  using Factor = std::variant<Block, Direction, Scalar>;

  std::vector<Factor> left;
  std::vector<Factor> right;
  Index cols = 0;
  double slack = 1;  // where rounding is known to weigh more than the factors show
};

struct Routine {
  enum class Writes {
    b,  // whose columns are independent of each other
    a_and_b
  };

  const char* name = "";  // in BLAS or LAPACK, without the type's letter
  Block a{};              // a triangle, factors, or the matrix to factor
  Block b{};              // right-hand sides, if it has any
  Writes writes = Writes::b;
  Pivots pivots{};
  bool finds_pivots = false;
  bool finishes_despite_bad_pivot = false;
  bool divides_by_diagonal = false;  // of A as it is given, where a zero is then its info
  double flops = 0;
  std::function<void(Backend&, const Block& a, const Block& b)> algorithm{};
  // From the matrices as they were given, and as they are now.
  std::function<std::vector<Equation>(const Block& given_a, const Block& given_b, const Block& a,
                                      const Block& b)>
      equations{};
  KeptHandle kept{};  // of A, if the program keeps it

  [[nodiscard]] bool writes_a() const { return writes == Writes::a_and_b; }
  [[nodiscard]] Index order() const { return std::min(a.rows, a.cols); }
};

// Each takes its matrices as the algorithm of that name does.
namespace routines {

Routine triangular(TriangleProblem::Way way, Scalar alpha, const Block& t, const Block& b);
Routine lu(const Block& a, Pivots pivots);
Routine lu_solve(bool transposed, const Block& factors, Pivots pivots, const Block& b);
Routine solve(const Block& a, Pivots pivots, const Block& b);
Routine invert(const Block& a, Pivots pivots);
Routine invert_factors(const Block& factors, Pivots pivots);
Routine cholesky(const Block& lower);
Routine cholesky_solve(const Block& l, const Block& b);
Routine cholesky_invert(const Block& l);

}  // namespace routines

}  // namespace hetero::detail
