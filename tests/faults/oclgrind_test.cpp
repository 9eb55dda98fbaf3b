// Oclgrind as a driver: a second vendor's device, which also checks every access that a kernel makes.
#include <sstream>

#include "faults/rig.hpp"
#include "opencl/api.hpp"
#include "ops/gemm/emulation_kernels.hpp"
#include "ops/gemm/self_test.hpp"
#include "ops/gemm/tuning_file.hpp"
#include "support/decompositions.hpp"
#include "support/devices.hpp"

namespace hetero::test {
namespace {

class Oclgrind : public testing::Test {
 protected:
  // Oclgrind's findings go to its log, and change no status.
  static std::filesystem::path start_checking() {
    static const TemporaryFolder folder;
    use_drivers({HETERO_OCLGRIND_ICD});
    setenv("OCLGRIND_DATA_RACES", "1", 1);
    setenv("OCLGRIND_CHECK_API", "1", 1);
    setenv("OCLGRIND_LOG", (folder.path() / "log").c_str(), 1);
    return folder.path() / "log";
  }

  static std::string findings_in(const std::filesystem::path& log) {
    EXPECT_TRUE(std::filesystem::exists(log));
    std::ostringstream text;
    text << std::ifstream(log).rdbuf();
    return text.str();
  }

  // The log is begun afresh for each OpenCL context, so it is read while this one lives.
  template <class T>
  static void expect_clean(const detail::Traits& device, const detail::KernelSpec& spec,
                           const std::filesystem::path& log) {
    const TemporaryFolder cache;
    ASSERT_TRUE(detail::save_tuning(cache.path(), device, {type_of<T>}, spec));
    Context context = context_with("devices=0 timeout=600" + cache.as_cache());
    Product<T> product(35, 19, 21, T(-1), T(2));
    EXPECT_TRUE(product.run(context, all_on_device));
    EXPECT_TRUE(device_did(product.report, 0.999));
    EXPECT_EQ(product.report.workers.at(1).kernel, "portable");
    EXPECT_EQ(findings_in(log), "");
  }

