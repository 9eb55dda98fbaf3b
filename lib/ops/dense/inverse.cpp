// Solves X * A = I, as LAPACK does, so that it is the left residual that is small.
#include "ops/dense/inverse.hpp"

#include <numeric>

#include "ops/dense/lu.hpp"
#include "ops/dense/triangular.hpp"

namespace hetero::detail {
namespace {

// Takes all its memory before anything is written, and keeps none.
class Inversion {
 public:
  Inversion(Sequence& steps, const Block& a)
      : steps_(steps),
        a_(a.conjugated ? a.conjugate() : a),
        columns_(a.cols),
        memory_(workspaces_, Block::padded_bytes(a.type, a.rows)),
        x_(a.like_it_in(memory_.data())) {}

  template <class T>
  Index run(Pivots pivots) {
    for (Index i = 0; i < a_.rows; ++i) {
      if (entry<T>(a_, i, i) == T{}) return i + 1;
    }
    for_each_entry([&](Index row, Index col) { entry<T>(x_, row, col) = row == col ? 1 : 0; });
    solve_triangular(steps_, a_.only({Triangle::upper}).transposed(),
                     x_.transposed().only({Triangle::lower}));
    solve_triangular(steps_, a_.only({Triangle::lower, 1}).transposed(), x_.transposed());
    std::iota(columns_.begin(), columns_.end(), 0);
    for (Index col = a_.cols; col-- > 0;) std::swap(columns_[col], columns_[pivots[col] - 1]);
    for_each_entry([&](Index row, Index col) { entry<T>(a_, row, col) = entry<T>(x_, row, columns_[col]); });
    return 0;
  }

 private:
  template <class T>
  static T& entry(const Block& block, Index row, Index col) {
    return reinterpret_cast<T*>(block.data)[row * block.row_stride + col * block.col_stride];
  }

  // Calls function(row, col) for every entry, in the order of memory.
  template <class Function>
  void for_each_entry(const Function& function) {
    const bool by_columns = a_.is_col_major();
    steps_.run(ForColumns(by_columns ? a_ : a_.transposed(), steps_.threads(), [&](Range lines) {
      for (Index line = lines.begin; line < lines.end; ++line) {
        for (Index i = 0; i < a_.rows; ++i) by_columns ? function(i, line) : function(line, i);
      }
    }));
  }

  Sequence& steps_;
  const Block a_;
  std::vector<Index> columns_;  // where in X each column of the inverse lies
  Workspaces workspaces_;
  const Workspaces::Lease memory_;
  const Block x_;
};

}  // namespace

Index invert_factors(Sequence& steps, const Block& factors, Pivots pivots) {
  return with_type(factors.type, [&]<class T>(T) { return Inversion(steps, factors).run<T>(pivots); });
}

Index invert(Sequence& steps, const Block& matrix) {
  Inversion inversion(steps, matrix);
  std::vector<std::int64_t> pivots(matrix.rows);
  lu(steps, matrix, pivots);
  return with_type(matrix.type, [&]<class T>(T) { return inversion.run<T>(pivots); });
}

}  // namespace hetero::detail
