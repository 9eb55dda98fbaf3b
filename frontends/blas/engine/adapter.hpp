// A call's matrices and options as libhetero takes them, and the count of who did its work.
#pragma once

#include <cstring>

#include "engine/arguments.hpp"
#include "engine/routines.hpp"

namespace hetero::blas {

template <class T>
class Adapter {
 public:
  Adapter(const Call& call, Context& context, Report& report, bool& committed)
      : call_(call), context_(context), report_(report) {
    // Nothing is written until progress is first reported.
    options_.progress = [this, &committed](double /*done*/) {
      committed |= call_.beta == nullptr || beta_ != T{0};
    };
  }

  [[nodiscard]] double share_of_devices() const { return flops_ > 0 ? device_flops_ / flops_ : 0; }

 protected:
  using Real = decltype(std::abs(T{}));

  [[nodiscard]] Layout layout() const { return call_.layout == 'C' ? Layout::col_major : Layout::row_major; }

  // A real scalar fills only the first half of a complex one.
  static T scalar(const void* address, bool is_real) {
    T value{};
    if (address != nullptr)
      std::memcpy(static_cast<void*>(&value), address, is_real ? sizeof(Real) : sizeof(T));
    return value;
  }

  template <class View>
  static View after(char op, const View& view) {
    return op == 'N' ? view : op == 'T' ? view.transposed() : view.adjoint();
  }

  // Only the routines that both factor and solve write to one of these.
  [[nodiscard]] MatrixView<T> operand(const void* data, std::int64_t ld, char op, Size size) const {
    if (op != 'N') std::swap(size.rows, size.cols);
    return after(op,
                 MatrixView<T>(static_cast<T*>(const_cast<void*>(data)), size.rows, size.cols, ld, layout()));
  }

  // That of op(A), where A is a triangle.
  [[nodiscard]] Uplo uplo_after_op() const {
    return (call_.uplo == 'L') == (call_.op_a == 'N') ? Uplo::lower : Uplo::upper;
  }

  // After each of libhetero's calls. Passes its info on.
  std::int64_t count_work(std::int64_t info = 0) {
    const double flops = report_.gflops * report_.seconds;
    flops_ += flops;
    device_flops_ += flops * device_share(report_);
    return info;
  }

  const Call& call_;
  Context& context_;
  Report& report_;
  CallOptions options_{.report = &report_};
  const MatrixView<T> a_ = operand(call_.a, call_.lda, call_.op_a, size_of_a(call_));
  const MatrixView<T> c_ = operand(call_.c, call_.ldc, 'N', {call_.m, call_.n});
  const T beta_ = scalar(call_.beta, call_.routine == Routine::herk || call_.routine == Routine::her2k);
  const Uplo uplo_ = call_.uplo == 'L' ? Uplo::lower : Uplo::upper;
  const Diag diag_ = call_.diag == 'U' ? Diag::unit : Diag::non_unit;

 private:
  double flops_ = 0;
  double device_flops_ = 0;
};

}  // namespace hetero::blas
