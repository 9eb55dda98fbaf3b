// One multiply with its variety removed: the type is a value, and C is column-major and not conjugated.
#pragma once

#include <complex>
#include <cstddef>
#include <hetero/view.hpp>
#include <optional>

#include "core/triangle.hpp"

namespace hetero::detail {

using Scalar = std::complex<double>;

constexpr bool is_complex(Type type) { return type == Type::c64 || type == Type::c128; }
constexpr bool is_double(Type type) { return type == Type::f64 || type == Type::c128; }
constexpr bool is_half(Type type) { return type == Type::f16 || type == Type::bf16; }
// In which products of this type are summed.
constexpr Type sum_type(Type type) { return is_half(type) ? Type::f32 : type; }
constexpr Index reals_per_element(Type type) { return is_complex(type) ? 2 : 1; }
constexpr Index real_bytes(Type type) { return is_double(type) ? 8 : is_half(type) ? 2 : 4; }
constexpr Index element_bytes(Type type) { return reals_per_element(type) * real_bytes(type); }
constexpr double flops_per_point(Type type) { return is_complex(type) ? 8 : 2; }
constexpr const char* type_name(Type type) {
  return std::array{"f32", "f64", "c64", "c128", "f16", "bf16"}[int(type)];
}

// Calls function(T{}) with the C++ type that `type` names, which is not a 16-bit one.
template <class Function>
decltype(auto) with_type(Type type, Function&& function) {
  switch (type) {
    case Type::f32: return function(float{});
    case Type::f64: return function(double{});
    case Type::c64: return function(std::complex<float>{});
    default: return function(std::complex<double>{});
  }
}

// The 16-bit type in which a matrix of floats is stored, if it is.
using Narrow = std::optional<Type>;

constexpr Narrow narrow_of(Type type) { return is_half(type) ? Narrow(type) : std::nullopt; }

template <class Function>
decltype(auto) with_half_type(Type type, Function&& function) {
  return type == Type::f16 ? function(Half{}) : function(BFloat16{});
}

// Equally spaced stretches of memory: a matrix's columns, or its rows.
struct Lines {
  const std::byte* data = nullptr;
  Index bytes = 0;
  Index count = 0;
  Index pitch = 0;

  [[nodiscard]] Index total_bytes() const { return bytes * count; }
  [[nodiscard]] Index span_bytes() const { return (count - 1) * pitch + bytes; }
};

// Several sets of lines, `stride` bytes apart: the matrices of a batch.
struct Stack {
  Lines lines;
  Index count = 1;
  Index stride = 0;

  [[nodiscard]] Index total_bytes() const { return count * lines.total_bytes(); }

  // One line over all of it, gaps included.
  [[nodiscard]] Lines span() const {
    const Index bytes = (count - 1) * stride + lines.span_bytes();
    return {lines.data, bytes, 1, bytes};
  }

  // The same bytes in the same order, in as few sets as can hold them.
  [[nodiscard]] Stack flattened() const {
    if (lines.pitch == lines.bytes && count > 1 && stride != lines.total_bytes())
      return {{lines.data, lines.total_bytes(), count, stride}};
    if (lines.pitch == lines.bytes) return {{lines.data, total_bytes(), 1, total_bytes()}};
    if (count == 1) return *this;
    if (stride == lines.count * lines.pitch)
      return {{lines.data, lines.bytes, lines.count * count, lines.pitch}};
    return *this;
  }
};

// A or B. "Outer" is the side it shares with C: A's rows, B's columns. One of the strides is 1.
struct Operand {
  const std::byte* data = nullptr;
  Index outer_stride = 1;
  Index depth_stride = 1;
  bool conjugated = false;
  bool hermitian = false;
  Triangle stored{};  // of a symmetric or Hermitian one, with a row for each outer index
  Narrow narrow{};

  [[nodiscard]] Index bytes_each(Type type) const { return element_bytes(narrow.value_or(type)); }
  [[nodiscard]] bool lines_follow_outer() const { return outer_stride == 1; }

