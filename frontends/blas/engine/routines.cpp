#include "engine/routines.hpp"

#include <cstring>

#include "engine/arguments.hpp"

namespace hetero::blas {
namespace {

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

  double run() {
    if (call_.is_lapack()) {
      write_integer(call_, call_.info, 0, lapack());
    } else if (call_.m > 0 && call_.n > 0) {
      blas();
      count_work();
    }
    return flops_ > 0 ? device_flops_ / flops_ : 0;
  }

 private:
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

  // Only gesv and posv write to one of these.
  [[nodiscard]] MatrixView<T> operand(const void* data, std::int64_t ld, char op, Size size) const {
    if (op != 'N') std::swap(size.rows, size.cols);
    return after(op,
                 MatrixView<T>(static_cast<T*>(const_cast<void*>(data)), size.rows, size.cols, ld, layout()));
  }

  // That of op(A), where A is a triangle.
  [[nodiscard]] Uplo uplo_after_op() const {
    return (call_.uplo == 'L') == (call_.op_a == 'N') ? Uplo::lower : Uplo::upper;
  }

  void blas() {
    const auto b = operand(call_.b, call_.ldb, call_.op_b, size_of_b(call_));
    const T alpha = scalar(call_.alpha, call_.routine == Routine::herk);
    const Side side = call_.side == 'L' ? Side::left : Side::right;
    const std::int64_t count = call_.count;
    switch (call_.routine) {
      case Routine::gemm: return context_.gemm(alpha, a_, b, beta_, c_, options_);
      case Routine::symm: return context_.symm(side, uplo_, alpha, a_, b, beta_, c_, options_);
      case Routine::hemm: return context_.hemm(side, uplo_, alpha, a_, b, beta_, c_, options_);
      case Routine::syrk: return context_.syrk(uplo_, alpha, a_, beta_, c_, options_);
      case Routine::herk: return context_.herk(uplo_, std::real(alpha), a_, std::real(beta_), c_, options_);
      case Routine::syr2k: return context_.syr2k(uplo_, alpha, a_, b, beta_, c_, options_);
      case Routine::her2k: return context_.her2k(uplo_, alpha, a_, b, std::real(beta_), c_, options_);
      case Routine::trmm: return context_.trmm(side, uplo_after_op(), diag_, alpha, a_, c_, options_);
      case Routine::trsm: return context_.trsm(side, uplo_after_op(), diag_, alpha, a_, c_, options_);
      default:
        return context_.gemm(alpha, batch(a_, count, call_.stride_a), batch(b, count, call_.stride_b), beta_,
                             batch(c_, count, call_.stride_c), options_);
    }
  }

  // Each returns info.
  std::int64_t lapack() {
    switch (call_.routine) {
      case Routine::getrf: return getrf();
      case Routine::getrs: return call_.n > 0 ? getrs() : 0;
      case Routine::getri: return getri();
      case Routine::gesv: return gesv();
      case Routine::potrf: return potrf(c_);
      case Routine::potrs: return potrs();
      case Routine::potri: return count_work(context_.cholesky_invert(uplo_, c_, options_));
      case Routine::posv: return posv();
      default: return trtrs();
    }
  }

  std::int64_t getrf() {
    pivots_.resize(call_.k);
    return with_pivots(context_.lu(c_, pivots_, options_));
  }

  // Context::solve would keep the pivots to itself.
  std::int64_t gesv() {
    pivots_.resize(call_.k);
    return with_pivots(detail::Routines::solve(context_, type_of<T>, a_, pivots_, c_, options_));
  }

  std::int64_t with_pivots(std::int64_t info) {
    for (std::int64_t i = 0; i < call_.k; ++i) write_integer(call_, call_.pivots, i, pivots_[i]);
    return count_work(info);
  }

  std::span<const std::int64_t> given_pivots() {
    if (call_.wide) return {static_cast<const std::int64_t*>(call_.pivots), std::size_t(call_.k)};
    const int* const narrow = static_cast<const int*>(call_.pivots);
    pivots_.assign(narrow, narrow + call_.k);
    return pivots_;
  }

  // op(A) * X = B is op(X) * A = op(B).
  std::int64_t getrs() {
    context_.lu_solve(call_.op_a == 'N' ? Side::left : Side::right, after(call_.op_a, a_), given_pivots(),
                      after(call_.op_a, c_), options_);
    return count_work();
  }

  // It needs none of the caller's work space, so it asks for the least that LAPACK allows.
  std::int64_t getri() {
    *static_cast<T*>(call_.work) = Real(std::max<std::int64_t>(1, call_.n));
    return call_.only_asks_for_work_size() ? 0 : count_work(context_.invert(c_, given_pivots(), options_));
  }

  std::int64_t potrf(MatrixView<T> a) { return count_work(context_.cholesky(uplo_, a, options_)); }

  std::int64_t potrs() {
    context_.cholesky_solve(uplo_, a_, c_, options_);
    return count_work();
  }

  std::int64_t posv() {
    const std::int64_t info = potrf(a_);
    return info != 0 ? info : potrs();
  }

  std::int64_t trtrs() {
    for (std::int64_t i = 0; i < call_.k && diag_ == Diag::non_unit; ++i) {
      if (a_.data()[i + i * a_.ld()] == T{0}) return i + 1;
    }
    context_.trsm(Side::left, uplo_after_op(), diag_, 1, a_, c_, options_);
    return count_work();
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
  std::vector<std::int64_t> pivots_;
  double flops_ = 0;
  double device_flops_ = 0;
};

// Calls `function` with a one of the element type.
template <class Function>
auto with_element(Type type, const Function& function) {
  switch (type) {
    case Type::f32: return function(1.0F);
    case Type::f64: return function(1.0);
    case Type::c64: return function(std::complex<float>(1));
    default: return function(std::complex<double>(1));
  }
}

}  // namespace

Type element_type(const Call& call) {
  if (call.type == 'h') return Type::f16;
  if (call.type == 'b') return Type::bf16;
  if (call.is_complex()) return call.type == 'c' ? Type::c64 : Type::c128;
  return call.type == 's' ? Type::f32 : Type::f64;
}

double compute(const Call& call, Context& context, Report& report, bool& committed) {
  return with_element(element_type(call),
                      [&]<class T>(T) { return Adapter<T>(call, context, report, committed).run(); });
}

double device_share(const Report& report) {
  double share = 0;
  for (const WorkerReport& worker : report.workers)
    share += worker.kind == WorkerKind::opencl ? worker.share : 0;
  return share;
}

Report rehearse(Context& context) {
  Report report;
  const float one = 1;
  float product = 0;
  context.gemm(one, col_major(&one, 1, 1), col_major(&one, 1, 1), 0, col_major(&product, 1, 1),
               {.report = &report});
  return report;
}

}  // namespace hetero::blas
