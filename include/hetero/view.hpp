// Views of matrices in the caller's memory. A view owns nothing and is cheap to copy.
#pragma once

#include <complex>
#include <cstdint>
#include <hetero/error.hpp>
#include <hetero/half.hpp>
#include <string>
#include <type_traits>

namespace hetero {

enum class Layout { row_major, col_major };

// The side of the other operand on which a symmetric or triangular matrix stands.
enum class Side { left, right };
// Which triangle of a view holds the matrix. The other is never read or written.
enum class Uplo { lower, upper };
// A unit diagonal is taken to be all ones, and is not read.
enum class Diag { non_unit, unit };
// For a matrix that has no view of its own, such as the Q of some reflectors.
enum class Op { none, transpose, adjoint };

// The element types that can be multiplied, and their names in reports.
enum class Type { f32, f64, c64, c128, f16, bf16 };

// Those that every routine takes. The 16-bit types are for gemm alone.
template <class T>
concept Element = std::is_same_v<T, float> || std::is_same_v<T, double> ||
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

template <class T>
requires Element<T> || detail::HalfType<T>
inline constexpr Type type_of = std::is_same_v<T, float>                 ? Type::f32
                                : std::is_same_v<T, double>              ? Type::f64
                                : std::is_same_v<T, std::complex<float>> ? Type::c64
                                : std::is_same_v<T, Half>                ? Type::f16
                                : std::is_same_v<T, BFloat16>            ? Type::bf16
                                                                         : Type::c128;

template <class T>
class MatrixView {
 public:
  // An empty one.
  MatrixView() : MatrixView(nullptr, 0, 0, 1, Layout::col_major) {}
  // `ld` counts the elements from one column's start to the next (one row's, for row_major).
  MatrixView(T* data, std::int64_t rows, std::int64_t cols, std::int64_t ld, Layout layout)
      : data_(data), rows_(rows), cols_(cols), ld_(ld), layout_(layout) {}

  template <class Mutable>
  requires std::is_same_v<const Mutable, T> MatrixView(const MatrixView<Mutable>& other)
      : MatrixView(other.data(), other.rows(), other.cols(), other.ld(), other.layout()) {
    conjugated_ = other.conjugated();
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t cols() const { return cols_; }
  [[nodiscard]] std::int64_t ld() const { return ld_; }
  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] bool conjugated() const { return conjugated_; }

  [[nodiscard]] MatrixView transposed() const {
    MatrixView view = *this;
    view.rows_ = cols_;
    view.cols_ = rows_;
    view.layout_ = layout_ == Layout::col_major ? Layout::row_major : Layout::col_major;
    return view;
  }

  // The conjugate transpose; for real types, the transpose.
  [[nodiscard]] MatrixView adjoint() const {
    MatrixView view = transposed();
    view.conjugated_ =
        !conjugated_ && !std::is_floating_point_v<T> && !detail::HalfType<std::remove_const_t<T>>;
    return view;
  }

  // The rows x cols block whose first element is (row, col). Throws if it does not lie inside.
  [[nodiscard]] MatrixView block(std::int64_t row, std::int64_t col, std::int64_t rows,
                                 std::int64_t cols) const {
    if (row < 0 || col < 0 || rows < 0 || cols < 0 || rows > rows_ - row || cols > cols_ - col) {
      using std::to_string;
      throw Error(ErrorCode::invalid_argument, "a block of " + to_string(rows) + " x " + to_string(cols) +
                                                   " at (" + to_string(row) + ", " + to_string(col) +
                                                   ") does not fit in " + to_string(rows_) + " x " +
                                                   to_string(cols_));
    }
    MatrixView view = *this;
    view.rows_ = rows;
    view.cols_ = cols;
    if (data_ != nullptr && rows > 0 && cols > 0) {
      view.data_ += layout_ == Layout::col_major ? row + col * ld_ : row * ld_ + col;
    }
    return view;
  }

 private:
  T* data_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t ld_;
  Layout layout_;
  bool conjugated_ = false;
};

template <class T>
MatrixView<T> col_major(T* data, std::int64_t rows, std::int64_t cols, std::int64_t ld) {
  return {data, rows, cols, ld, Layout::col_major};
}

template <class T>
MatrixView<T> col_major(T* data, std::int64_t rows, std::int64_t cols) {
  return col_major(data, rows, cols, rows > 1 ? rows : 1);
}

template <class T>
MatrixView<T> row_major(T* data, std::int64_t rows, std::int64_t cols, std::int64_t ld) {
  return {data, rows, cols, ld, Layout::row_major};
}

template <class T>
MatrixView<T> row_major(T* data, std::int64_t rows, std::int64_t cols) {
  return row_major(data, rows, cols, cols > 1 ? cols : 1);
}

// Matrices of one shape, each `stride` elements after the one before.
template <class T>
class BatchView {
 public:
  BatchView(MatrixView<T> first, std::int64_t count, std::int64_t stride)
      : first_(first), count_(count), stride_(stride) {}

  template <class Mutable>
  requires std::is_same_v<const Mutable, T> BatchView(const BatchView<Mutable>& other)
      : BatchView(other.first(), other.count(), other.stride()) {}

  [[nodiscard]] MatrixView<T> first() const { return first_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t stride() const { return stride_; }

 private:
  MatrixView<T> first_;
  std::int64_t count_;
  std::int64_t stride_;
};

// With a stride of 0, every product of the batch uses the same A or B.
template <class T>
BatchView<T> batch(MatrixView<T> first, std::int64_t count, std::int64_t stride) {
  return {first, count, stride};
}

namespace detail {

// A MatrixView without its type.
struct AnyView {
  AnyView() = default;
  template <class T>
  AnyView(const MatrixView<T>& view)
      : data(view.data()),
        rows(view.rows()),
        cols(view.cols()),
        ld(view.ld()),
        layout(view.layout()),
        conjugated(view.conjugated()) {}

  const void* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t ld = 1;
  Layout layout = Layout::col_major;
  bool conjugated = false;
};

// A BatchView without its type.
struct AnyBatch {
  template <class T>
  AnyBatch(const BatchView<T>& batch) : first(batch.first()), count(batch.count()), stride(batch.stride()) {}

  AnyView first;
  std::int64_t count;
  std::int64_t stride;
};

// Of a product: that of A and B, and that of C.
struct Types {
  template <class A, class C = A>
  static constexpr Types of() {
    return {type_of<std::remove_const_t<A>>, type_of<C>};
  }

  Type operands;
  Type result;
};

}  // namespace detail

}  // namespace hetero
