// Oclgrind as a driver: a second vendor's device, which also checks every access that a kernel makes.
#include <sstream>

#include "faults/rig.hpp"
#include "opencl/api.hpp"
#include "opencl/device_set.hpp"
#include "ops/gemm/emulation_kernels.hpp"
#include "ops/gemm/self_test.hpp"
#include "ops/gemm/tuning_file.hpp"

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
    const detail::Traits device = detail::await_devices({}).at(0);
    expect_clean<float>(device, spec_for_a_gpu<float>(device), log);
    expect_clean<std::complex<double>>(device, spec_for_a_gpu<double>(device), log);
  });
}

TEST_F(Oclgrind, SubstitutionHasNoRaceAndStaysInBounds) {
  EXPECT_IN_FRESH_PROCESS([] {
    const auto log = start_checking();
    const detail::Traits device = detail::await_devices({}).at(0);
    const TemporaryFolder cache;
    ASSERT_TRUE(detail::save_tuning(cache.path(), device, {Type::f32}, spec_for_a_gpu<float>(device)));
    Context context = context_with("devices=0 timeout=600" + cache.as_cache());
    for (const Layout layout : {Layout::col_major, Layout::row_major}) {
      const Uplo uplo = layout == Layout::col_major ? Uplo::lower : Uplo::upper;
      Matrix<float> t(10, 10, 1, layout);
      Matrix<float> b(10, 11, 2, layout);
      const Matrix<float> before = b;
      Report report;
      context.trmm(Side::left, uplo, Diag::unit, 1, t.view(), b.view(), {.split = Split::fixed(0)});
      context.trsm(Side::left, uplo, Diag::unit, 1, t.view(), b.view(),
                   {.report = &report, .split = Split::fixed(1)});
      EXPECT_TRUE(same(b, before));
      EXPECT_TRUE(device_did(report, 0.999));
    }
    EXPECT_EQ(findings_in(log), "");
  });
}

TEST_F(Oclgrind, EmulationHasNoRaceAndStaysInBounds) {
  EXPECT_IN_FRESH_PROCESS([] {
    const auto log = start_checking();
    detail::Traits device = detail::await_devices({}).at(0);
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
    const cl::Context context(cl::Device(detail::await_devices({}).at(0).id, true));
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
