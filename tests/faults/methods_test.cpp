// The methods on drivers that alter their kernels: to break them, or to simulate NVIDIA's matrix units.
#include <fstream>
#include <hetero/diagnostics.hpp>
#include <opencl_sources.hpp>

#include "faults/rig.hpp"
#include "support/devices.hpp"
#include "support/hard_products.hpp"
#include "support/matrix_units.hpp"

namespace hetero::test {
namespace {

using Methods = OnMock;

TEST_F(Methods, HardProductsGoWrongWithoutTheProof) {
  // The self-test has other depths, and would notice.
  mock::offer(
      {{.name = "no proof",
        .edit = {"return allowed >= 0 &&", "return depth == 600 || depth == 100 || allowed >= 0 &&"}}});
  Context context = context_with("devices=0 emulation=on cache=off");
  const auto wrong_ones = [&]<class T>(T) {
    std::vector<std::string> names;
    for (const HardProduct& product : hard_products<T>()) {
      // The check of first tiles would catch the coarsest errors, and rest the device.
      advance_clock(1000);
      if (std::strstr(product.check<T>(context).message(), "an error of") != nullptr)
        names.emplace_back(product.name);
    }
    return names;
  };
  const auto expected = testing::IsSupersetOf({"widely log-normal", "the same with a narrower D",
                                               "a large value that meets a zero", "one row like that",
                                               "a permutation", "bands that meet in one term"});
  EXPECT_THAT(wrong_ones(0.0), expected);
  EXPECT_THAT(wrong_ones(0.0F), expected);
}

TEST_F(Methods, AnEmulationThatFailsItsSelfTestGivesWayToNativeArithmetic) {
  mock::offer({{.name = "rounds wrongly", .edit = {"kept = leading >> 11", "kept = leading >> 12 << 1"}}});
  Context context = context_with("devices=0 emulation=on cache=off");
  Product<double> product(40, 40, 40);
  EXPECT_TRUE(product.run(context, all_on_device));
  EXPECT_TRUE(device_did(product.report, 1));
  EXPECT_EQ(product.report.workers[1].method, "native");

  const KernelTrial trial = examine_kernels(0, Type::f64, 32, {.emulation = Emulation::on}).back();
  EXPECT_EQ(trial.name, "portable-narrow-residue");
  EXPECT_THAT(trial.failure, Optional(HasSubstr("failed its self-test")));
}

TEST_F(Methods, TheSelfTestNoticesAFaultInTheProofInRedoingOrInRounding) {
  const auto failure_with = [](const char* text, const char* replacement) {
    mock::offer({{.name = replacement, .edit = {text, replacement}}});
    return examine_kernels(0, Type::f32, 32, {.emulation = Emulation::on}).back().failure;
  };
  EXPECT_EQ(failure_with("[place] = sum;", "[place] = sum; // sound"), std::nullopt);
  EXPECT_THAT(failure_with("[place] = sum;", "[place] = sum + 1;"),
              Optional(HasSubstr("failed its self-test")));
  // As a device would that flushes denormal halves.
  EXPECT_THAT(
      failure_with("return vload_half8(0, (const half*)&bits);",
                   "const float8 x = vload_half8(0, (const half*)&bits); return fabs(x) < 0x1p-14f ? 0 : x;"),
      Optional(HasSubstr("units of rounding error")));
  EXPECT_THAT(failure_with("return allowed >= 0 &&", "return true ||"),
              Optional(HasSubstr("failed its self-test")));
}

TEST_F(Methods, HalvesCrossTheLinkAsSixteenBits) {
  constexpr Index n = 256;
  const std::vector ones(n * n, Half(1));
  std::vector<float> c(n * n);
  Context context = context_with("devices=0 split=1");
  context.prepare(Type::f16);
  mock::take_tally();
  context.gemm(1, col_major(ones.data(), n, n), row_major(ones.data(), n, n), 0, col_major(c.data(), n, n));
  EXPECT_EQ(mock::tally().uploaded_bytes, std::uint64_t{2} * n * n * 2);
  EXPECT_THAT(c, testing::Each(n));
}

TEST_F(Methods, EmulationGivesWayWhereItsBuffersDoNotFit) {
  mock::offer({{.largest_buffer = 200 << 10}});
  Context context = context_with("devices=0 emulation=on");
  Product<double> product(200, 200, 100);
  EXPECT_TRUE(product.run(context, all_on_device));
  EXPECT_TRUE(device_did(product.report, 1));
  EXPECT_EQ(product.report.workers[1].method, "native");
}

TEST_F(Methods, SelfTestsStayWithinDeviceMemory) {
  const TemporaryFolder cache;
  const auto method_within = [&](std::uint64_t memory, auto product) {
    mock::take_tally();
    Context context =
        context_with("devices=0 emulation=on device_memory=" + std::to_string(memory) + cache.as_cache());
    EXPECT_TRUE(product.run(context, all_on_device));
    EXPECT_LE(mock::tally().peak_device_bytes, memory);
    return product.report.workers.at(1).method;
  };
  const Product<std::complex<double>> product(9, 9, 9);
  EXPECT_EQ(method_within(1 << 20, product), "native");
  EXPECT_EQ(method_within(4 << 20, product), "residue");
  EXPECT_EQ(method_within(4 << 20, Product<std::complex<float>>(9, 9, 9)), "split");
}

TEST_F(Methods, ADeviceWithNoRoomToTimeAnEmulationMultipliesNatively) {
  mock::offer({{.claims_gpu = true, .nvidia_capability = 75}});
  const TemporaryFolder cache;
  const detail::DeviceSettings settings{.cache = cache.path(), .memory_cap = 4 << 20};
  detail::DeviceSettings native_only = settings;
  native_only.emulation = Emulation::off;
  build_best_kernels(detail::Connection(all_devices().at(0), native_only), {Type::f64});
  const detail::Connection connection(all_devices().at(0), settings);
  // The native kernel's self-test needs fewer buffers, and the timing comes next.
  mock::inject({.function = "clCreateBuffer", .after = 10});
  EXPECT_FALSE(build_best_kernels(connection, {Type::f64})->emulation.kernels);
  EXPECT_EQ(mock::tally().last_struck, "clCreateBuffer");
}

class Emulating : public OnEachRoute {};
TEST_ON_EACH_ROUTE(Emulating);

TEST_P(Emulating, StaysWithinItsMemoryAndSurvivesALostDevice) {
  constexpr std::uint64_t memory = 6 << 20;
  Context context = context_with("devices=0 emulation=on device_memory=" + std::to_string(memory));
  Product<double> product(300, 280, 200, 2, -1);
  context.prepare(Type::f64);
  mock::take_tally();
  EXPECT_TRUE(product.run(context, all_on_device));
  EXPECT_TRUE(device_did(product.report, 1));
  EXPECT_EQ(product.report.workers[1].method, "residue");
  EXPECT_LE(mock::tally().peak_device_bytes, memory);
  EXPECT_EQ(mock::tally().refusals, 0);

  mock::inject({.function = "clEnqueueNDRangeKernel", .after = 40});
  EXPECT_TRUE(product.run(context, all_on_device));
  EXPECT_THAT(product.report.workers[1].failure, Optional(HasSubstr("clEnqueueNDRangeKernel")));
}

class SimulatedUnits : public OnMock {
 protected:
  void SetUp() override {
    const char* driver = std::getenv("MOCK_REAL_DRIVER");
    if (driver == nullptr || std::strstr(driver, "intel") == nullptr)
      GTEST_SKIP() << "it needs the sub-groups of Intel's runtime";
    std::ifstream file(HETERO_SIMULATED_PTX);
    const std::string simulation(std::istreambuf_iterator<char>(file), {});
    card_ = {.claims_gpu = true,
             .clock_mhz = 1000,
             .nvidia_capability = 90,
             .edit = {detail::source::ptx, simulation}};
    mock::offer({card_});
  }

