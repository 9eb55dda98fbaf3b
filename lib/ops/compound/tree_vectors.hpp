// The vectors of a Tree, formed or applied. That is all products, with each node's orthogonal matrix written
// out in bands. Small nodes go to a thread each, and the products of large ones are split.
#pragma once

#include "ops/compound/tree.hpp"

namespace hetero::detail {

class TreeVectors {
 public:
  // `type` is that of the matrices which it will be given, and may be complex.
  TreeVectors(Stages& stages, const Tree& tree, Type type);

  // Fills `to` with the vectors of these ranks. Backwards, the rows are in the opposite order.
  void form(Vectors side, Range ranks, const Block& to, Direction direction = Direction::forwards);

  // X = Z * X, or transpose(Z) * X, where Z has all the vectors in the order of their ranks.
  void apply(Vectors side, bool transposed, const Block& x);

 private:
  class Bench;

  template <class Function>
  void for_nodes(const std::vector<Node*>& level, const Function& function);
  void form_all(Vectors side, const Block& to, Direction direction);
  void apply_to_columns(Vectors side, bool transposed, const Block& x);
  Block room(std::size_t which, Index rows, Index cols);

  Stages& stages_;
  const Tree& tree_;
  const Type real_;
  std::array<Block, 4> rooms_{};
};

}  // namespace hetero::detail
