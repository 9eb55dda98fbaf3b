// A factorisation or a solve whose arguments have been checked: what it reads and writes, how it is done on
// either backend, and what its result must satisfy.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "core/kept.hpp"
#include "ops/dense/backend.hpp"

namespace hetero::detail {

// Two products that are equal, up to rounding.
struct Equation {
  // The Q of these factors, or its adjoint. What it multiplies is filled up with zeros.
  struct Reflectors {
    Block factors;
    Block tau;
    bool adjoint = false;
    Index first_row = 0;  // on which it acts
  };
  struct Symmetric {
    Block triangle;
  };
  // L * D * L', with the routine's pivots.
  struct LdlFactors {
    Block triangle;
    bool hermitian;
  };
  // The real tridiagonal matrix on a lower triangle's diagonals, or else the upper bidiagonal one.
  struct Condensed {
    Block factors;
  };
  struct Reversal {};
  // The identity. Rounding may move an error from any row of what follows to any other.
  struct ByNorm {};
  // A block may be a triangle or Hermitian. A direction stands for the routine's row swaps.
  using Factor =
      std::variant<Block, Direction, Scalar, Symmetric, Reflectors, LdlFactors, Condensed, Reversal, ByNorm>;

  std::vector<Factor> left;
  std::vector<Factor> right;
  Index cols = 0;
  double slack = 1;  // where rounding is known to weigh more than the factors show
};

// Those that a routine lacks are empty.
using Matrices = std::array<Block, 3>;

struct Routine {
  enum class Use {
    read,
    written,
    updated,
    updated_by_columns  // which are independent of each other. It is then the only one that changes
  };
  enum class Finds { nothing, lu_pivots, ldl_pivots };

  const char* name = "";  // in BLAS or LAPACK, without the type's letter
  Matrices matrices{};    // the first is a triangle, factors, or the matrix to factor
  std::array<Use, 3> uses{};
  std::size_t result = 0;  // the one that the report describes
  Pivots pivots{};
  Finds finds = Finds::nothing;
  bool finishes_despite_bad_pivot = false;
  bool divides_by_diagonal = false;  // of A as it is given, where a zero is then its info
  double flops = 0;
  double streamed_bytes = 0;         // that it reads from memory, again and again
  double launches_per_column = 0.2;  // on a device
  std::function<void(Backend&, const Matrices&)> algorithm{};
  // From the matrices as they were given, and as they are now.
  std::function<std::vector<Equation>(const Matrices& given, const Matrices& found)> equations{};
  KeptHandle kept{};   // of A, if the program keeps it
  Matrices sources{};  // where one is not empty, the matrix that is updated starts from its values

  [[nodiscard]] Matrices given() const {
    Matrices all = matrices;
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (!sources[index].empty()) all[index] = sources[index];
    }
    return all;
  }
  [[nodiscard]] const Block& a() const { return matrices[0]; }
  [[nodiscard]] Index order() const { return std::min(a().rows, a().cols); }
  [[nodiscard]] bool changes(std::size_t index) const {
    return uses[index] != Use::read && !matrices[index].empty();
  }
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
Routine ldl(const Block& triangle, bool hermitian, Pivots pivots);
Routine qr(const Block& a, const Block& tau);
Routine form_q(const Block& factors, const Block& tau);
Routine apply_q(bool adjoint, const Block& factors, const Block& tau, const Block& c);
Routine explicit_qr(const Block& a, const Block& q, const Block& r);
// These three keep A, and work on it as copy_scaled() gives it. The first multiplies B by the adjoint of Q,
// and keeps only R.
Routine triangularise(const Block& a, double factor, const Block& r, const Block& b);
Routine qr_of_copy(const Block& a, double factor, const Block& factors, const Block& tau);
Routine reduce(const Block& a, double factor, const Block& factors, const Block& tau);

}  // namespace routines

}  // namespace hetero::detail
