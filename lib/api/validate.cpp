#include "api/validate.hpp"

#include "core/refuse.hpp"

namespace hetero::detail {
namespace {

Index address_of(const Lines& lines) { return Index(reinterpret_cast<std::uintptr_t>(lines.data)); }

Lines lines_of(const char* name, const AnyView& view, Type type) {
  if (view.layout != Layout::col_major && view.layout != Layout::row_major) {
    refuse("{} has the layout {}: use row_major or col_major", name, int(view.layout));
  }
  const bool by_columns = view.layout == Layout::col_major;
  return checked_lines(name, view.data, element_bytes(type), by_columns ? view.rows : view.cols,
                       by_columns ? view.cols : view.rows, view.ld);
}

void check_operand(const char* name, const Lines& operand, const Lines& c) {
  if (operand.data == nullptr) refuse("{} is a null pointer, but is not empty", name);
  if (overlap(operand, c)) refuse("C overlaps {}: give the result memory of its own", name);
}

// `lines_follow_outer` is true for a column-major A and a row-major B.
Operand operand_of(const AnyView& view, const Lines& lines, bool lines_follow_outer, bool conjugate) {
  // A single line's ld is never used, and may be too large to count in bytes.
  const Index ld = lines.count > 1 ? view.ld : std::max<Index>({1, view.rows, view.cols});
  return {view.data, lines_follow_outer ? 1 : ld, lines_follow_outer ? ld : 1, view.conjugated != conjugate};
}

}  // namespace

Lines checked_lines(const char* name, const void* data, Index element_size, Index length, Index count,
                    Index ld) {
  if (length < 0 || count < 0) refuse("{} has a negative size, {}", name, std::min(length, count));
  if (ld < length) {
    refuse("{} has a leading dimension of {}, but needs at least {}: check its layout", name, ld, length);
  }
  if (length == 0 || count == 0) return {};
  if (count == 1) ld = length;
  // No address space is this large, and the margin lets sizes be rounded up and doubled without care.
  constexpr double most_bytes = 0x1p57;
  if ((double(count - 1) * double(ld) + double(length)) * double(element_size) >= most_bytes) {
    refuse("{} is too large to address: {} lines, {} elements apart", name, count, ld);
  }
  return {static_cast<const std::byte*>(data), length * element_size, count, ld * element_size};
}

void check_type(Type type) {
  if (unsigned(type) > unsigned(Type::c128)) refuse("the type is {}: use f32, f64, c64 or c128", int(type));
}

bool overlap(const Lines& first, const Lines& second) {
  if (first.count > second.count) return overlap(second, first);
  Index begin = address_of(first) - address_of(second);
  if (first.count == 0 || begin >= second.span_bytes() || begin + first.span_bytes() <= 0) return false;
  for (Index line = 0; line < first.count; ++line, begin += first.pitch) {
    const Index first_to_end_later = begin < second.bytes ? 0 : (begin - second.bytes) / second.pitch + 1;
    if (first_to_end_later < second.count && first_to_end_later * second.pitch < begin + first.bytes)
      return true;
  }
  return false;
}

Problem make_problem(Type type, Scalar alpha, const AnyView& a, const AnyView& b, Scalar beta,
                     const AnyView& c) {
  const Lines a_lines = lines_of("A", a, type);
  const Lines b_lines = lines_of("B", b, type);
  const Lines c_lines = lines_of("C", c, type);
  if (a.cols != b.rows || c.rows != a.rows || c.cols != b.cols) {
    refuse("A is {} x {}, B is {} x {} and C is {} x {}: they must be m x k, k x n and m x n", a.rows, a.cols,
           b.rows, b.cols, c.rows, c.cols);
  }
  if (c_lines.count > 0) {
    if (c.data == nullptr) refuse("C is a null pointer, but is not empty");
    if (alpha != 0.0 && a.cols > 0) {
      check_operand("A", a_lines, c_lines);
      check_operand("B", b_lines, c_lines);
    }
  }

  Problem problem{.type = type,
                  .m = c.rows,
                  .n = c.cols,
                  .k = a.cols,
                  .alpha = c.conjugated ? std::conj(alpha) : alpha,
                  .beta = c.conjugated ? std::conj(beta) : beta,
                  .a = operand_of(a, a_lines, a.layout == Layout::col_major, c.conjugated),
                  .b = operand_of(b, b_lines, b.layout == Layout::row_major, c.conjugated),
                  .c = const_cast<std::byte*>(c.data),
                  .ldc = c_lines.pitch / element_bytes(type),
                  .transposed = c.layout == Layout::row_major};
  if (problem.transposed) {
    std::swap(problem.m, problem.n);
    std::swap(problem.a, problem.b);
  }
  return problem;
}

}  // namespace hetero::detail
