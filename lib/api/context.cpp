// The C++ interface.
#include <fmt/format.h>

#include "api/instance.hpp"
#include "api/options.hpp"
#include "opencl/pinned.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "platform/float_mode.hpp"
#include "platform/process.hpp"

namespace hetero {

using detail::Instance;

// A forked child gets an instance of its own. The parent's is left as it lies, since its threads are gone
// and its locks may be held.
struct Context::State {
  explicit State(const Options& options)
      : settings(detail::resolve(options)), current(new Instance(settings)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    if (current.load()->generation() == detail::fork_generation()) delete current;
  }

  Instance& instance() {
    Instance* seen = current.load(std::memory_order_acquire);
    if (seen->generation() == detail::fork_generation()) return *seen;
    auto fresh = std::make_unique<Instance>(settings);
    return current.compare_exchange_strong(seen, fresh.get()) ? *fresh.release() : *seen;
  }

  // Runs function(instance), in the default floating-point mode.
  template <class Function>
  static auto call(const std::unique_ptr<State>& state, Function function) {
    if (!state) throw Error(ErrorCode::invalid_argument, "this context has been moved from");
    const detail::DefaultFloatMode mode;
    try {
      return function(state->instance());
    } catch (const std::bad_alloc&) {
      // Made beforehand, since there may be no memory to make it with.
      throw Error(state->out_of_memory);
    }
  }

  template <class T>
  static void gemm(const std::unique_ptr<State>& state, T alpha, const MatrixView<const T>& a,
                   const MatrixView<const T>& b, T beta, const MatrixView<T>& c, const CallOptions& options) {
    call(state, [&](Instance& instance) {
      instance.gemm(detail::make_problem(type_of<T>, alpha, a, b, beta, c), options);
    });
  }

  const detail::Settings settings;
  const Error out_of_memory{ErrorCode::out_of_memory,
                            "the host is out of memory: free some, or work in smaller parts"};
  std::atomic<Instance*> current;
};

Context::Context() : Context(Options{}) {}
Context::Context(const Options& options) : state_(std::make_unique<State>(options)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

void Context::gemm(float alpha, MatrixView<const float> a, MatrixView<const float> b, float beta,
                   MatrixView<float> c, const CallOptions& call) {
  State::gemm(state_, alpha, a, b, beta, c, call);
}

void Context::gemm(double alpha, MatrixView<const double> a, MatrixView<const double> b, double beta,
                   MatrixView<double> c, const CallOptions& call) {
  State::gemm(state_, alpha, a, b, beta, c, call);
}

void Context::gemm(std::complex<float> alpha, MatrixView<const std::complex<float>> a,
                   MatrixView<const std::complex<float>> b, std::complex<float> beta,
                   MatrixView<std::complex<float>> c, const CallOptions& call) {
  State::gemm(state_, alpha, a, b, beta, c, call);
}

void Context::gemm(std::complex<double> alpha, MatrixView<const std::complex<double>> a,
                   MatrixView<const std::complex<double>> b, std::complex<double> beta,
                   MatrixView<std::complex<double>> c, const CallOptions& call) {
  State::gemm(state_, alpha, a, b, beta, c, call);
}

void Context::run_erased(const Job& job, const std::vector<detail::JobArgument>& arguments,
                         const detail::JobFunction& function) {
  State::call(state_, [&](Instance& instance) { instance.run(job, arguments, function); });
}

void Context::prepare(Type type) {
  detail::check_type(type);
  State::call(state_, [&](Instance& instance) {
    instance.executor().prepare(detail::gemm_program({type, state_->settings.precision}));
  });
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
  const auto devices = detail::await_devices(detail::resolve({}).for_devices().patience);
  std::vector<DeviceInfo> infos(devices.size());
  std::ranges::transform(devices, infos.begin(), &detail::Traits::info);
  return infos;
}

const char* version() noexcept { return HETERO_VERSION; }

}  // namespace hetero
