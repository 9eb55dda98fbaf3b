// The C++ interface: products, solves and factorisations, split between OpenCL devices and CPU threads.
#pragma once

#include <hetero/export.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hetero/error.hpp>
#include <hetero/options.hpp>
#include <hetero/report.hpp>
#include <hetero/view.hpp>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

namespace hetero {

enum class DeviceKind { gpu, accelerator, cpu };

struct DeviceInfo {
  int index = 0;  // as the option `devices` counts
  std::string name;
  std::string vendor;
  std::string platform;
  std::string driver;
  DeviceKind kind = DeviceKind::gpu;
  int compute_units = 0;
  std::uint64_t memory_bytes = 0;
  bool has_fp64 = false;
};

// Every OpenCL device, GPUs first. Empty if there is none. Starts the drivers.
HETERO_API std::vector<DeviceInfo> list_devices();

HETERO_API const char* version() noexcept;

struct CallOptions {
  Report* report = nullptr;
  std::optional<Split> split{};  // overrides the context's
  // Gets the finished part, rising to 1, on the calling thread. An exception from it ends the call.
  std::function<void(double)> progress{};
  // A stopped call throws Error with the code `stopped`. Parts of C then hold unfinished values.
  std::stop_token stop{};
  Trace* trace = nullptr;
};

// While this lives, the matrix given to Context::keep stays on the devices and must not change.
class Kept {
 public:
  Kept() = default;

 private:
  friend class Context;
  explicit Kept(std::shared_ptr<const void> handle) : handle_(std::move(handle)) {}
  std::shared_ptr<const void> handle_;
};

// A call in flight. It waits in its destructor. If it has failed and wait() was never called, that ends the
// process, unless it was stopped or an exception is on its way.
class HETERO_API Operation {
 public:
  // One that is done.
  Operation() noexcept;
  Operation(Operation&&) noexcept;
  Operation& operator=(Operation&&) noexcept;
  ~Operation();

  // Whether wait() would return at once.
  [[nodiscard]] bool done() const noexcept;
  // Throws what the blocking call would have. The call's progress callback runs here.
  void wait();
  // Asks it to stop, as CallOptions::stop does, and returns at once. Safe from any thread.
  void cancel() noexcept;

 private:
  friend class Context;
  struct State;
  std::unique_ptr<State> state_;
};

// See <hetero/job.hpp>.
struct Job;
struct Part;
namespace detail {
struct JobArgument;

// The matrix that a routine writes decides the type of the other arguments.
template <class T>
using Factor = std::type_identity_t<T>;
template <class T>
using RealFactor = decltype(std::abs(T{}));
template <class T>
using Input = std::type_identity_t<MatrixView<const T>>;

struct RoutineCall {
  enum Routine {
    symm,
    hemm,
    syrk,
    herk,
    syr2k,
    her2k,
    trmm,
    trsm,
    lu,
    lu_solve,
    cholesky,
    cholesky_solve,
    invert,
    invert_factors
  };

  Routine routine = symm;
  Type type = Type::f64;
  AnyView result{};
  AnyView a{};
  AnyView b{};
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  Uplo uplo = Uplo::lower;
  Side side = Side::left;
  Diag diag = Diag::non_unit;
  std::span<const std::int64_t> pivots{};
};
}  // namespace detail

// Owns the workers and what has been learned of their speed. Make one and keep it. Calls may come from
// several threads at once.
class HETERO_API Context {
 public:
  Context();
  // Throws if an option is bad, or names a device that is not there.
  explicit Context(const Options& options);
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  // A is m x k, B is k x n and C is m x n. C must not overlap A or B. With beta == 0, C is not read; with
  // alpha == 0, A and B are not. Bad arguments throw Error and leave C untouched.
  void gemm(float alpha, MatrixView<const float> a, MatrixView<const float> b, float beta,
            MatrixView<float> c, const CallOptions& call = {});
  void gemm(double alpha, MatrixView<const double> a, MatrixView<const double> b, double beta,
            MatrixView<double> c, const CallOptions& call = {});
  void gemm(std::complex<float> alpha, MatrixView<const std::complex<float>> a,
            MatrixView<const std::complex<float>> b, std::complex<float> beta,
            MatrixView<std::complex<float>> c, const CallOptions& call = {});
  void gemm(std::complex<double> alpha, MatrixView<const std::complex<double>> a,
            MatrixView<const std::complex<double>> b, std::complex<double> beta,
            MatrixView<std::complex<double>> c, const CallOptions& call = {});