  template <class T>
  static detail::KernelSpec spec_for_a_gpu(detail::Traits device) {
    device.info.kind = DeviceKind::gpu;
    return detail::default_specs(device, {type_of<T>}).at(0);
  }
};

TEST_F(Oclgrind, ThePortableKernelHasNoRaceAndStaysInBounds) {
  EXPECT_IN_FRESH_PROCESS([] {
    const auto log = start_checking();
    const detail::Traits device = all_devices().at(0);
    expect_clean<float>(device, spec_for_a_gpu<float>(device), log);
    expect_clean<std::complex<double>>(device, spec_for_a_gpu<double>(device), log);
  });
}

// With small work-groups, LU takes a launch for each column; with larger ones, it works in strips.
TEST_F(Oclgrind, TheDeviceBackendHasNoRaceAndStaysInBounds) {
  const auto expect_all_clean = []<class T>(T, const char* largest_group, Layout layout) {
    setenv("OCLGRIND_MAX_WGSIZE", largest_group, 1);
    const auto log = start_checking();
    const detail::Traits device = all_devices().at(0);
    const TemporaryFolder cache;
    ASSERT_TRUE(detail::save_tuning(cache.path(), device, {type_of<T>}, spec_for_a_gpu<T>(device)));
    Context context = context_with("devices=0 timeout=600" + cache.as_cache());
    constexpr Index n = 35;
    Matrix<T> given(n, n, 1, layout);
    for (Index i = 0; i < n; ++i) given(i, i) = 4 * n;
    const auto expect_as_on_cpu =
        [&](const std::function<void(MatrixView<T>, MatrixView<T>, const CallOptions&)>& routine) {
          std::array found{given, Matrix<T>(n, 9, 2, layout)};
          std::array expected = found;
          Report report;
          routine(expected[0].view(), expected[1].view(), {.split = Split::fixed(0)});
          routine(found[0].view(), found[1].view(), {.report = &report, .split = Split::fixed(1)});
          EXPECT_TRUE(device_did(report, 1));
          for (const int index : {0, 1})
            EXPECT_TRUE(same(found[index], expected[index], 1e-2)) << report.operation;
        };
    expect_as_on_cpu([&](auto a, auto b, const auto& call) {
      std::swap(stored_at(a, 0, 0), stored_at(a, n - 1, 0));
      EXPECT_EQ(context.solve(a, b, call), 0);
    });
    expect_as_on_cpu(
        [&](auto a, auto, const auto& call) { EXPECT_EQ(context.cholesky(Uplo::upper, a, call), 0); });
    expect_as_on_cpu(
        [&](auto a, auto, const auto& call) { EXPECT_EQ(context.invert(a.block(0, 0, 9, 9), call), 0); });
    expect_as_on_cpu([&](auto a, auto b, const auto& call) {
      context.trmm(Side::left, Uplo::upper, Diag::non_unit, T(2), a, b, call);
    });
    // With small work-groups, it has several of them. The other is so tall that its products are sliced.
    for (const auto& decomposition : all_decompositions<T>()) {
      const bool is_qr = decomposition.name == std::string("qr");
      Matrix<T> small(is_qr ? 260 : 20, is_qr ? 3 : largest_group == std::string("64") ? 18 : 5, 1, layout);
      small.fill_with_fractions(1);
      Report report;
      const auto found = decomposition.of(context, small, {.report = &report, .split = Split::fixed(1)});
      EXPECT_TRUE(device_did(report, 0.9));
      EXPECT_TRUE(same(found, decomposition.of(context, small, {.split = Split::fixed(0)}), 1e-3))
          << decomposition.name;
    }
    EXPECT_EQ(findings_in(log), "");
  };
  EXPECT_IN_FRESH_PROCESS([&] { expect_all_clean(std::complex<double>{}, "64", Layout::row_major); });
  EXPECT_IN_FRESH_PROCESS([&] { expect_all_clean(float{}, "256", Layout::col_major); });
}

TEST_F(Oclgrind, EmulationHasNoRaceAndStaysInBounds) {
  EXPECT_IN_FRESH_PROCESS([] {
    const auto log = start_checking();
    detail::Traits device = all_devices().at(0);
    device.info.kind = DeviceKind::gpu;
    const detail::Connection connection(device, {});
    for (const Type type : {Type::c128, Type::f32}) {
      const detail::Arithmetic arithmetic{type, Precision::strict, true};
      detail::EmulationKernels kernels(connection, default_specs(device, arithmetic).back(),
                                       default_specs(device, {type}).back(), arithmetic,
                                       detail::BuiltProgram::From::source);
      EXPECT_NO_THROW(time_multiply(connection, kernels, {5, 9, 203}));
    }
    EXPECT_EQ(findings_in(log), "");
  });
}

TEST_F(Oclgrind, TheLogShowsAFaultyKernel) {
  EXPECT_IN_FRESH_PROCESS([] {
    const auto log = start_checking();
    const cl::Context context(cl::Device(all_devices().at(0).id, true));
    const cl::Program program(context, "kernel void f(global int* x) { x[0] = get_global_id(0); x[9] = 1; }",
                              true);
    const cl::Buffer buffer(context, CL_MEM_READ_WRITE, sizeof(int));
    cl::Kernel kernel(program, "f");
    kernel.setArg(0, buffer);
    const cl::CommandQueue queue(context);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, {2}, {2});
    queue.finish();
    EXPECT_THAT(findings_in(log), testing::AllOf(HasSubstr("data race"), HasSubstr("Invalid write")));
  });
}

TEST_F(Oclgrind, WorksBesidePocl) {
  EXPECT_IN_FRESH_PROCESS([] {
    use_drivers({pocl_library(), HETERO_OCLGRIND_ICD});
    Context context = context_with("devices=all cache=off timeout=600");
    Product<double> product(40, 60, 8, -1, 2);
    EXPECT_TRUE(product.run(context, {.split = Split::weighted({1, 1, 1})}));
    for (const int worker : {0, 1, 2}) EXPECT_TRUE(device_did(product.report, 0.3, worker));
    EXPECT_NE(product.report.workers.at(1).name, product.report.workers.at(2).name);
  });
}

}  // namespace
}  // namespace hetero::test
