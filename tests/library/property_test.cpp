// Seeded random calls through every kernel, on the CPU and on the devices.
#include <hetero/diagnostics.hpp>

#include "api/validate.hpp"
#include "cpu/cpu_worker.hpp"
#include "cpu/instruction_set.hpp"
#include "ops/gemm/tuning_file.hpp"
#include "support/contexts.hpp"
#include "support/devices.hpp"
#include "support/random_call.hpp"

namespace hetero::test {
namespace {

template <class T>
class Property : public testing::Test {
 protected:
  static void check_random_calls(Context& context, unsigned first_seed, unsigned count,
                                 const std::string& kernel = "") {
    double device_share = 0;
    for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
      RandomCall call(seed, 2e7);
      Report report;
      ASSERT_TRUE(call.check_on<T>(context, {.report = &report, .split = call.fixed_split(0.2)}))
          << "seed " << seed;
      ASSERT_EQ(report.workers.at(1).failure, std::nullopt) << "seed " << seed;
      EXPECT_NEAR(report.workers[0].share + report.workers[1].share, 1, 1e-9);
      if (!kernel.empty() && report.workers[1].share > 0) {
        EXPECT_EQ(report.workers[1].kernel, kernel);
      }
      device_share += report.workers[1].share / count;
    }
    EXPECT_GT(device_share, 0.2);
  }
};

TYPED_TEST_SUITE(Property, AllTypes, );

TYPED_TEST(Property, EveryCpuKernelOnAnyNumberOfThreads) {
  for (const detail::CpuKernel* kernel : detail::usable_cpu_kernels()) {
    detail::CpuWorker cpu(*kernel);
    for (unsigned seed = 0; seed < 40; ++seed) {
      const int threads = std::array{0, 1, 2, 3, 7}[seed % 5];
      const auto multiply = [&](auto alpha, auto a, auto b, auto beta, auto c) {
        const auto problem = detail::make_problem(detail::Types::of<TypeParam>(), alpha, a, b, beta, c);
        if (threads == 0) return cpu.multiply(problem);
        const auto tile = cpu.tile(problem, threads);
        std::vector<std::jthread> workers(tile->threads());
        for (int thread = 0; thread < tile->threads(); ++thread)
          workers[thread] = std::jthread([&, thread] { tile->work(thread, [] { return true; }); });
      };
      ASSERT_TRUE(RandomCall(seed, 2e7).check<TypeParam>(multiply)) << kernel->name << ", seed " << seed;
    }
  }
}

TYPED_TEST(Property, EveryCpuKernelOnAFewColumns) {
  using T = TypeParam;
  for (const detail::CpuKernel* kernel : detail::usable_cpu_kernels()) {
    for (unsigned seed = 0; seed < 20; ++seed) {
      const auto [m, k] = seed / 10 == 0 ? std::pair{1101, 67} : std::pair{67, 1101};
      Matrix<T> a(m, k, seed, seed % 2 == 0 ? Layout::col_major : Layout::row_major, 1);
      Matrix<T> b(k, 1 + seed % 5, seed, seed % 3 == 0 ? Layout::col_major : Layout::row_major, 1);
      Matrix<T> c(m, 1 + seed % 5, seed, Layout::col_major, 1);
      Matrix<T> expected = c;
      reference_gemm(T(2), a.view(), b.view(), T(-1), expected.view());
      detail::CpuWorker(*kernel).multiply(
          detail::make_problem(detail::Types::of<T>(), 2, a.view(), b.view(), -1, c.view()));
      ASSERT_TRUE(same(c, expected)) << kernel->name << ", seed " << seed;
    }
  }
}

TYPED_TEST(Property, AnySplitAndMemoryCap) {
  this->check_random_calls(device_context(), 100, 30);
  unsigned seed = 200;
  for (const std::string options : {"device_memory=1M", "device_memory=6M", "check=on"}) {
    Context context = context_with("devices=0 " + options);
    this->check_random_calls(context, seed += 100, 15);
  }
}

// A stored tuning is how a kernel is forced.
TYPED_TEST(Property, EveryKindOfDeviceKernel) {
  const detail::Traits device = all_devices().at(0);
  const detail::Arithmetic arithmetic{type_of<TypeParam>};
  std::set<std::string> tried;
  for (const detail::KernelSpec& spec : detail::default_specs(device, arithmetic)) {
    // The simplest fallback is tried too.
    if (!tried.insert(spec.name).second && spec.group_size() > 1) continue;
    const TemporaryFolder cache;
    ASSERT_TRUE(detail::save_tuning(cache.path(), device, arithmetic, spec));
    Context context = context_with("devices=0" + cache.as_cache());
    this->check_random_calls(context, 1000, 8, spec.name);
  }
  EXPECT_TRUE(tried.contains("portable"));
  EXPECT_EQ(tried.contains("vector"), device.info.kind == DeviceKind::cpu);
  EXPECT_TRUE(tried.contains("matrix-unit") || device.nvidia_capability != 90);
}

// A context whose CPU kernel lets the device begin first, for as long as `defers` is true.
class DeferringContext : public Context {
 public:
  static inline std::atomic<bool> defers = false;

  explicit DeferringContext(const std::string& options) : Context(made_with(options)) {
    current = this;
    defers = true;
  }

 private:
  static inline Context* current = nullptr;

  template <class Real>
  static void wrap(detail::RealKernel<Real>& kernel) {
    static const detail::RealKernel<Real> plain = kernel;
    kernel.multiply = [](auto... arguments) {
      defer();
      plain.multiply(arguments...);
    };
    kernel.multiply_thin = [](const auto& a, auto... rest) {
      defer();
      plain.multiply_thin(a, rest...);
    };
    kernel.multiply_small = [](const auto& product) {
      defer();
      plain.multiply_small(product);
    };
  }

  static void defer() {
    if (defers) let_the_device_begin(*current);
  }

  static Context made_with(const std::string& options) {
    static detail::CpuKernel kernel = detail::best_cpu_kernel();
    wrap(kernel.f32);
    wrap(kernel.f64);
    detail::cpu_kernel_under_test = &kernel;
    Context context = context_with(options);
    detail::cpu_kernel_under_test = nullptr;
    return context;
  }
};

TYPED_TEST(Property, AdaptiveCallsWithNoHistory) {
  DeferringContext context("devices=0 cache=off");
  context.prepare(type_of<TypeParam>);
  double device_share = 0;
  for (unsigned seed = 2000; seed < 2030; ++seed) {
    Report report;
    ASSERT_TRUE(RandomCall(seed, 1e8).check_on<TypeParam>(context, {.report = &report})) << "seed " << seed;
    ASSERT_EQ(report.workers.at(1).failure, std::nullopt);
    device_share += report.workers[1].share;
    DeferringContext::defers = device_share == 0;
  }
  EXPECT_GT(device_share, 0);
}

}  // namespace
}  // namespace hetero::test
