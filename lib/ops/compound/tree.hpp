// Divide and conquer for a tridiagonal or an upper bidiagonal matrix, on the CPU's threads. It finds all the
// values in O(n^2), and keeps the vectors as a tree of O(n log n) numbers, from which TreeVectors makes them.
#pragma once

#include <deque>

#include "ops/compound/stages.hpp"
#include "ops/condensed/node.hpp"

namespace hetero::detail {

class Tree {
 public:
  // The entries are finite. `type` is the caller's, whose precision is all that is needed.
  Tree(Stages& stages, Type type, bool is_bidiagonal, Deflation deflation, std::vector<double> d,
       std::vector<double> e);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  [[nodiscard]] Index size() const { return std::ssize(d_); }
  // Eigenvalues rise, and singular values fall. A value's place in this order is its rank.
  [[nodiscard]] std::span<const double> values() const { return values_; }

  // The matrix falls apart where an entry beside the diagonal is negligible, so there may be several roots.
  // Their columns, side by side, are the vectors in some order.
  [[nodiscard]] std::span<const Node* const> roots() const { return roots_; }
  [[nodiscard]] Index rank_of_column(Index col) const { return ranks_[col]; }
  // From the leaves up. A node's children are in the level before its own.
  [[nodiscard]] const std::vector<std::vector<Node*>>& levels() const { return levels_; }

 private:
  [[nodiscard]] bool falls_apart_after(Index row) const;
  const Node* add_node(Range rows, bool has_extra_column, std::size_t level);
  void solve(Stages& stages, const std::vector<Node*>& level);
  void rank();
  void refine_small_values(Stages& stages, std::span<const double> entries);

  Node::Kind kind_;  // of the nodes that are added next
  std::vector<double> d_;
  std::vector<double> e_;
  std::deque<Node> nodes_;
  std::vector<std::vector<Node*>> levels_;
  std::vector<const Node*> roots_;
  std::vector<double> units_;  // of each root's values
  std::vector<double> values_;
  std::vector<Index> ranks_;
};

}  // namespace hetero::detail
