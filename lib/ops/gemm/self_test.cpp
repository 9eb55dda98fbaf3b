#include "ops/gemm/self_test.hpp"

#include <random>

#include "core/clock.hpp"
#include "core/merge.hpp"
#include "ops/gemm/rounded_product.hpp"

namespace hetero::detail {
namespace {

// Multiplies operands that lie as ExactProduct's do, one panel of k after another.
class Sample {
 public:
  Sample(const Connection& connection, Multiplier& kernels, const Extent& size, bool emulates = true)
      : connection_(connection),
        kernels_(kernels),
        size_(size),
        ld_(round_up(size[row_axis], kernels.block(row_axis))),
        c_(allocate(kernels.sizes().result_bytes(size))) {
    if (!kernels.facts().converts()) return;
    scratch_ = {allocate(Scratch::tally_bytes), allocate(kernels.sizes().scratch_bytes(size))};
    kernels.begin(launcher(), scratch_, emulates);
  }

  static bool fits(const Connection& connection, const Multiplier& kernels, const Extent& size) {
    const PanelSizes sizes = kernels.sizes();
    const Index largest = std::max({sizes.panel_bytes(row_axis, size), sizes.panel_bytes(col_axis, size),
                                    sizes.result_bytes(size), sizes.scratch_bytes(size)});
    return largest <= connection.traits.largest_buffer &&
           5 * largest <= connection.settings.memory_on(connection.traits);
  }

  void load(const std::byte* a, const std::byte* b, Range depth) {
    depth_ = depth;
    raws_ = {};
    panels_ = {};
    for (const Axis axis : {row_axis, col_axis}) {
      const Index line = size_[axis] * element_bytes(kernels_.type());
      raws_[axis] = {allocate(depth.size() * line),
                     {kernels_.type(), nullptr, size_[axis], depth.size(), 1, size_[axis], axis == col_axis}};
      connection_.compute_queue.enqueueWriteBuffer(*raws_[axis].buffer, CL_TRUE, 0, depth.size() * line,
                                                   (axis == row_axis ? a : b) + depth.begin * line);
      panels_[axis] = {
          allocate(kernels_.sizes().panel_bytes(axis, {size_[row_axis], size_[col_axis], depth.size()})), 0,
          ceil_div(size_[axis], kernels_.block(axis))};
    }
    pack();
  }

  // These two return their kernels' seconds.
  double pack() {
    return timed([&] {
      for (const Axis axis : {row_axis, col_axis})
        kernels_.pack(launcher(), axis, raws_[axis], panels_[axis], scratch_);
    });
  }

  double multiply() {
    return timed([&] {
      kernels_.multiply(launcher(), panels_[0], panels_[1], {size_[row_axis], size_[col_axis], depth_.size()},
                        *c_, depth_.begin > 0, scratch_);
    });
  }

  // Whether emulation has fallen back on the native kernel, which would hide its own faults.
  bool has_redone() {
    if (!kernels_.facts().converts()) return false;
    float redone = 0;
    const SharedBuffer buffer = allocate(sizeof(redone));
    kernels_.end_tile(launcher(), scratch_, *buffer);
    connection_.compute_queue.enqueueReadBuffer(*buffer, CL_TRUE, 0, sizeof(redone), &redone);
    return redone != 0;
  }

  template <class Product>
  void check(const Product& product) const {
    std::vector<std::byte> result(ld_ * size_[col_axis] * element_bytes(sum_type(kernels_.type())));
    connection_.compute_queue.enqueueReadBuffer(*c_, CL_TRUE, 0, result.size(), result.data());
    product.check(result.data(), ld_);
  }

 private:
  // By the host's clock, if the driver does not time them.
  template <class Launch>
  double timed(Launch launch) {
    const double began = now();
    const std::size_t first = events_.size();
    launch();
    events_.back().wait();
    const cl_ulong start = events_[first].getProfilingInfo<CL_PROFILING_COMMAND_START>();
    const cl_ulong end = events_.back().getProfilingInfo<CL_PROFILING_COMMAND_END>();
    return end > start + 100 ? double(end - start) * 1e-9 : now() - began;
  }

