// The checks of a routine's arguments. Each throws Error.
#pragma once

#include "api/context_state.hpp"
#include "api/validate.hpp"
#include "core/refuse.hpp"

namespace hetero::detail {

// A matrix, with what the manual calls it.
struct Argument : Block {
  Argument(const char* letter, const AnyView& view, Type element)
      : Block(block_of(letter, view, element)), name(letter) {}
  // So many of these numbers, as a column.
  Argument(const char* word, const AnySpan& numbers, Type element, Index count)
      : Block{element, static_cast<std::byte*>(const_cast<void*>(numbers.data)),
              count,   1,
              1,       std::max<Index>(1, count)},
        name(word) {
    if (numbers.size < count) refuse("{} has room for {} numbers, but needs {}", name, numbers.size, count);
    check_not_null();
  }

  void check_size(Index wanted_rows, Index wanted_cols, const Argument& other) const {
    if (rows == wanted_rows && cols == wanted_cols) return;
    refuse("{} is {} x {}, but must be {} x {}, since {} is {} x {}", name, rows, cols, wanted_rows,
           wanted_cols, other.name, other.rows, other.cols);
  }

  void check_square() const {
    if (rows != cols) refuse("{} is {} x {}, but must be square", name, rows, cols);
  }

  // That it can multiply `other` from this side.
  void check_square_beside(Side side, const Argument& other) const {
    const Index order = side == Side::left ? other.rows : other.cols;
    check_size(order, order, other);
  }

  void check_not_null() const {
    if (!empty() && data == nullptr) refuse("{} is a null pointer, but is not empty", name);
  }

  // Itself if it is read, and else an empty block.
  [[nodiscard]] Block as_input_for(const Argument& result, Scalar alpha = 1) const {
    result.check_not_null();
    if (alpha == 0.0 || result.empty() || empty()) return {type};
    check_not_null();
    if (overlap(lines(), result.lines()))
      refuse("{} overlaps {}: give the result memory of its own", result.name, name);
    return *this;
  }

  void check_apart_from(const Argument& result) const { std::ignore = as_input_for(result); }

  const char* name;
};

template <class Option>
void check_option(const char* name, Option value, const char* choices) {
  if (unsigned(value) > 1) refuse("{} is {}: use {}", name, int(value), choices);
}

inline bool is_left(Side side) {
  check_option("side", side, "left or right");
  return side == Side::left;
}

inline Triangle triangle_of(Uplo uplo, Diag diag = Diag::non_unit) {
  check_option("uplo", uplo, "lower or upper");
  check_option("diag", diag, "non_unit or unit");
  const Triangle triangle{uplo == Uplo::lower ? Triangle::lower : Triangle::upper};
  return diag == Diag::unit ? triangle.without_diagonal() : triangle;
}

template <class Function>
auto Routines::in(Context& context, Function function) {
  return Context::State::call(context.state_, function);
}

}  // namespace hetero::detail