  // For the kernels that define `macro`. Many planes or steps of a large block take too long to simulate.
  void offer_with_small_blocks(const std::string& macro = "PLANES") {
    card_.edit.second += "#if " + macro + " && BLOCK_M > 64\n#error too large\n#endif\n";
    mock::offer({card_});
  }

  // With more memory, the self-tests would grow too large to simulate. The runtime needs oneTBB's other
  // threads.
  const std::string options_ = "devices=0 device_memory=6M threads=1 ";
  const TemporaryFolder cache_;
  mock::DeviceSpec card_;
};

TEST_F(SimulatedUnits, PassTheSelfTestsOfEachWordAndInstruction) {
  self_test_matrix_units(75, {Type::f16}, 1);
  self_test_matrix_units(80, {Type::f64}, 1);
  self_test_matrix_units(90, {Type::f32, Precision::tf32}, 1);
  self_test_matrix_units(90, {Type::bf16}, 1);
}

TEST_F(SimulatedUnits, KeepEachEntryWithinItsBound) {
  offer_with_small_blocks();
  Context context = context_with(options_ + "emulation=on" + cache_.as_cache());
  for (const HardProduct& product : hard_products<double>()) EXPECT_TRUE(product.check<double>(context));
  for (const HardProduct& product : hard_products<float>()) EXPECT_TRUE(product.check<float>(context));
}

TEST_F(SimulatedUnits, TakeTwoStagesWhereLessThan48KiBAreGranted) {
  card_.nvidia_capability = 89;
  card_.granted_local_bytes = 47 << 10;
  card_.slow_options = "-DPATCH=1$";  // so that the kernels draw
  mock::offer({card_});
  const detail::Connection connection(all_devices().at(0),
                                      {.cache = {}, .memory_cap = 6 << 20, .emulation = Emulation::off});
  for (const auto& [type, block] : {std::pair{Type::f16, 128}, {Type::f64, 64}}) {
    const detail::KernelSpec spec = build_best_kernels(connection, {type})->direct.kernels->spec();
    EXPECT_EQ(spec["BLOCK_M"], block);
    EXPECT_EQ(spec["STAGES"], 2);
  }
}

// A tile in doubt would be replaced by the CPU's, which does not round towards zero.
TEST_F(SimulatedUnits, TheirRoundingOfLongSumsOfHalvesRaisesNoDoubt) {
  card_.slow_options = "-DPATCH=1$";
  offer_with_small_blocks("WORD_F16");
  // With one row, the check's random weights cannot hide a difference.
  constexpr Index n = 32;
  constexpr Index k = 16384;
  std::vector<Half> values;
  for (Index at = 0; at < n * k; ++at) values.emplace_back(float(fraction_for(at)));
  const auto product_with = [&](const std::string& check) {
    std::vector<float> c(n);
    Report report;
    context_with(options_ + "device_memory=64M " + check + cache_.as_cache())
        .gemm(1, col_major(values.data(), 1, k), col_major(values.data(), k, n), 0, col_major(c.data(), 1, n),
              {.report = &report, .split = Split::fixed(1)});
    EXPECT_TRUE(device_did(report, 1));
    EXPECT_EQ(report.workers.at(1).kernel, "matrix-unit");
    return c;
  };
  EXPECT_EQ(product_with("check=on "), product_with(""));
}

TEST_F(SimulatedUnits, MultiplyTilesThatBeginWithinAWideBlock) {
  card_.slow_options = "-DPATCH=1$";  // so that the kernels draw
  mock::offer({card_});
  Context context = context_with(options_ + "precision=tf32" + cache_.as_cache());
  Product<float> product(20, 800, 70);
  EXPECT_TRUE(product.run(context, half_each));
  EXPECT_TRUE(device_did(product.report, 0.4));
  EXPECT_EQ(product.report.workers[1].kernel, "matrix-unit-tf32");
  EXPECT_EQ(product.report.workers[1].method, "tf32");
}

TEST_F(SimulatedUnits, EmulateLargeProductsOfDoublesIfTheseAreSlow) {
  card_.nvidia_capability = 75;
  card_.slow_options = "-DPATCH=1$";
  offer_with_small_blocks();
  const auto method_for = [](Context& context, auto product) {
    EXPECT_TRUE(product.run(context, {.split = Split::fixed(0.02)}));
    EXPECT_TRUE(device_did(product.report, 0.01));
    return product.report.workers.at(1).method;
  };
  const Product<double> large(512, 512, 256);
  {
    Context context = context_with(options_ + cache_.as_cache());
    EXPECT_EQ(method_for(context, large), "residue");
    EXPECT_EQ(method_for(context, Product<double>(512, 512, 40)), "native");
    Context released = context_with(options_ + "emulation=off" + cache_.as_cache());
    EXPECT_EQ(method_for(released, large), "native");
  }
  // The choice is stored, so a later timing cannot change the bits.
  card_.slow_options = "-DGATE=redoes_launch";
  mock::offer({card_});
  Context later = context_with(options_ + cache_.as_cache());
  EXPECT_EQ(method_for(later, large), "residue");
  Context afresh = context_with(options_ + "cache=off");
  EXPECT_EQ(method_for(afresh, large), "native");
  // What was timed in little memory does not hold for more.
  Context roomier = context_with(options_ + "device_memory=8M " + cache_.as_cache());
  EXPECT_EQ(method_for(roomier, large), "native");
}

// A product that is large enough would take a minute to simulate.
TEST_F(SimulatedUnits, HaveSplitReadyButLeaveSmallerWorkInFloatsNative) {
  card_.slow_options = "-DPATCH=1$";
  offer_with_small_blocks();
  Context context = context_with(options_ + "split=1" + cache_.as_cache());
  constexpr Index n = 64;
  const std::vector ones(n * n, 1.0F);
  std::vector b = ones;
  Report report;
  context.trmm(Side::left, Uplo::lower, Diag::non_unit, 1, col_major(ones.data(), n, n),
               col_major(b.data(), n, n), {.report = &report});
  EXPECT_EQ(b.back(), n);
  EXPECT_TRUE(device_did(report, 1)) << "the CPU has done the substitution";

  Product<float> product(20, 20, 300);
  EXPECT_TRUE(product.run(context));
  EXPECT_EQ(product.report.workers.at(1).method, "native");

  const detail::Connection connection(all_devices().at(0), {.cache = cache_.path(), .memory_cap = 6 << 20});
  EXPECT_STREQ(build_best_kernels(connection, {Type::f32})->emulation.kernels->method().name, "split");
}

}  // namespace
}  // namespace hetero::test
