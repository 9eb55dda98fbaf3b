// The gemm on which one BLAS call is built. It adds up how much of the work the devices did.
//
// A call that fails goes to the program's own BLAS, unless it is committed: it has overwritten values that
// are needed to start again. From then on, a gemm that finds no memory is done by loops that need none.
#pragma once

#include <hetero/hetero.hpp>

namespace hetero::blas {

// The stored element, without the view's conjugation.
template <class T>
T& element(const MatrixView<T>& matrix, std::int64_t row, std::int64_t col) {
  return matrix
      .data()[matrix.layout() == Layout::col_major ? row + col * matrix.ld() : row * matrix.ld() + col];
}

template <class T>
T value_at(const MatrixView<const T>& matrix, std::int64_t row, std::int64_t col) {
  if constexpr (!std::is_floating_point_v<T>) {
    if (matrix.conjugated()) return std::conj(element(matrix, row, col));
  }
  return element(matrix, row, col);
}

template <class T>
MatrixView<T> rows_of(const MatrixView<T>& matrix, std::int64_t first, std::int64_t count) {
  return matrix.block(first, 0, count, matrix.cols());
}

class Multiplier {
 public:
  // `report` is one that the context has filled before. Filling it again needs no memory once C is written.
  Multiplier(Context& context, Report report, int threads, bool& committed)
      : context_(context), report_(std::move(report)), threads_(threads), committed_(committed) {}

  template <class T>
  void gemm(T alpha, MatrixView<const T> a, MatrixView<const T> b, T beta, MatrixView<T> c) {
    const double work = double(c.rows()) * double(c.cols()) * double(a.cols());
    bool input_lost = false;
    try {
      run(work, input_lost, alpha, a, b, beta, c);
    } catch (const Error& error) {
      if (!committed_ || input_lost || error.code() != ErrorCode::out_of_memory) throw;
      multiply_in_loops(alpha, a, b, beta, c);
    }
  }

  template <class T>
  void gemm(T alpha, BatchView<const T> a, BatchView<const T> b, T beta, BatchView<T> c) {
    bool input_lost = false;
    run(1, input_lost, alpha, a, b, beta, c);
  }

  void commit() { committed_ = true; }

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] double device_share() const { return work_ > 0 ? device_work_ / work_ : 0; }

 private:
  template <class T, class Operand, class Result>
  void run(double work, bool& input_lost, T alpha, Operand a, Operand b, T beta, Result c) {
    work_ += work;
    // C is untouched until progress is first reported.
    const auto note_progress = [&](double /*done*/) {
      if (beta != T{0}) committed_ = input_lost = true;
    };
    context_.gemm(alpha, a, b, beta, c, {.report = &report_, .progress = std::cref(note_progress)});
    for (const WorkerReport& worker : report_.workers) {
      if (worker.kind == WorkerKind::opencl) device_work_ += work * worker.share;
    }
  }

  template <class T>
  static void multiply_in_loops(T alpha, MatrixView<const T> a, MatrixView<const T> b, T beta,
                                MatrixView<T> c) {
    const std::int64_t depth = alpha == T{0} ? 0 : a.cols();
    for (std::int64_t col = 0; col < c.cols(); ++col) {
      for (std::int64_t row = 0; row < c.rows(); ++row) {
        T sum{};
        for (std::int64_t p = 0; p < depth; ++p) sum += value_at(a, row, p) * value_at(b, p, col);
        T& to = element(c, row, col);
        if (beta != T{1}) to = beta == T{0} ? T{0} : beta * to;
        if (depth > 0) to += alpha * sum;
      }
    }
  }

  Context& context_;
  Report report_;
  int threads_;
  bool& committed_;
  double work_ = 0;
  double device_work_ = 0;
};

}  // namespace hetero::blas
