// One multiply with its variety removed: the type is a value, and C is column-major and not conjugated.
#pragma once

#include "core/block.hpp"

namespace hetero::detail {

constexpr std::optional<Type> narrow_of(Type type) {
  return is_half(type) ? std::optional(type) : std::nullopt;
}

struct Problem {
  Type type = Type::f64;  // of the sums
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Scalar alpha = 1;
  Scalar beta = 0;
  Block a{};  // m x k
  Block b{};  // n x k: it is transposed, so that the same code packs both
  std::byte* c = nullptr;
  Index ldc = 1;
  bool transposed = false;         // the caller's C is row-major, so this is the transposed product
  Triangle triangle{};             // of C. The rest is neither read nor written
  std::optional<Type> narrow_c{};  // the 16-bit type in which C is stored, if it is

  [[nodiscard]] Box whole() const { return {{0, m}, {0, n}, {0, k}}; }
  [[nodiscard]] double flops() const { return flops_per_point(type) * triangle.area_in(whole()) * double(k); }
  [[nodiscard]] bool is_general() const { return !triangle && !a.triangle && !b.triangle; }
  [[nodiscard]] bool has_narrow_operand() const { return is_half(a.type) || is_half(b.type); }
  [[nodiscard]] Type operand_type() const { return a.type; }
  [[nodiscard]] Type c_type() const { return narrow_c.value_or(type); }
  [[nodiscard]] std::byte* c_at(Index row, Index col) const {
    return c + (row + col * ldc) * element_bytes(c_type());
  }

  // A for row_axis, and B for col_axis.
  [[nodiscard]] const Block& operand(Axis axis) const { return axis == row_axis ? a : b; }
  [[nodiscard]] Lines lines(Axis axis) const { return operand(axis).part(whole()[axis], {0, k}).lines(); }
  [[nodiscard]] Lines c_lines() const { return Block{c_type(), c, m, n, 1, ldc}.lines(); }

  // A * B alone, in the type of the sums, to memory without gaps.
  [[nodiscard]] Problem product_into(std::byte* memory) const {
    return {.type = type, .m = m, .n = n, .k = k, .a = a, .b = b, .c = memory, .ldc = m};
  }

  [[nodiscard]] Problem part(const Box& box) const {
    Problem part = *this;
    part.m = box.rows.size();
    part.n = box.cols.size();
    part.k = box.depth.size();
    part.a = a.part(box.rows, box.depth);
    part.b = b.part(box.cols, box.depth);
    part.c = c_at(box.rows.begin, box.cols.begin);
    if (triangle)
      part.triangle =
          triangle.covers(box.rows, box.cols) ? Triangle{} : triangle.from(box.rows.begin, box.cols.begin);
    return part;
  }
};

// C = alpha * A * B + beta * C.
inline Problem product_of(Scalar alpha, const Block& a, const Block& b, Scalar beta, const Block& c) {
  Problem problem{.type = sum_type(c.type),
                  .m = c.rows,
                  .n = c.cols,
                  .k = a.cols,
                  .alpha = c.conjugated ? std::conj(alpha) : alpha,
                  .beta = c.conjugated ? std::conj(beta) : beta,
                  .a = a,
                  .b = b.transposed(),
                  .c = c.data,
                  .ldc = c.is_col_major() ? c.col_stride : c.row_stride,
                  .transposed = !c.is_col_major(),
                  .triangle = c.is_col_major() ? c.triangle : c.triangle.transposed(),
                  .narrow_c = narrow_of(c.type)};
  problem.a.conjugated = a.conjugated != c.conjugated;
  problem.b.conjugated = b.conjugated != c.conjugated;
  if (problem.transposed) {
    std::swap(problem.m, problem.n);
    std::swap(problem.a, problem.b);
  }
  return problem;
}

// C = alpha * A * B + beta * C. By default it is empty.
struct Product {
  Scalar alpha = 0;
  Block a{};
  Block b{};
  Scalar beta = 1;
  Block c{};
  // Its error matters only beside the norms of A's rows and B's columns, as with reflectors. Such a product
  // cancels heavily, so emulation could prove few of its entries one by one.
  bool is_judged_by_norm = false;

  [[nodiscard]] Product transposed() const {
    return {alpha, b.transposed(), a.transposed(), beta, c.transposed(), is_judged_by_norm};
  }
  [[nodiscard]] Problem problem() const { return product_of(alpha, a, b, beta, c); }
};

}  // namespace hetero::detail