  [[nodiscard]] Operand from(Index outer, Index depth, Type type) const {
    return {data + (outer * outer_stride + depth * depth_stride) * bytes_each(type),
            outer_stride,
            depth_stride,
            conjugated,
            hermitian,
            stored.from(outer, depth),
            narrow};
  }

  [[nodiscard]] Operand transposed() const {
    return {data, depth_stride, outer_stride, conjugated, hermitian, stored.transposed(), narrow};
  }

  // A general matrix that equals this one over these ranges; nothing if they cross its diagonal.
  [[nodiscard]] std::optional<Operand> general_over(Range outer, Range depth, Type type) const {
    if ((hermitian ? stored.without_diagonal() : stored).covers(outer, depth))
      return Operand{data, outer_stride, depth_stride, conjugated, false, {}, narrow};
    if (!stored.complement().covers(outer, depth)) return std::nullopt;
    return Operand{from(stored.diagonal, -stored.diagonal, type).data, depth_stride, outer_stride,
                   conjugated != hermitian};
  }

  [[nodiscard]] Lines lines(Range outer, Range depth, Type type) const {
    const Index size = bytes_each(type);
    const std::byte* first = from(outer.begin, depth.begin, type).data;
    const Index length = lines_follow_outer() ? outer.size() : depth.size();
    const Index count = lines_follow_outer() ? depth.size() : outer.size();
    // A lone line's stride means nothing, and may be shorter than the line.
    return {first, length * size, count, (count == 1 ? length : std::max(outer_stride, depth_stride)) * size};
  }
};

struct Problem {
  Type type = Type::f64;  // of the sums
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Scalar alpha = 1;
  Scalar beta = 0;
  Operand a;
  Operand b;
  std::byte* c = nullptr;
  Index ldc = 1;
  bool transposed = false;  // the caller's C is row-major, so this is the transposed product
  Triangle triangle{};      // of C. The rest is neither read nor written
  Narrow narrow_c{};

  [[nodiscard]] Box whole() const { return {{0, m}, {0, n}, {0, k}}; }
  [[nodiscard]] double flops() const { return flops_per_point(type) * triangle.area_in(whole()) * double(k); }
  [[nodiscard]] bool is_general() const { return !triangle && !a.stored && !b.stored; }
  [[nodiscard]] bool has_narrow_operand() const { return a.narrow || b.narrow; }
  [[nodiscard]] Type operand_type() const { return a.narrow.value_or(type); }
  [[nodiscard]] Type c_type() const { return narrow_c.value_or(type); }
  [[nodiscard]] std::byte* c_at(Index row, Index col) const {
    return c + (row + col * ldc) * element_bytes(c_type());
  }

  // A for row_axis, and B for col_axis.
  [[nodiscard]] const Operand& operand(Axis axis) const { return axis == row_axis ? a : b; }
  [[nodiscard]] Lines lines(Axis axis) const { return operand(axis).lines(whole()[axis], {0, k}, type); }
  [[nodiscard]] Lines c_lines() const { return Operand{c, 1, ldc}.lines({0, m}, {0, n}, c_type()); }

  // A * B alone, in the type of the sums, to memory without gaps.
  [[nodiscard]] Problem product_into(std::byte* memory) const {
    return {.type = type, .m = m, .n = n, .k = k, .a = a, .b = b, .c = memory, .ldc = m};
  }

  [[nodiscard]] Problem part(const Box& box) const {
    Problem part = *this;
    part.m = box.rows.size();
    part.n = box.cols.size();
    part.k = box.depth.size();
    part.a = a.from(box.rows.begin, box.depth.begin, type);
    part.b = b.from(box.cols.begin, box.depth.begin, type);
    part.c = c_at(box.rows.begin, box.cols.begin);
    if (triangle)
      part.triangle =
          triangle.covers(box.rows, box.cols) ? Triangle{} : triangle.from(box.rows.begin, box.cols.begin);
    return part;
  }
};

}  // namespace hetero::detail