  // The same for each matrix of three batches, which have as many. No two Cs may overlap.
  void gemm(float alpha, BatchView<const float> a, BatchView<const float> b, float beta, BatchView<float> c,
            const CallOptions& call = {});
  void gemm(double alpha, BatchView<const double> a, BatchView<const double> b, double beta,
            BatchView<double> c, const CallOptions& call = {});
  void gemm(std::complex<float> alpha, BatchView<const std::complex<float>> a,
            BatchView<const std::complex<float>> b, std::complex<float> beta,
            BatchView<std::complex<float>> c, const CallOptions& call = {});
  void gemm(std::complex<double> alpha, BatchView<const std::complex<double>> a,
            BatchView<const std::complex<double>> b, std::complex<double> beta,
            BatchView<std::complex<double>> c, const CallOptions& call = {});

  // Starts a product, and returns at once. Until done() or wait() has told of its end, leave its matrices,
  // report and trace alone: a product that writes what it uses, or reads what it writes, is refused.
  [[nodiscard]] Operation gemm_async(float alpha, MatrixView<const float> a, MatrixView<const float> b,
                                     float beta, MatrixView<float> c, const CallOptions& call = {});
  [[nodiscard]] Operation gemm_async(double alpha, MatrixView<const double> a, MatrixView<const double> b,
                                     double beta, MatrixView<double> c, const CallOptions& call = {});
  [[nodiscard]] Operation gemm_async(std::complex<float> alpha, MatrixView<const std::complex<float>> a,
                                     MatrixView<const std::complex<float>> b, std::complex<float> beta,
                                     MatrixView<std::complex<float>> c, const CallOptions& call = {});
  [[nodiscard]] Operation gemm_async(std::complex<double> alpha, MatrixView<const std::complex<double>> a,
                                     MatrixView<const std::complex<double>> b, std::complex<double> beta,
                                     MatrixView<std::complex<double>> c, const CallOptions& call = {});

  // The same three for A and B of Half or of BFloat16. C is of their type or of float. Sums are in float, and
  // are rounded to C's type once.
  template <class A, class B, class C>
  requires detail::HalfProduct<A, B, C>
  void gemm(float alpha, MatrixView<A> a, MatrixView<B> b, float beta, MatrixView<C> c,
            const CallOptions& call = {}) {
    gemm_erased(detail::Types::of<A, C>(), alpha, a, b, beta, c, call);
  }
  template <class A, class B, class C>
  requires detail::HalfProduct<A, B, C>
  void gemm(float alpha, BatchView<A> a, BatchView<B> b, float beta, BatchView<C> c,
            const CallOptions& call = {}) {
    gemm_erased(detail::Types::of<A, C>(), alpha, a, b, beta, c, call);
  }
  template <class A, class B, class C>
  requires detail::HalfProduct<A, B, C>
  [[nodiscard]] Operation gemm_async(float alpha, MatrixView<A> a, MatrixView<B> b, float beta,
                                     MatrixView<C> c, const CallOptions& call = {}) {
    return gemm_async_erased(detail::Types::of<A, C>(), alpha, a, b, beta, c, call);
  }

  // The rest of BLAS level 3. For op(A), pass a.transposed() or a.adjoint(); `uplo` is that of the view as
  // given.

  // C = alpha * A * B + beta * C with a symmetric A, or B * A from the right. In hemm, A is Hermitian.
  template <Element T>
  void symm(Side side, Uplo uplo, detail::Factor<T> alpha, detail::Input<T> a, detail::Input<T> b,
            detail::Factor<T> beta, MatrixView<T> c, const CallOptions& call = {}) {
    run_routine({Routine::symm, type_of<T>, c, a, b, alpha, beta, uplo, side}, call);
  }
  template <Element T>
  void hemm(Side side, Uplo uplo, detail::Factor<T> alpha, detail::Input<T> a, detail::Input<T> b,
            detail::Factor<T> beta, MatrixView<T> c, const CallOptions& call = {}) {
    run_routine({Routine::hemm, type_of<T>, c, a, b, alpha, beta, uplo, side}, call);
  }