  [[nodiscard]] SharedBuffer allocate(Index bytes) const {
    return std::make_shared<cl::Buffer>(connection_.context, CL_MEM_READ_WRITE, bytes);
  }
  Launcher launcher() { return {connection_.compute_queue, events_}; }

  const Connection& connection_;
  Multiplier& kernels_;
  Extent size_;
  Index ld_;
  SharedBuffer c_;
  Scratch scratch_;
  Range depth_;
  std::array<DeviceBlock, 2> raws_;
  std::array<PackedPanel, 2> panels_;
  std::vector<cl::Event> events_;
};

// `depth`, or as much more as an emulation needs to prove anything.
Index provable(const Multiplier& kernels, Index depth) {
  const Conversion* conversion = kernels.method().conversion;
  return conversion != nullptr ? std::max(depth, conversion->least_depth) : depth;
}

// What emulation is made to do natively.
enum class Redo { nothing, one_row, all };

// One launch of this size, and a shallow one that adds to it. Returns the first one's seconds.
double test(const Connection& connection, Multiplier& kernels, const Extent& size,
            Redo redo = Redo::nothing) {
  const Index depth = size[depth_axis];
  const Index added_depth = provable(kernels, 5);
  ExactProduct product(kernels.type(), {size[row_axis], size[col_axis], depth + added_depth},
                       kernels.method().exact);
  if (redo == Redo::one_row) product.spoil_first_row();
  Sample sample(connection, kernels, size, redo != Redo::all);
  sample.load(product.operand(row_axis), product.operand(col_axis), {0, depth});
  const double seconds = sample.multiply();
  sample.load(product.operand(row_axis), product.operand(col_axis), {depth, depth + added_depth});
  const double added_seconds = sample.multiply();
  sample.check(product);
  if (redo == Redo::nothing && sample.has_redone()) throw WrongResult("it failed to prove an exact product");
  return std::min(seconds,
                  added_seconds * double(depth) / double(added_depth));  // a first launch may compile
}

// On a GPU, more than one block, and deep enough to use every slot of local memory twice.
Extent quick_size(const Connection& connection, const Multiplier& kernels) {
  const Index side = std::max(kernels.block(row_axis), kernels.block(col_axis)) + 3;
  const Extent size{side, side, provable(kernels, 83 * kernels.spec().word(kernels.arithmetic()).terms)};
  const bool has_room = !kernels.arithmetic().emulated || Sample::fits(connection, kernels, size);
  if (connection.traits.info.kind != DeviceKind::cpu && has_room) return size;
  return {67, 67, provable(kernels, 19)};
}

void test_rounding(const Connection& connection, Multiplier& kernels) {
  const Extent size{16, 16, provable(kernels, 1)};
  const RoundedProduct product(kernels.type(), size);
  Sample sample(connection, kernels, size);
  sample.load(product.operand(row_axis), product.operand(col_axis), {0, size[depth_axis]});
  sample.multiply();
  sample.check(product);
  if (sample.has_redone()) throw WrongResult("it failed to prove a product of positive numbers");
}

void test_emulation(const Connection& connection, Multiplier& kernels) {
  if (!kernels.arithmetic().emulated) return;
  test(connection, kernels, quick_size(connection, kernels), Redo::all);
  // One row among so many is redone entry by entry.
  test(connection, kernels, {128, 3, provable(kernels, 5)}, Redo::one_row);
  // Sums of residues are exact.
  if (!is_double(kernels.type())) test_rounding(connection, kernels);
}

// The median of up to `runs`. Full mantissas draw more power than whole numbers do, and so run slower.
double time_on_fractions(const Connection& connection, Multiplier& kernels, const Extent& size,
                         std::size_t runs, double packing_share = 0) {
  Sample sample(connection, kernels, size);
  with_type(sum_type(kernels.type()), [&]<class T>(T) {
    using Real = decltype(std::abs(T{}));
    std::vector<Real> values(std::max(size[row_axis], size[col_axis]) * size[depth_axis] * sizeof(T) /
                             sizeof(Real));
    std::minstd_rand random;
    for (Real& value : values) value = Real(double(random()) / std::minstd_rand::max() - 0.5);
    const Index count = std::ssize(values) / reals_per_element(kernels.type());
    std::vector<std::byte> stored(count * element_bytes(kernels.type()));
    store_as(kernels.type(), reinterpret_cast<const std::byte*>(values.data()), count, stored.data());
    sample.load(stored.data(), stored.data(), {0, size[depth_axis]});
  });
  std::vector<double> seconds;
  for (double total = 0; seconds.size() < runs && total < 1;)
    total +=
        seconds.emplace_back((packing_share > 0 ? packing_share * sample.pack() : 0) + sample.multiply());
  std::ranges::sort(seconds);
  return seconds[(seconds.size() - 1) / 2];
}

double gflops_of(const Multiplier& kernels, const Extent& size, double seconds) {
  return flops_per_point(kernels.type()) * double(size[0] * size[1] * size[2]) / seconds * 1e-9;
}

Extent filling_size(const Connection& connection, const Multiplier& kernels, Index depth) {
  Extent size{2048 / reals_per_element(kernels.type()), 2048, depth};
  while (size[row_axis] > widest_block && !Sample::fits(connection, kernels, size))
    size = {size[0] / 2, size[1] / 2, depth};
  while (size[depth_axis] > 64 && !Sample::fits(connection, kernels, size)) size[depth_axis] /= 2;
  return size;
}

}  // namespace

void quick_self_test(const Connection& connection, Multiplier& kernels) {
  test(connection, kernels, quick_size(connection, kernels));
  test_emulation(connection, kernels);
}

void full_self_test(const Connection& connection, Multiplier& kernels) {
  // The next is four times larger. A simulator stops early, and the check of first tiles covers the rest.
  // Depth gets longer, since that is where drivers for CPUs go wrong.
  constexpr double deep_enough_seconds = 1;
  constexpr double wide_enough_seconds = 0.25;
  constexpr Index widest = 1100;
  const Extent quick = quick_size(connection, kernels);
  const double quick_seconds = test(connection, kernels, quick);
  test_emulation(connection, kernels);
  const auto grow = [&](double long_enough, const auto& next) {
    double seconds = quick_seconds;
    for (Extent size = quick; seconds < long_enough && next(size) != size;) {
      size = next(size);
      if (!Sample::fits(connection, kernels, size)) return;
      seconds = test(connection, kernels, size);
    }
  };
  grow(deep_enough_seconds, [](Extent size) {
    return Extent{size[0], size[1], std::min(4 * size[2], deepest_panel)};
  });
  grow(wide_enough_seconds, [=](Extent size) {
    return Extent{std::min(2 * size[0], widest), std::min(2 * size[1], widest), size[2]};
  });
}

double time_multiply(const Connection& connection, Multiplier& kernels, const Extent& size) {
  test(connection, kernels, {size[0], size[1], provable(kernels, std::max<Index>(size[2], 3))});
  return gflops_of(kernels, size, time_on_fractions(connection, kernels, size, 7));
}

double time_briefly(const Connection& connection, Multiplier& kernels) {
  Extent size = filling_size(connection, kernels, 64);
  double seconds = time_on_fractions(connection, kernels, size, 3);
  const Extent deeper{size[0], size[1], 512};
  if (seconds < 1e-3 && Sample::fits(connection, kernels, deeper))
    seconds = time_on_fractions(connection, kernels, size = deeper, 5);
  return gflops_of(kernels, size, seconds);
}

double time_with_packing(const Connection& connection, Multiplier& kernels, const Extent& product) {
  const Extent size = filling_size(connection, kernels,
                                   std::min(product[depth_axis], 4096 / reals_per_element(kernels.type())));
  const double share = std::min(1.0, double(size[col_axis]) / double(product[col_axis]));
  return gflops_of(kernels, size, time_on_fractions(connection, kernels, size, 5, share));
}

}  // namespace hetero::detail
