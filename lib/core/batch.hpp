// Many multiplies of one shape. Its box has a row for each, one column and one term of depth.
#pragma once

#include "core/problem.hpp"

namespace hetero::detail {

struct Batch {
  Problem first;
  Index count = 0;
  Index stride_a = 0;  // in bytes; 0 if all share the operand
  Index stride_b = 0;
  Index stride_c = 0;

  [[nodiscard]] Box whole() const { return {{0, count}, {0, 1}, {0, 1}}; }
  [[nodiscard]] double flops() const { return double(count) * first.flops(); }

  [[nodiscard]] Problem at(Index index) const {
    Problem problem = first;
    problem.a.data += index * stride_a;
    problem.b.data += index * stride_b;
    problem.c += index * stride_c;
    return problem;
  }

  [[nodiscard]] Batch part(Range range) const {
    return {at(range.begin), range.size(), stride_a, stride_b, stride_c};
  }

  // All the As for row_axis, and the Bs for col_axis. A shared one comes once.
  [[nodiscard]] Stack operands(Axis axis) const {
    const Index stride = axis == row_axis ? stride_a : stride_b;
    return {first.lines(axis), stride == 0 ? 1 : count, stride};
  }
  [[nodiscard]] Stack results() const { return {first.c_lines(), count, stride_c}; }
};

}  // namespace hetero::detail
