#include "engine/routines.hpp"

#include <cmath>
#include <limits>

#include "engine/lapack_adapter.hpp"
#include "engine/spectral_adapter.hpp"
#include "engine/work_sizes.hpp"

namespace hetero::blas {
namespace {

template <class T>
class BlasAdapter final : public Adapter<T> {
 public:
  using Adapter<T>::Adapter;

  void run() {
    if (call_.m == 0 || call_.n == 0) return;
    multiply();
    this->count_work();
  }

 private:
  using Base = Adapter<T>;
  using Base::a_, Base::c_, Base::call_, Base::context_, Base::diag_, Base::options_, Base::uplo_;
  using Base::beta_, Base::operand, Base::scalar, Base::uplo_after_op;

  void multiply() {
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
};

template <class T>
void tell_work_sizes(const Call& call) {
  using Real = decltype(std::abs(T{}));
  // A float may round a size down.
  const auto at_least = [](std::int64_t size) {
    return std::int64_t(Real(size)) < size ? std::nextafter(Real(size), std::numeric_limits<Real>::max())
                                           : Real(size);
  };
  const WorkSizes least = least_work_sizes(call);
  if (call.work != nullptr) *static_cast<T*>(call.work) = at_least(least.numbers);
  if (call.spectral == nullptr) return;
  if (call.spectral->real_work != nullptr)
    *static_cast<Real*>(call.spectral->real_work) = at_least(least.reals);
  if (call.spectral->integer_work != nullptr)
    write_integer(call, call.spectral->integer_work, 0, least.integers);
}

template <class T>
double compute_as(const Call& call, Context& context, Report& report, bool& committed) {
  if (!call.is_lapack()) {
    BlasAdapter<T> adapter(call, context, report, committed);
    adapter.run();
    return adapter.share_of_devices();
  }
  const auto run = [&](auto&& adapter) {
    write_integer(call, call.info, 0, call.only_asks_for_work_size() ? 0 : adapter.run());
    tell_work_sizes<T>(call);
    return adapter.share_of_devices();
  };
  return call.is_spectral() ? run(SpectralAdapter<T>(call, context, report, committed))
                            : run(LapackAdapter<T>(call, context, report, committed));
}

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
                      [&]<class T>(T) { return compute_as<T>(call, context, report, committed); });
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
