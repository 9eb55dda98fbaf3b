#include "gemm/self_test.hpp"

#include <fmt/format.h>

#include <random>

namespace hetero::detail {
namespace {

// The product of one random matrix and its adjoint, on the device.
template <class T>
class Sample {
 public:
  // Small whole numbers multiply exactly in every precision. Timing needs full mantissas, which draw more
  // power.
  Sample(const Connection& connection, GemmKernels& kernels, Index size, Index depth, bool whole_numbers)
      : connection_(connection),
        kernels_(kernels),
        size_(size),
        depth_(depth),
        values_(size * depth),
        ld_(round_up(size, kernels.block(row_axis))),
        a_{allocate(kernels.packed_size(row_axis, size, depth))},
        b_{allocate(kernels.packed_size(col_axis, size, depth))},
        c_(allocate(ld_ * round_up(size, kernels.block(col_axis)) * sizeof(T))) {
    std::minstd_rand random;
    using Real = decltype(std::abs(T{}));
    for (Real& value :
         std::span(reinterpret_cast<Real*>(values_.data()), values_.size() * sizeof(T) / sizeof(Real))) {
      value = whole_numbers ? Real(int(random() % 9) - 4)
                            : Real(double(random()) / std::minstd_rand::max() - 0.5);
    }
    const Lease raw = allocate(values_.size() * sizeof(T));
    connection.compute_queue.enqueueWriteBuffer(*raw, CL_TRUE, 0, values_.size() * sizeof(T), values_.data());
    kernels.pack(launcher(), row_axis, {raw, size, depth, 1, size, false}, a_);
    kernels.pack(launcher(), col_axis, {raw, size, depth, 1, size, true}, b_);
  }

  // Returns the kernel's seconds.
  double multiply(bool accumulate) {
    kernels_.multiply(launcher(), a_, b_, size_, size_, depth_, *c_, accumulate);
    events_.back().wait();
    const cl_ulong start = events_.back().template getProfilingInfo<CL_PROFILING_COMMAND_START>();
    return double(std::max<cl_ulong>(
               1, events_.back().template getProfilingInfo<CL_PROFILING_COMMAND_END>() - start)) *
           1e-9;
  }

  // Compares every row_step-th row of these columns with `factor` times the product.
  void check(Range cols, Index row_step, double factor, double tolerance) const {
    std::vector<T> result(ld_ * cols.size());
    connection_.compute_queue.enqueueReadBuffer(*c_, CL_TRUE, cols.begin * ld_ * sizeof(T),
                                                result.size() * sizeof(T), result.data());
    for (Index j = cols.begin; j < cols.end; ++j) {
      for (Index i = j % row_step; i < size_; i += row_step) {
        const Scalar found = result[i + (j - cols.begin) * ld_];
        const Scalar right = factor * dot(i, j);
        if (std::norm(found - right) <= tolerance * tolerance) continue;
        throw std::runtime_error(fmt::format("it failed its self-test, with {} in place of {} at ({}, {})",
                                             found.real(), right.real(), i, j));
      }
    }
  }

 private:
  [[nodiscard]] Lease allocate(std::size_t bytes) const {
    return std::make_shared<cl::Buffer>(connection_.context, CL_MEM_READ_WRITE, bytes);
  }
  Launcher launcher() { return {connection_.compute_queue, events_}; }

  [[nodiscard]] Scalar dot(Index i, Index j) const {
    double real = 0;
    double imag = 0;
    for (Index p = 0; p < depth_; ++p) {
      const Scalar x = values_[i + p * size_];
      const Scalar y = values_[j + p * size_];
      real += x.real() * y.real() + x.imag() * y.imag();
      imag += x.imag() * y.real() - x.real() * y.imag();
    }
    return {real, imag};
  }

  const Connection& connection_;
  GemmKernels& kernels_;
  Index size_;
  Index depth_;
  std::vector<T> values_;
  Index ld_;
  PackedPanel a_;
  PackedPanel b_;
  Lease c_;
  std::vector<cl::Event> events_;
};

}  // namespace

void self_test(const Connection& connection, GemmKernels& kernels) {
  // On a GPU, more than one block, and deep enough to use every slot of local memory twice.
  const bool on_cpu = connection.traits.info.kind == DeviceKind::cpu;
  const Index size = on_cpu ? 67 : std::max(kernels.block(row_axis), kernels.block(col_axis)) + 3;
  const Index depth = on_cpu ? 19 : 83;
  with_type(kernels.type(), [&]<class T>(T) {
    Sample<T> sample(connection, kernels, size, depth, true);
    sample.multiply(false);
    sample.multiply(true);
    sample.check({0, size}, 1, 2, 0);
  });
}

double time_multiply(const Connection& connection, GemmKernels& kernels, Index size) {
  return with_type(kernels.type(), [&]<class T>(T) {
    Sample<T> sample(connection, kernels, size, size, false);
    std::vector<double> seconds{sample.multiply(false)};
    for (double total = seconds[0]; seconds.size() < 7 && total < 1;)
      total += seconds.emplace_back(sample.multiply(false));
    // Wide enough for tf32, and far below what a missed or doubled stage would add.
    const double tolerance = 1e-3 * std::sqrt(double(size));
    for (const Index col : {Index{0}, size / 3, size - 1})
      sample.check({col, col + 1}, std::min<Index>(size, 37), 1, tolerance);
    std::ranges::sort(seconds);
    return flops_per_point(kernels.type()) * std::pow(double(size), 3) / seconds[(seconds.size() - 1) / 2] *
           1e-9;
  });
}

}  // namespace hetero::detail
