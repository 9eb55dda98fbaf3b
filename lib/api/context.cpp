#include <chrono>
#include <hetero/diagnostics.hpp>
#include <hetero/hetero.hpp>

#include "api/settings.hpp"
#include "api/validate.hpp"
#include "core/merge.hpp"
#include "cpu/cpu_worker.hpp"
#include "cpu/instruction_set.hpp"
#include "cpu/teams.hpp"
#include "system/cores.hpp"
#include "system/float_mode.hpp"

namespace hetero {

using namespace detail;

struct Context::State {
  explicit State(const Options& options)
      : threads(resolve(options).threads.value_or(allowed_cores())), team(make_tbb_team(threads)) {}

  void gemm(const Problem& problem, const CallOptions& call) {
    const auto start = std::chrono::steady_clock::now();
    const DefaultFloatMode mode;
    if (problem.flops() == 0 || problem.alpha == 0.0) {
      scale(problem);
    } else if (problem.flops() < 2 * flops_per_woken_thread) {
      cpu.multiply(problem);
    } else {
      const auto tile = cpu.tile(problem, threads);
      team->run(tile->threads(), [&](int thread) { tile->work(thread, [] { return true; }); });
    }
    if (call.report == nullptr) return;
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    *call.report = {type_name(problem.type),
                    problem.transposed ? problem.n : problem.m,
                    problem.transposed ? problem.m : problem.n,
                    problem.k,
                    seconds,
                    problem.flops() / seconds / 1e9,
                    {},
                    {{"CPU", WorkerKind::cpu, threads, cpu.kernel_name(), 1, seconds, {}, {}, {}}}};
  }

  int threads;
  std::unique_ptr<Team> team;
  CpuWorker cpu{*usable_cpu_kernels().front()};
};

Context::Context() : Context(Options{}) {}
Context::Context(const Options& options) : state_(std::make_unique<State>(options)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

#define HETERO_GEMM(T)                                                                               \
  void Context::gemm(T alpha, MatrixView<const T> a, MatrixView<const T> b, T beta, MatrixView<T> c, \
                     const CallOptions& call) {                                                      \
    state_->gemm(make_problem(type_of<T>, alpha, a, b, beta, c), call);                              \
  }
HETERO_GEMM(float)
HETERO_GEMM(double)
HETERO_GEMM(std::complex<float>)
HETERO_GEMM(std::complex<double>)

// This library has no device worker, so there is nothing to list, start, keep or pin.
std::vector<DeviceInfo> list_devices() { return {}; }
void Context::prepare(Type) {}
Kept Context::keep_lines(const void*, std::size_t, std::int64_t, std::int64_t, std::int64_t) { return {}; }
void* Context::allocate(std::size_t count, std::size_t size) {
  return allocate_aligned(count * size).release();
}
void Context::deallocate(void* memory) noexcept { FreeAligned{}(static_cast<std::byte*>(memory)); }
std::vector<KernelTrial> examine_kernels(int, Type, std::int64_t, const Options&) {
  throw Error(ErrorCode::device_not_found, "there is no OpenCL device");
}
KernelTrial tune(int, Type, double, const Options&, const std::function<void(const KernelTrial&)>&) {
  throw Error(ErrorCode::device_not_found, "there is no OpenCL device");
}

const char* version() noexcept { return HETERO_VERSION; }

}  // namespace hetero
