// Matrices as NumPy's loops get them, with any strides.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <hetero/view.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "platform/parallel.hpp"

namespace hetero::python {

using Index = std::int64_t;

template <class T>
struct Strided {
  char* data;
  Index rows;
  Index cols;
  Index row_step;  // in bytes
  Index col_step;
  Index next_step = 0;  // to the next matrix of its stack

  T& operator()(Index row, Index col) const {
    return *reinterpret_cast<T*>(data + row * row_step + col * col_step);
  }
  [[nodiscard]] Strided operator[](Index index) const {
    return {data + index * next_step, rows, cols, row_step, col_step};
  }
  [[nodiscard]] Strided transposed() const { return {data, cols, rows, col_step, row_step, next_step}; }
  [[nodiscard]] Strided top(Index count) const { return {data, count, cols, row_step, col_step, next_step}; }
  bool operator==(const Strided&) const = default;

  [[nodiscard]] bool lies_by_rows() const {
    return rows == 1 || (cols > 1 && std::abs(col_step) <= std::abs(row_step));
  }

  // Nothing unless one stride is 1, and the other keeps the lines apart and in order.
  [[nodiscard]] std::optional<MatrixView<T>> view() const {
    if (rows == 0 || cols == 0) return col_major<T>(nullptr, rows, cols);
    if (const auto by_rows = view_by_rows()) return by_rows;
    const auto other = transposed().view_by_rows();
    return other ? std::optional(other->transposed()) : std::nullopt;
  }

  [[nodiscard]] std::optional<MatrixView<T>> view_by_rows() const {
    constexpr Index size = sizeof(T);
    if ((cols > 1 && col_step != size) || (rows > 1 && (row_step % size != 0 || row_step < cols * size)))
      return std::nullopt;
    return row_major(reinterpret_cast<T*>(data), rows, cols, rows > 1 ? row_step / size : cols);
  }
};

// Sets each entry to value(row, col), which reads a matrix that lies as `source` does.
template <class T, class Value>
void assign(const Strided<T>& to, const Strided<T>& source, int most_threads, const Value& value) {
  const bool by_rows = to.lies_by_rows();
  const Index lines = by_rows ? to.rows : to.cols;
  const Index length = by_rows ? to.cols : to.rows;
  // A transposing copy goes in squares of a few cache lines.
  constexpr Index side = 8;
  const Index stretch = source.lies_by_rows() == by_rows ? length : side;
  const auto assign_lines = [&](Index first, Index last) {
    for (Index band = first; band < last; band += side) {
      for (Index start = 0; start < length; start += stretch) {
        for (Index line = band; line < std::min(last, band + side); ++line) {
          for (Index i = start, end = std::min(length, start + stretch); i < end; ++i)
            by_rows ? to(line, i) = value(line, i) : to(i, line) = value(i, line);
        }
      }
    }
  };
  detail::in_parallel(lines, length * Index(sizeof(T)), most_threads, assign_lines);
}

// A matrix that libhetero can work on: the caller's if it has a view, or else fresh memory.
template <class T>
class Workable {
 public:
  static Workable fresh(const Strided<T>& like) {
    // std::complex would clear the memory, on one thread.
    auto memory = std::make_unique_for_overwrite<char[]>(like.rows * like.cols * sizeof(T));
    constexpr Index size = sizeof(T);
    const bool by_rows = like.lies_by_rows();
    return {{memory.get(), like.rows, like.cols, by_rows ? like.cols * size : size,
             by_rows ? size : like.rows * size},
            std::move(memory)};
  }

  static Workable copy_of(const Strided<T>& matrix, int threads) {
    Workable copy = fresh(matrix);
    assign(copy.matrix_, matrix, threads, matrix);
    return copy;
  }

  static Workable for_input(const Strided<T>& matrix, int threads) {
    return matrix.view() ? Workable(matrix, nullptr) : copy_of(matrix, threads);
  }
  // Call deliver() when it holds the result.
  static Workable for_output(const Strided<T>& matrix) {
    return matrix.view() ? Workable(matrix, nullptr) : fresh(matrix);
  }

  void deliver(const Strided<T>& output, int threads) const {
    if (memory_) assign(output, matrix_, threads, matrix_);
  }

  [[nodiscard]] const Strided<T>& matrix() const { return matrix_; }
  [[nodiscard]] MatrixView<T> view() const { return *matrix_.view(); }

 private:
  Workable(const Strided<T>& matrix, std::unique_ptr<char[]> memory)
      : matrix_(matrix), memory_(std::move(memory)) {}

  Strided<T> matrix_;
  std::unique_ptr<char[]> memory_;
};

}  // namespace hetero::python
