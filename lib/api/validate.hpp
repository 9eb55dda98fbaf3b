// Checks a call's arguments before anything is touched, and turns them into a Problem.
#pragma once

#include "core/problem.hpp"

namespace hetero::detail {

// A MatrixView without its type.
struct AnyView {
  template <class T>
  AnyView(const MatrixView<T>& view)
      : data(reinterpret_cast<const std::byte*>(view.data())),
        rows(view.rows()),
        cols(view.cols()),
        ld(view.ld()),
        layout(view.layout()),
        conjugated(view.conjugated()) {}

  const std::byte* data;
  Index rows;
  Index cols;
  Index ld;
  Layout layout;
  bool conjugated;
};

// Throws Error, naming the argument at fault.
Problem make_problem(Type type, Scalar alpha, const AnyView& a, const AnyView& b, Scalar beta,
                     const AnyView& c);

// The memory of `count` lines of `length` elements, `ld` apart. Throws Error if that cannot be a matrix.
Lines checked_lines(const char* name, const void* data, Index element_size, Index length, Index count,
                    Index ld);

void check_type(Type type);

// Whether they have a byte in common.
bool overlap(const Lines& first, const Lines& second);

}  // namespace hetero::detail
