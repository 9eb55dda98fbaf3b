// The C++ interface.
#include "api/context_state.hpp"
#include "opencl/pinned.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/routine/backends.hpp"

namespace hetero {

using detail::AnyBatch;
using detail::AnyView;
using detail::Instance;
using detail::Scalar;
using detail::Types;

struct Operation::State : Instance::Started {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    if (!call) return;
    call->abandon();
    claim->released = true;
  }
};

Operation::Operation() noexcept = default;
Operation::Operation(Operation&&) noexcept = default;
Operation& Operation::operator=(Operation&&) noexcept = default;
Operation::~Operation() = default;

bool Operation::done() const noexcept {
  if (state_ && !state_->call->done()) return false;
  if (state_) state_->claim->released = true;
  return true;
}

void Operation::wait() {
  if (!state_) return;
  const std::unique_ptr<State, decltype([](auto* state) { state->claim->released = true; })> afterwards(
      state_.get());
  try {
    state_->call->wait();
  } catch (const std::bad_alloc&) {
    throw Error(detail::out_of_memory());
  }
}

void Operation::cancel() noexcept {
  if (state_) state_->call->cancel();
}

Context::Context() : Context(Options{}) {}
Context::Context(const Options& options) : state_(std::make_unique<State>(options)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

void Context::gemm(float alpha, MatrixView<const float> a, MatrixView<const float> b, float beta,
                   MatrixView<float> c, const CallOptions& call) {
  gemm_erased(Types::of<float>(), alpha, a, b, beta, c, call);
}

void Context::gemm(double alpha, MatrixView<const double> a, MatrixView<const double> b, double beta,
                   MatrixView<double> c, const CallOptions& call) {
  gemm_erased(Types::of<double>(), alpha, a, b, beta, c, call);
}

void Context::gemm(std::complex<float> alpha, MatrixView<const std::complex<float>> a,
                   MatrixView<const std::complex<float>> b, std::complex<float> beta,
                   MatrixView<std::complex<float>> c, const CallOptions& call) {
  gemm_erased(Types::of<std::complex<float>>(), alpha, a, b, beta, c, call);
}

void Context::gemm(std::complex<double> alpha, MatrixView<const std::complex<double>> a,
                   MatrixView<const std::complex<double>> b, std::complex<double> beta,
                   MatrixView<std::complex<double>> c, const CallOptions& call) {
  gemm_erased(Types::of<std::complex<double>>(), alpha, a, b, beta, c, call);
}

void Context::gemm(float alpha, BatchView<const float> a, BatchView<const float> b, float beta,
                   BatchView<float> c, const CallOptions& call) {
  gemm_erased(Types::of<float>(), alpha, a, b, beta, c, call);
}

void Context::gemm(double alpha, BatchView<const double> a, BatchView<const double> b, double beta,
                   BatchView<double> c, const CallOptions& call) {
  gemm_erased(Types::of<double>(), alpha, a, b, beta, c, call);
}

void Context::gemm(std::complex<float> alpha, BatchView<const std::complex<float>> a,
                   BatchView<const std::complex<float>> b, std::complex<float> beta,
                   BatchView<std::complex<float>> c, const CallOptions& call) {
  gemm_erased(Types::of<std::complex<float>>(), alpha, a, b, beta, c, call);
}

void Context::gemm(std::complex<double> alpha, BatchView<const std::complex<double>> a,
                   BatchView<const std::complex<double>> b, std::complex<double> beta,
                   BatchView<std::complex<double>> c, const CallOptions& call) {
  gemm_erased(Types::of<std::complex<double>>(), alpha, a, b, beta, c, call);
}

Operation Context::gemm_async(float alpha, MatrixView<const float> a, MatrixView<const float> b, float beta,
                              MatrixView<float> c, const CallOptions& call) {
  return gemm_async_erased(Types::of<float>(), alpha, a, b, beta, c, call);
}

Operation Context::gemm_async(double alpha, MatrixView<const double> a, MatrixView<const double> b,
                              double beta, MatrixView<double> c, const CallOptions& call) {
  return gemm_async_erased(Types::of<double>(), alpha, a, b, beta, c, call);
}

Operation Context::gemm_async(std::complex<float> alpha, MatrixView<const std::complex<float>> a,
                              MatrixView<const std::complex<float>> b, std::complex<float> beta,
                              MatrixView<std::complex<float>> c, const CallOptions& call) {
  return gemm_async_erased(Types::of<std::complex<float>>(), alpha, a, b, beta, c, call);
}

Operation Context::gemm_async(std::complex<double> alpha, MatrixView<const std::complex<double>> a,
                              MatrixView<const std::complex<double>> b, std::complex<double> beta,
                              MatrixView<std::complex<double>> c, const CallOptions& call) {
  return gemm_async_erased(Types::of<std::complex<double>>(), alpha, a, b, beta, c, call);
}

void Context::gemm_erased(Types types, Scalar alpha, const AnyView& a, const AnyView& b, Scalar beta,
                          const AnyView& c, const CallOptions& call) {
  detail::raise_float_flags(State::call(state_, [&](Instance& instance) {
    return instance.gemm(make_problem(types, alpha, a, b, beta, c), call);
  }));
}

void Context::gemm_erased(Types types, Scalar alpha, const AnyBatch& a, const AnyBatch& b, Scalar beta,
                          const AnyBatch& c, const CallOptions& call) {
  detail::raise_float_flags(State::call(state_, [&](Instance& instance) {
    return instance.gemm(make_batch(types, alpha, a, b, beta, c), call);
  }));
}

Operation Context::gemm_async_erased(Types types, Scalar alpha, const AnyView& a, const AnyView& b,
                                     Scalar beta, const AnyView& c, const CallOptions& call) {
  return State::call(state_, [&](Instance& instance) {
    Operation operation;
    operation.state_ = std::make_unique<Operation::State>();
    static_cast<Instance::Started&>(*operation.state_) =
        instance.gemm_async(make_problem(types, alpha, a, b, beta, c), call);
    return operation;
  });
}

void Context::run_erased(const Job& job, const std::vector<detail::JobArgument>& arguments,
                         const detail::JobFunction& function) {
  State::call(state_, [&](Instance& instance) { instance.run(job, arguments, function); });
}

void Context::prepare(Type type) {
  detail::check_type(type);
  State::call(state_, [&](Instance& instance) {
    // tf32 is for gemm alone.
    for (const Precision precision : {state_->settings.precision, Precision::strict})
      instance.executor().prepare(detail::gemm_program({type, precision}));
    if (!detail::is_half(type)) detail::prepare_device_backend(instance.executor(), type);
  });
}

void detail::Routines::start_early(Context& context) {
  Context::State::call(context.state_,
                       [](Instance& instance) { start_backends_early(instance.executor(), Type::f64); });
}

void detail::Routines::await_drivers() { DriverThread::await_submitted(); }

void Context::trim() {
  State::call(state_, [](Instance& instance) { instance.trim(); });
}

Kept Context::keep_lines(const void* data, std::size_t element_bytes, std::int64_t length, std::int64_t lines,
                         std::int64_t ld) {
  const auto matrix =
      detail::checked_lines("the kept matrix", data, detail::Index(element_bytes), length, lines, ld);
  return Kept(State::call(state_, [&](Instance& instance) { return instance.kept().add(matrix); }));
}

void* Context::allocate(std::size_t count, std::size_t element_bytes) {
  if (count > std::size_t(PTRDIFF_MAX) / 2 / element_bytes) throw std::bad_array_new_length();
  detail::Device* device =
      State::call(state_, [](Instance& instance) { return instance.executor().first_gpu(); });
  return detail::allocate_pinned(device, count * element_bytes);
}

void Context::deallocate(void* memory) noexcept { detail::free_pinned(memory); }

std::vector<DeviceInfo> list_devices() {
  const auto devices = detail::await_devices(detail::resolve({}).for_devices());
  std::vector<DeviceInfo> infos(devices.size());
  std::ranges::transform(devices, infos.begin(), &detail::Traits::info);
  return infos;
}

const char* version() noexcept { return HETERO_VERSION; }

}  // namespace hetero
