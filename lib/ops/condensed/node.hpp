// One node of divide and conquer, for a tridiagonal or a bidiagonal matrix. Its vectors are its children's,
// side by side, times an orthogonal matrix of its own, which it keeps in O(n) numbers. Their signs are those
// of stedc and bdsdc.
//
// A bidiagonal node has a middle row that belongs to neither child. One that is followed by such a row has a
// column more than it has rows, and so a last right vector with no value.
#pragma once

#include "ops/condensed/qr_iteration.hpp"
#include "ops/condensed/secular_equation.hpp"

namespace hetero::detail {

// A tridiagonal matrix has only right ones.
enum class Vectors { left, right };

class Node {
 public:
  struct Kind {
    bool is_bidiagonal;
    double roundoff;
    double tolerance;  // for deflation, relative to a node's size
    double norm;       // the largest entry of the root's part of the matrix
  };

  // `matrix` is the whole one, which a tridiagonal node changes to tear it between its children.
  Node(const Kind& kind, Diagonals matrix, Range rows, bool has_extra_column, const Node* first = nullptr,
       const Node* second = nullptr);

  [[nodiscard]] Range rows() const { return rows_; }
  [[nodiscard]] Range span(Vectors side) const {
    return {rows_.begin, rows_.end + (side == Vectors::right && has_extra_column_ ? 1 : 0)};
  }
  [[nodiscard]] bool is_leaf() const { return children_[0] == nullptr; }
  [[nodiscard]] const std::array<const Node*, 2>& children() const { return children_; }

  // It is solved by these, in this order, after its children. An index counts from 0, and those of one step
  // are independent. Any below the size of its span will do.
  void begin();
  void find_root(Index index);
  void fit_z(Index index);
  void sort();
  void finish_column(Index index, std::vector<double>& scratch);

  // In rising order.
  [[nodiscard]] std::span<const double> values() const { return values_; }
  // Of its own orthogonal matrix.
  void column(Vectors side, Index index, std::span<double> to, std::vector<double>& scratch) const;

 private:
  struct Turn {
    Index first;
    Index second;
    Rotation rotation;
  };
  // Where a column comes from: a root of the secular equation, or one of the children's columns that has
  // deflated.
  struct Source {
    double value;
    Index index;
    bool is_root;
    std::array<double, 2> scales{1, 1};  // for each side
  };
  struct Change;

  void solve_leaf();
  [[nodiscard]] Change change() const;
  void deflate(Change& change);
  bool deflates_against(Change& change, Index earlier, Index later);
  void turn(Change& change, const Turn& turn);
  void make_left(std::span<double> vector) const;

  Kind kind_;
  Diagonals matrix_;
  Range rows_;
  bool has_extra_column_;
  std::array<const Node*, 2> children_;

  std::vector<double> values_;
  std::array<std::vector<double>, 2> edges_;  // the first and the last row of its right vectors
  std::vector<Source> sources_;
  std::array<SmallBasis, 2> bases_;  // a leaf's, for each side
  // A merge's:
  double unit_ = 1;
  std::vector<Turn> turns_;    // of the children's columns
  std::vector<Index> active_;  // the column of each pole
  SecularEquation equation_;
  std::array<std::vector<double>, 2> children_edges_;
  std::array<std::vector<double>, 2> active_edges_;
};

}  // namespace hetero::detail