  // A triangle of C = alpha * A * A' + beta * C, for an n x k matrix A. A' is the transpose; in herk, the
  // adjoint.
  template <Element T>
  void syrk(Uplo uplo, detail::Factor<T> alpha, detail::Input<T> a, detail::Factor<T> beta, MatrixView<T> c,
            const CallOptions& call = {}) {
    run_routine({Routine::syrk, type_of<T>, c, a, {}, alpha, beta, uplo}, call);
  }
  template <Element T>
  void herk(Uplo uplo, detail::RealFactor<T> alpha, detail::Input<T> a, detail::RealFactor<T> beta,
            MatrixView<T> c, const CallOptions& call = {}) {
    run_routine({Routine::herk, type_of<T>, c, a, {}, alpha, beta, uplo}, call);
  }

  // Likewise for C = alpha * A * B' + (alpha * A * B')' + beta * C.
  template <Element T>
  void syr2k(Uplo uplo, detail::Factor<T> alpha, detail::Input<T> a, detail::Input<T> b,
             detail::Factor<T> beta, MatrixView<T> c, const CallOptions& call = {}) {
    run_routine({Routine::syr2k, type_of<T>, c, a, b, alpha, beta, uplo}, call);
  }
  template <Element T>
  void her2k(Uplo uplo, detail::Factor<T> alpha, detail::Input<T> a, detail::Input<T> b,
             detail::RealFactor<T> beta, MatrixView<T> c, const CallOptions& call = {}) {
    run_routine({Routine::her2k, type_of<T>, c, a, b, alpha, beta, uplo}, call);
  }

  // B = alpha * A * B with a triangular A, or B * A from the right. In trsm, A's inverse takes its place.
  template <Element T>
  void trmm(Side side, Uplo uplo, Diag diag, detail::Factor<T> alpha, detail::Input<T> a, MatrixView<T> b,
            const CallOptions& call = {}) {
    run_routine({Routine::trmm, type_of<T>, b, a, {}, alpha, 0, uplo, side, diag}, call);
  }
  template <Element T>
  void trsm(Side side, Uplo uplo, Diag diag, detail::Factor<T> alpha, detail::Input<T> a, MatrixView<T> b,
            const CallOptions& call = {}) {
    run_routine({Routine::trsm, type_of<T>, b, a, {}, alpha, 0, uplo, side, diag}, call);
  }

  // Factorisations work in place, in LAPACK's format, and return its `info`: 0, or the first column, counted
  // from 1, whose pivot is zero (for Cholesky, not positive).

  // A = P * L * U, as getrf. It fills min(rows, cols) pivots, which count rows from 1.
  template <Element T>
  [[nodiscard]] std::int64_t lu(MatrixView<T> a, std::span<std::int64_t> pivots,
                                const CallOptions& call = {}) {
    return run_routine({.routine = Routine::lu, .type = type_of<T>, .result = a, .pivots = pivots}, call);
  }

  // Overwrites B with the X for which A * X = B, or X * A = B from the right.
  template <Element T>
  void lu_solve(Side side, detail::Input<T> factors, std::span<const std::int64_t> pivots, MatrixView<T> b,
                const CallOptions& call = {}) {
    run_routine({.routine = Routine::lu_solve,
                 .type = type_of<T>,
                 .result = b,
                 .a = factors,
                 .side = side,
                 .pivots = pivots},
                call);
  }
  template <Element T>
  void lu_solve(detail::Input<T> factors, std::span<const std::int64_t> pivots, MatrixView<T> b,
                const CallOptions& call = {}) {
    lu_solve(Side::left, factors, pivots, b, call);
  }

  // A = L * adjoint(L), or adjoint(U) * U, as potrf.
  template <Element T>
  [[nodiscard]] std::int64_t cholesky(Uplo uplo, MatrixView<T> a, const CallOptions& call = {}) {
    return run_routine({.routine = Routine::cholesky, .type = type_of<T>, .result = a, .uplo = uplo}, call);
  }

