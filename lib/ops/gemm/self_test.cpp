#include "ops/gemm/self_test.hpp"

#include <random>

#include "core/clock.hpp"
#include "ops/gemm/exact_product.hpp"

namespace hetero::detail {
namespace {

// Multiplies operands that lie as ExactProduct's do, one panel of k after another.
class Sample {
 public:
  Sample(const Connection& connection, GemmKernels& kernels, const Extent& size)
      : connection_(connection),
        kernels_(kernels),
        size_(size),
        element_(element_bytes(kernels.type())),
        ld_(round_up(size[row_axis], kernels.block(row_axis))),
        c_(allocate(result_bytes(kernels, size))) {}

  static Index result_bytes(const GemmKernels& kernels, const Extent& size) {
    return round_up(size[row_axis], kernels.block(row_axis)) *
           round_up(size[col_axis], kernels.block(col_axis)) * element_bytes(kernels.type());
  }

  static bool fits(const Connection& connection, const GemmKernels& kernels, const Extent& size) {
    const Index largest = std::max({kernels.packed_size(row_axis, size[row_axis], size[depth_axis]),
                                    kernels.packed_size(col_axis, size[col_axis], size[depth_axis]),
                                    result_bytes(kernels, size)});
    return largest <= connection.traits.largest_buffer &&
           5 * largest <= connection.settings.memory_on(connection.traits);
  }

  void load(const std::byte* a, const std::byte* b, Range depth) {
    depth_ = depth;
    for (const Axis axis : {row_axis, col_axis}) {
      const Index line = size_[axis] * element_;
      const SharedBuffer raw = allocate(depth.size() * line);
      connection_.compute_queue.enqueueWriteBuffer(*raw, CL_TRUE, 0, depth.size() * line,
                                                   (axis == row_axis ? a : b) + depth.begin * line);
      panels_[axis] = {allocate(kernels_.packed_size(axis, size_[axis], depth.size()))};
      kernels_.pack(launcher(), axis, {raw, 0, size_[axis], depth.size(), 1, size_[axis], axis == col_axis},
                    panels_[axis]);
      events_.back().wait();
    }
  }

  // Returns the kernel's seconds: by the host's clock, if the driver does not time it.
  double multiply() {
    const double began = now();
    kernels_.multiply(launcher(), panels_[0], panels_[1], size_[row_axis], size_[col_axis], depth_.size(),
                      *c_, depth_.begin > 0);
    const cl::Event& event = events_.back();
    event.wait();
    const cl_ulong start = event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    const cl_ulong end = event.getProfilingInfo<CL_PROFILING_COMMAND_END>();
    return end > start + 100 ? double(end - start) * 1e-9 : now() - began;
  }

  void check(const ExactProduct& product) const {
    std::vector<std::byte> result(ld_ * size_[col_axis] * element_);
    connection_.compute_queue.enqueueReadBuffer(*c_, CL_TRUE, 0, result.size(), result.data());
    product.check(result.data(), ld_);
  }

 private:
  [[nodiscard]] SharedBuffer allocate(Index bytes) const {
    return std::make_shared<cl::Buffer>(connection_.context, CL_MEM_READ_WRITE, bytes);
  }
  Launcher launcher() { return {connection_.compute_queue, events_}; }

