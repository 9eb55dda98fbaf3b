// The gemm on which one BLAS call is built. It adds up how much of the work the devices did.
#pragma once

#include <hetero/hetero.hpp>

namespace hetero::blas {

class Multiplier {
 public:
  Multiplier(Context& context, int threads) : context_(context), threads_(threads) {}

  template <class T>
  void gemm(T alpha, MatrixView<const T> a, MatrixView<const T> b, T beta, MatrixView<T> c) {
    Report report;
    context_.gemm(alpha, a, b, beta, c, {.report = &report});
    const double work = double(c.rows()) * double(c.cols()) * double(a.cols());
    work_ += work;
    for (const WorkerReport& worker : report.workers) {
      if (worker.kind == WorkerKind::opencl) device_work_ += work * worker.share;
    }
  }

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] double device_share() const { return work_ > 0 ? device_work_ / work_ : 0; }

 private:
  Context& context_;
  int threads_;
  double work_ = 0;
  double device_work_ = 0;
};

// The stored element, without the view's conjugation.
template <class T>
T& element(const MatrixView<T>& matrix, std::int64_t row, std::int64_t col) {
  return matrix
      .data()[matrix.layout() == Layout::col_major ? row + col * matrix.ld() : row * matrix.ld() + col];
}

template <class T>
MatrixView<T> rows_of(const MatrixView<T>& matrix, std::int64_t first, std::int64_t count) {
  return matrix.block(first, 0, count, matrix.cols());
}

}  // namespace hetero::blas
