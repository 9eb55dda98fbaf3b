// The C++ interface: C = alpha * A * B + beta * C, split between OpenCL devices and CPU threads.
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

// A call in flight. It waits in its destructor, but only wait() tells of an error.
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
}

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
