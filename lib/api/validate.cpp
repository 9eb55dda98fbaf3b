#include "api/validate.hpp"

#include "core/refuse.hpp"

namespace hetero::detail {
namespace {

// No address space is this large, and the margin lets sizes be rounded up and doubled without care.
constexpr double most_bytes = 0x1p57;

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

// For a view that has been checked.
Block as_block(const AnyView& view, Type type) {
  const bool by_columns = view.layout == Layout::col_major;
  // A single line's ld is never used, and may be too large to count in bytes.
  const bool uses_ld = (by_columns ? view.cols : view.rows) > 1 && view.rows > 0 && view.cols > 0;
  const Index ld = uses_ld ? view.ld : std::max<Index>({1, view.rows, view.cols});
  return {type,
          static_cast<std::byte*>(const_cast<void*>(view.data)),
          view.rows,
          view.cols,
          by_columns ? 1 : ld,
          by_columns ? ld : 1,
          view.conjugated};
}

Lines nth(const Stack& stack, Index index) {
  Lines lines = stack.lines;
  lines.data += index * stack.stride;
  return lines;
}

bool meets(const Lines& lines, const Stack& stack) {
  const Index begin = address_of(lines) - address_of(stack.lines);
  const Index stride = std::max<Index>(1, stack.stride);
  // Those whose span may meet that of the lines.
  const Range near =
      Range{(begin - stack.lines.span_bytes()) / stride, (begin + lines.span_bytes()) / stride + 1}
          .clipped_to({0, stack.count});
  for (Index index = near.begin; index < near.end; ++index) {
    if (overlap(lines, nth(stack, index))) return true;
  }
  return false;
}

// Lines that cover the stack, and little else if its matrices lie side by side between each other's lines.
Lines envelope(const Stack& stack) {
  const Lines& lines = stack.lines;
  const Index bytes = (stack.count - 1) * stack.stride + lines.bytes;
  return bytes <= lines.pitch ? Lines{lines.data, bytes, lines.count, lines.pitch} : stack.span();
}

// In bytes.
Index checked_stride(const char* name, const AnyBatch& batch, Type type) {
  if (batch.count < 0) refuse("the batch of {} has a negative count, {}", name, batch.count);
  if (batch.stride < 0) refuse("the batch of {} has a negative stride, {}", name, batch.stride);
  if (batch.count <= 1) return 0;
  if (double(batch.count) * double(batch.stride) * double(element_bytes(type)) >= most_bytes)
    refuse("the batch of {} is too large to address: {} matrices, {} elements apart", name, batch.count,
           batch.stride);
  return batch.stride * element_bytes(type);
}

// Any two matrices lie to each other as the first does to some other.
void check_apart(const Stack& results) {
  for (Index index = 1; index < results.count && index * results.stride < results.lines.span_bytes();
       ++index) {
    if (overlap(results.lines, nth(results, index)))
      refuse("matrices 0 and {} of C overlap: give the batch a stride that keeps them apart", index);
  }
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
  if ((double(count - 1) * double(ld) + double(length)) * double(element_size) >= most_bytes) {
    refuse("{} is too large to address: {} lines, {} elements apart", name, count, ld);
  }
  return {static_cast<const std::byte*>(data), length * element_size, count, ld * element_size};
}

Block block_of(const char* name, const AnyView& view, Type type) {
  lines_of(name, view, type);
  return as_block(view, type);
}

void check_type(Type type) {
  if (unsigned(type) > unsigned(Type::bf16))
    refuse("the type is {}: use f32, f64, c64, c128, f16 or bf16", int(type));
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

bool overlap(const Stack& first, const Stack& second) {
  const auto is_empty = [](const Stack& stack) { return stack.count == 0 || stack.total_bytes() == 0; };
  if (is_empty(first) || is_empty(second) || !overlap(envelope(first), envelope(second))) return false;
  // With equal strides, any two matrices lie to each other as a first one does to some other.
  if (first.stride == second.stride) return meets(first.lines, second) || meets(second.lines, first);
  const auto& [fewer, more] = first.count <= second.count ? std::tie(first, second) : std::tie(second, first);
  for (Index index = 0; index < fewer.count; ++index) {
    if (meets(nth(fewer, index), more)) return true;
  }
  return false;
}

Batch make_batch(Types types, Scalar alpha, const AnyBatch& a, const AnyBatch& b, Scalar beta,
                 const AnyBatch& c) {
  Batch batch{{},
              c.count,
              checked_stride("A", a, types.operands),
              checked_stride("B", b, types.operands),
              checked_stride("C", c, types.result)};
  if (a.count != c.count || b.count != c.count) {
    refuse(
        "the batches of A, B and C have {}, {} and {} matrices: they must have as many, and a stride of 0 "
        "shares one",
        a.count, b.count, c.count);
  }
  if (c.count == 0) return {make_problem(types, alpha, {}, {}, beta, {})};
  batch.first = make_problem(types, alpha, a.first, b.first, beta, c.first);
  if (batch.first.transposed) std::swap(batch.stride_a, batch.stride_b);
  if (batch.first.whole().area() == 0) return {batch.first};
  check_apart(batch.results());
  for (const Axis axis : {row_axis, col_axis}) {
    if (alpha != 0.0 && overlap(batch.operands(axis), batch.results()))
      refuse("C overlaps {}: give the result memory of its own",
             (axis == row_axis) != batch.first.transposed ? "A" : "B");
  }
  return batch;
}

Problem make_problem(Types types, Scalar alpha, const AnyView& a, const AnyView& b, Scalar beta,
                     const AnyView& c) {
  const Lines a_lines = lines_of("A", a, types.operands);
  const Lines b_lines = lines_of("B", b, types.operands);
  const Lines c_lines = lines_of("C", c, types.result);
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
  return product_of(alpha, as_block(a, types.operands), as_block(b, types.operands), beta,
                    as_block(c, types.result));
}

}  // namespace hetero::detail