  const Connection& connection_;
  GemmKernels& kernels_;
  Extent size_;
  Index element_;
  Index ld_;
  SharedBuffer c_;
  Range depth_;
  std::array<PackedPanel, 2> panels_;
  std::vector<cl::Event> events_;
};

// One launch of this size, and a shallow one that adds to it. Returns the first one's seconds.
double test(const Connection& connection, GemmKernels& kernels, const Extent& size) {
  const Index depth = size[depth_axis];
  constexpr Index added_depth = 5;
  const ExactProduct product(kernels.type(), {size[row_axis], size[col_axis], depth + added_depth},
                             kernels.rounds_to_tf32());
  Sample sample(connection, kernels, size);
  sample.load(product.operand(row_axis), product.operand(col_axis), {0, depth});
  const double seconds = sample.multiply();
  sample.load(product.operand(row_axis), product.operand(col_axis), {depth, depth + added_depth});
  const double added_seconds = sample.multiply();
  sample.check(product);
  return std::min(seconds, added_seconds * double(depth) / added_depth);  // a first launch may compile
}

// On a GPU, more than one block, and deep enough to use every slot of local memory twice.
Extent quick_size(const Connection& connection, const GemmKernels& kernels) {
  if (connection.traits.info.kind == DeviceKind::cpu) return {67, 67, 19};
  const Index side = std::max(kernels.block(row_axis), kernels.block(col_axis)) + 3;
  return {side, side, 83};
}

// The median of up to `runs`. Full mantissas draw more power than whole numbers do, and so run slower.
double time_on_fractions(const Connection& connection, GemmKernels& kernels, const Extent& size,
                         std::size_t runs) {
  Sample sample(connection, kernels, size);
  with_type(kernels.type(), [&]<class T>(T) {
    using Real = decltype(std::abs(T{}));
    std::vector<Real> values(std::max(size[row_axis], size[col_axis]) * size[depth_axis] * sizeof(T) /
                             sizeof(Real));
    std::minstd_rand random;
    for (Real& value : values) value = Real(double(random()) / std::minstd_rand::max() - 0.5);
    const auto* bytes = reinterpret_cast<const std::byte*>(values.data());
    sample.load(bytes, bytes, {0, size[depth_axis]});
  });
  std::vector<double> seconds;
  for (double total = 0; seconds.size() < runs && total < 1;)
    total += seconds.emplace_back(sample.multiply());
  std::ranges::sort(seconds);
  return seconds[(seconds.size() - 1) / 2];
}

double gflops_of(const GemmKernels& kernels, const Extent& size, double seconds) {
  return flops_per_point(kernels.type()) * double(size[0] * size[1] * size[2]) / seconds * 1e-9;
}

}  // namespace

void quick_self_test(const Connection& connection, GemmKernels& kernels) {
  test(connection, kernels, quick_size(connection, kernels));
}

void full_self_test(const Connection& connection, GemmKernels& kernels) {
  // The next is four times larger. A simulator stops early, and the check of first tiles covers the rest.
  constexpr double long_enough = 0.25;
  constexpr Index widest = 1100;
  const Extent quick = quick_size(connection, kernels);
  const double quick_seconds = test(connection, kernels, quick);
  const auto grow = [&](const auto& next) {
    double seconds = quick_seconds;
    for (Extent size = quick; seconds < long_enough && next(size) != size;) {
      size = next(size);
      if (!Sample::fits(connection, kernels, size)) return;
      seconds = test(connection, kernels, size);
    }
  };
  grow([](Extent size) { return Extent{size[0], size[1], std::min(4 * size[2], deepest_panel)}; });
  grow([=](Extent size) {
    return Extent{std::min(2 * size[0], widest), std::min(2 * size[1], widest), size[2]};
  });
}

double time_multiply(const Connection& connection, GemmKernels& kernels, const Extent& size) {
  test(connection, kernels, {size[0], size[1], std::max<Index>(size[2], 3)});
  return gflops_of(kernels, size, time_on_fractions(connection, kernels, size, 7));
}

double time_briefly(const Connection& connection, GemmKernels& kernels) {
  Extent size{2048 / reals_per_element(kernels.type()), 2048, 64};
  while (size[row_axis] > widest_block && !Sample::fits(connection, kernels, size))
    size = {size[0] / 2, size[1] / 2, size[2]};
  double seconds = time_on_fractions(connection, kernels, size, 3);
  const Extent deeper{size[0], size[1], 512};
  if (seconds < 1e-3 && Sample::fits(connection, kernels, deeper))
    seconds = time_on_fractions(connection, kernels, size = deeper, 5);
  return gflops_of(kernels, size, seconds);
}

}  // namespace hetero::detail