  // Overwrites B with the X for which A * X = B.
  template <Element T>
  void cholesky_solve(Uplo uplo, detail::Input<T> factor, MatrixView<T> b, const CallOptions& call = {}) {
    run_routine(
        {.routine = Routine::cholesky_solve, .type = type_of<T>, .result = b, .a = factor, .uplo = uplo},
        call);
  }

  // Overwrites a matrix, or the factors that lu() made of it, with its inverse. A singular one is left
  // factored.
  template <Element T>
  [[nodiscard]] std::int64_t invert(MatrixView<T> a, const CallOptions& call = {}) {
    return run_routine({Routine::invert, type_of<T>, a}, call);
  }
  template <Element T>
  [[nodiscard]] std::int64_t invert(MatrixView<T> factors, std::span<const std::int64_t> pivots,
                                    const CallOptions& call = {}) {
    return run_routine(
        {.routine = Routine::invert_factors, .type = type_of<T>, .result = factors, .pivots = pivots}, call);
  }

  // Splits a kernel of your own. Needs <hetero/job.hpp>.
  template <class Function, class... Arguments>
  void run(const Job& job, const Function& function, const Arguments&... arguments);

  // Starts the devices and builds their kernels now. Otherwise that happens in the background, while the
  // CPU carries the first large calls alone.
  void prepare(Type type);

  // Frees the device, pinned and scratch memory that is held only to make later calls quicker.
  void trim();

  // Lets calls that use this matrix as A or B upload it only once.
  template <class T>
  [[nodiscard]] Kept keep(MatrixView<T> matrix) {
    const bool by_columns = matrix.layout() == Layout::col_major;
    return keep_lines(matrix.data(), sizeof(T), by_columns ? matrix.rows() : matrix.cols(),
                      by_columns ? matrix.cols() : matrix.rows(), matrix.ld());
  }

 private:
  template <class T>
  friend class PinnedAllocator;
  struct State;
  using Routine = detail::RoutineCall::Routine;

  void gemm_erased(detail::Types types, std::complex<double> alpha, const detail::AnyView& a,
                   const detail::AnyView& b, std::complex<double> beta, const detail::AnyView& c,
                   const CallOptions& call);
  void gemm_erased(detail::Types types, std::complex<double> alpha, const detail::AnyBatch& a,
                   const detail::AnyBatch& b, std::complex<double> beta, const detail::AnyBatch& c,
                   const CallOptions& call);
  Operation gemm_async_erased(detail::Types types, std::complex<double> alpha, const detail::AnyView& a,
                              const detail::AnyView& b, std::complex<double> beta, const detail::AnyView& c,
                              const CallOptions& call);
  std::int64_t run_routine(const detail::RoutineCall& routine, const CallOptions& call);
  void run_erased(const Job& job, const std::vector<detail::JobArgument>& arguments,
                  const std::function<void(Part, void* const*)>& function);
  Kept keep_lines(const void* data, std::size_t element_bytes, std::int64_t length, std::int64_t lines,
                  std::int64_t ld);
  void* allocate(std::size_t count, std::size_t element_bytes);
  static void deallocate(void* memory) noexcept;

  std::unique_ptr<State> state_;
};

// For containers whose memory the context's GPU reads without staging; plain memory when there is no GPU.
// The context must be alive, and not moved, whenever the container allocates.
template <class T>
class PinnedAllocator {
 public:
  using value_type = T;

  PinnedAllocator(Context& context) noexcept : context_(&context) {}
  template <class Other>
  PinnedAllocator(const PinnedAllocator<Other>& other) noexcept : context_(other.context_) {}

  [[nodiscard]] T* allocate(std::size_t count) {
    return static_cast<T*>(context_->allocate(count, sizeof(T)));
  }
  static void deallocate(T* memory, std::size_t /*count*/) noexcept { Context::deallocate(memory); }
  friend bool operator==(const PinnedAllocator&, const PinnedAllocator&) noexcept { return true; }

 private:
  template <class Other>
  friend class PinnedAllocator;
  Context* context_;
};

}  // namespace hetero
