// The C++ interface: products, solves and factorisations, split between OpenCL devices and CPU threads.
#pragma once

#include <hetero/export.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hetero/detail/routines.hpp>
#include <hetero/error.hpp>
#include <hetero/options.hpp>
#include <hetero/report.hpp>
#include <hetero/view.hpp>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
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

class Context;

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
template <class T>
using Numbers = std::type_identity_t<std::span<T>>;
template <class T>
using Output = MatrixView<std::remove_const_t<T>>;
template <class T>
using Reals = std::span<RealFactor<std::remove_const_t<T>>>;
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
    detail::Routines::symm(*this, type_of<T>, false, side, uplo, alpha, a, b, beta, c, call);
  }
  template <Element T>
  void hemm(Side side, Uplo uplo, detail::Factor<T> alpha, detail::Input<T> a, detail::Input<T> b,
            detail::Factor<T> beta, MatrixView<T> c, const CallOptions& call = {}) {
    detail::Routines::symm(*this, type_of<T>, true, side, uplo, alpha, a, b, beta, c, call);
  }

  // A triangle of C = alpha * A * A' + beta * C, for an n x k matrix A. A' is the transpose; in herk, the
  // adjoint.
  template <Element T>
  void syrk(Uplo uplo, detail::Factor<T> alpha, detail::Input<T> a, detail::Factor<T> beta, MatrixView<T> c,
            const CallOptions& call = {}) {
    detail::Routines::syrk(*this, type_of<T>, false, uplo, alpha, a, nullptr, beta, c, call);
  }
  template <Element T>
  void herk(Uplo uplo, detail::RealFactor<T> alpha, detail::Input<T> a, detail::RealFactor<T> beta,
            MatrixView<T> c, const CallOptions& call = {}) {
    detail::Routines::syrk(*this, type_of<T>, true, uplo, alpha, a, nullptr, beta, c, call);
  }

  // Likewise for C = alpha * A * B' + (alpha * A * B')' + beta * C.
  template <Element T>
  void syr2k(Uplo uplo, detail::Factor<T> alpha, detail::Input<T> a, detail::Input<T> b,
             detail::Factor<T> beta, MatrixView<T> c, const CallOptions& call = {}) {
    const detail::AnyView second(b);
    detail::Routines::syrk(*this, type_of<T>, false, uplo, alpha, a, &second, beta, c, call);
  }
  template <Element T>
  void her2k(Uplo uplo, detail::Factor<T> alpha, detail::Input<T> a, detail::Input<T> b,
             detail::RealFactor<T> beta, MatrixView<T> c, const CallOptions& call = {}) {
    const detail::AnyView second(b);
    detail::Routines::syrk(*this, type_of<T>, true, uplo, alpha, a, &second, beta, c, call);
  }

  // B = alpha * A * B with a triangular A, or B * A from the right. In trsm, A's inverse takes its place.
  template <Element T>
  void trmm(Side side, Uplo uplo, Diag diag, detail::Factor<T> alpha, detail::Input<T> a, MatrixView<T> b,
            const CallOptions& call = {}) {
    detail::Routines::trsm(*this, type_of<T>, false, side, uplo, diag, alpha, a, b, call);
  }
  template <Element T>
  void trsm(Side side, Uplo uplo, Diag diag, detail::Factor<T> alpha, detail::Input<T> a, MatrixView<T> b,
            const CallOptions& call = {}) {
    detail::Routines::trsm(*this, type_of<T>, true, side, uplo, diag, alpha, a, b, call);
  }

  // Factorisations work in place, in LAPACK's format, and return its `info`: 0, or the first column, counted
  // from 1, whose pivot is zero (for Cholesky, not positive).

  // A = P * L * U, as getrf. It fills min(rows, cols) pivots, which count rows from 1.
  template <Element T>
  [[nodiscard]] std::int64_t lu(MatrixView<T> a, std::span<std::int64_t> pivots,
                                const CallOptions& call = {}) {
    return detail::Routines::lu(*this, type_of<T>, a, pivots, call);
  }

  // Overwrites B with the X for which A * X = B, or X * A = B from the right.
  template <Element T>
  void lu_solve(Side side, detail::Input<T> factors, std::span<const std::int64_t> pivots, MatrixView<T> b,
                const CallOptions& call = {}) {
    detail::Routines::lu_solve(*this, type_of<T>, side, factors, pivots, b, call);
  }
  template <Element T>
  void lu_solve(detail::Input<T> factors, std::span<const std::int64_t> pivots, MatrixView<T> b,
                const CallOptions& call = {}) {
    lu_solve(Side::left, factors, pivots, b, call);
  }

  // Overwrites B with the X for which A * X = B, and A with its LU factors, as gesv. If A is singular, B is
  // left as it was.
  template <Element T>
  [[nodiscard]] std::int64_t solve(MatrixView<T> a, MatrixView<T> b, const CallOptions& call = {}) {
    return detail::Routines::solve(*this, type_of<T>, a, std::nullopt, b, call);
  }

  // A = L * adjoint(L), or adjoint(U) * U, as potrf.
  template <Element T>
  [[nodiscard]] std::int64_t cholesky(Uplo uplo, MatrixView<T> a, const CallOptions& call = {}) {
    return detail::Routines::cholesky(*this, type_of<T>, uplo, a, call);
  }

  // Overwrites B with the X for which A * X = B.
  template <Element T>
  void cholesky_solve(Uplo uplo, detail::Input<T> factor, MatrixView<T> b, const CallOptions& call = {}) {
    detail::Routines::cholesky_solve(*this, type_of<T>, uplo, factor, b, call);
  }

  // Overwrites the factor with that triangle of A's inverse, as potri. One with a zero on its diagonal is
  // left as it was.
  template <Element T>
  [[nodiscard]] std::int64_t cholesky_invert(Uplo uplo, MatrixView<T> factor, const CallOptions& call = {}) {
    return detail::Routines::cholesky_invert(*this, type_of<T>, uplo, factor, call);
  }

  // Overwrites a matrix, or the factors that lu() made of it, with its inverse. A singular one is left
  // factored.
  template <Element T>
  [[nodiscard]] std::int64_t invert(MatrixView<T> a, const CallOptions& call = {}) {
    return detail::Routines::invert(*this, type_of<T>, a, call);
  }
  template <Element T>
  [[nodiscard]] std::int64_t invert(MatrixView<T> factors, std::span<const std::int64_t> pivots,
                                    const CallOptions& call = {}) {
    return detail::Routines::invert_factors(*this, type_of<T>, factors, pivots, call);
  }

  // A = L * D * adjoint(L), or the same with U, for a Hermitian matrix that need not be definite, as sytrf or
  // hetrf. It fills a pivot for each row.
  template <Element T>
  [[nodiscard]] std::int64_t ldl(Uplo uplo, MatrixView<T> a, std::span<std::int64_t> pivots,
                                 const CallOptions& call = {}) {
    return detail::Routines::ldl(*this, type_of<T>, true, uplo, a, pivots, call);
  }

  // Overwrites B with the X for which A * X = B.
  template <Element T>
  void ldl_solve(Uplo uplo, detail::Input<T> factors, std::span<const std::int64_t> pivots, MatrixView<T> b,
                 const CallOptions& call = {}) {
    detail::Routines::ldl_solve(*this, type_of<T>, true, uplo, factors, pivots, b, call);
  }

  // A = Q * R, as geqrf. R takes the upper triangle. Q is a product of min(rows, cols) reflectors, each of
  // which takes a column below the diagonal and one number of `tau`.
  template <Element T>
  void qr(MatrixView<T> a, detail::Numbers<T> tau, const CallOptions& call = {}) {
    detail::Routines::qr(*this, type_of<T>, a, tau, call);
  }

  // Overwrites the factors with as many of Q's columns, as orgqr. Columns beyond those of `tau` are not read.
  template <Element T>
  void form_q(MatrixView<T> factors, detail::Numbers<const T> tau, const CallOptions& call = {}) {
    detail::Routines::form_q(*this, type_of<T>, factors, tau, call);
  }

  // C = op(Q) * C, or C * op(Q) from the right, as ormqr.
  template <Element T>
  void apply_q(Side side, Op op, detail::Input<T> factors, detail::Numbers<const T> tau, MatrixView<T> c,
               const CallOptions& call = {}) {
    detail::Routines::apply_q(*this, type_of<T>, side, op, factors, tau, c, call);
  }

  // The next four keep A, unless you give its own memory for the vectors. An empty view skips vectors. If A
  // is not finite, the results are NaN and `info` is 1.

  // The eigenvalues of a Hermitian matrix in rising order, and its eigenvectors as columns, as syevd.
  template <class T>
  requires Element<std::remove_const_t<T>>
  [[nodiscard]] std::int64_t eigh(Uplo uplo, MatrixView<T> a, detail::Reals<T> values,
                                  detail::Output<T> vectors, const CallOptions& call = {}) {
    detail::Subset all;
    return detail::Routines::eigh(*this, type_of<std::remove_const_t<T>>, uplo, a, values, vectors, all,
                                  detail::Deflation::tight, call);
  }

  // The same for A * x = value * B * x, as sygvd. B becomes its Cholesky factor. If it has none, `info` is
  // its order plus that of cholesky().
  template <Element T>
  [[nodiscard]] std::int64_t eigh(Uplo uplo, detail::Input<T> a, MatrixView<T> b, detail::Reals<T> values,
                                  detail::Output<T> vectors, const CallOptions& call = {}) {
    return detail::Routines::generalised_eigh(*this, type_of<T>, detail::Pencil::ax_is_bx, uplo, a, b, values,
                                              vectors, detail::Deflation::tight, call);
  }

  // A = U * diag(values) * Vh with falling values, as gesdd. U and Vh are each thin or full, as their sizes
  // say.
  template <class T>
  requires Element<std::remove_const_t<T>>
  [[nodiscard]] std::int64_t svd(MatrixView<T> a, detail::Reals<T> values, detail::Output<T> u,
                                 detail::Output<T> vh, const CallOptions& call = {}) {
    return detail::Routines::svd(*this, type_of<std::remove_const_t<T>>, a, values, u, vh,
                                 detail::Deflation::tight, call);
  }

  // Overwrites B's first rows with the shortest X that brings A * X nearest to B, as gelsd. B has as many
  // rows as A's longer side. Singular values up to `cutoff` times the largest count as zero; the type's
  // roundoff stands in for a cutoff that is not between 0 and 1. Returns the rank, or -1 if A is not finite.
  template <Element T>
  std::int64_t least_squares(detail::Input<T> a, MatrixView<T> b, detail::Reals<T> values, double cutoff,
                             const CallOptions& call = {}) {
    return detail::Routines::least_squares(*this, type_of<T>, a, b, values, cutoff, call);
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
  friend class detail::Routines;
  struct State;

  void gemm_erased(detail::Types types, std::complex<double> alpha, const detail::AnyView& a,
                   const detail::AnyView& b, std::complex<double> beta, const detail::AnyView& c,
                   const CallOptions& call);
  void gemm_erased(detail::Types types, std::complex<double> alpha, const detail::AnyBatch& a,
                   const detail::AnyBatch& b, std::complex<double> beta, const detail::AnyBatch& c,
                   const CallOptions& call);
  Operation gemm_async_erased(detail::Types types, std::complex<double> alpha, const detail::AnyView& a,
                              const detail::AnyView& b, std::complex<double> beta, const detail::AnyView& c,
                              const CallOptions& call);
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
