// What a context does with a device: shares, memory, kept and pinned operands, traces, and what it stores.
#include <gmock/gmock.h>

#include <fstream>
#include <hetero/diagnostics.hpp>
#include <nlohmann/json.hpp>

#include "ops/gemm/tiling.hpp"
#include "ops/gemm/tuning_file.hpp"
#include "platform/private_file.hpp"
#include "store/model_file.hpp"
#include "support/contexts.hpp"
#include "support/devices.hpp"
#include "support/matrix.hpp"

namespace hetero::test {
namespace {

using testing::HasSubstr;

TEST(Device, AFixedSplitHoldsToTheRow) {
  for (const auto& [m, n] : {std::pair{10, 3}, {3, 10}, {1000, 20}}) {
    Product<float> product(m, n, 5);
    for (const double share : {0.1, 0.3, 0.9}) {
      ASSERT_TRUE(product.run(device_context(), {.split = Split::fixed(share)}));
      EXPECT_NEAR(product.report.workers.at(1).share, share, 1e-9);
    }
    ASSERT_TRUE(product.run(device_context(), {.split = Split::weighted({3, 2})}));
    EXPECT_NEAR(product.report.workers.at(1).share, 0.4, 1e-9);
    ASSERT_TRUE(product.run(device_context()));
    EXPECT_EQ(product.report.workers.at(1).idle_reason, "the call is too small");
  }
}

TEST(Device, MatricesLargerThanItsMemoryWork) {
  // A band of A stays; nothing stays; k is cut.
  for (const auto& [m, n, k, memory] :
       {std::tuple{1500, 900, 300, "3M"}, {300, 300, 3000, "1M"}, {8, 8, 300'000, "1M"}}) {
    Context context = context_with(std::string("devices=0 split=1 device_memory=") + memory);
    Product<float> product(m, n, k, 2, -1);
    EXPECT_TRUE(product.run(context));
    EXPECT_TRUE(device_did(product.report, 1));
  }
}

TEST(Tiling, StaysWithinEveryLimit) {
  std::mt19937 random(3);
  const auto up_to = [&](int bits) { return 1 + Index(random() % (2U << random() % bits)); };
  for (int trial = 0; trial < 3000; ++trial) {
    const detail::Problem problem{
        .type = Type(trial % 4), .m = up_to(18), .n = up_to(18), .k = up_to(22), .a = {Type(trial % 4)}};
    const Index memory = (Index{1} << 20) * up_to(16);
    detail::Traits device;
    device.info.compute_units = trial % 3 == 0 ? 4 : 132;
    device.largest_buffer = std::max<Index>(1 << 20, memory / 4);
    // Floats have the widest blocks, with tf32.
    const bool wide = !detail::is_double(problem.type) && trial % 7 < 3;
    const detail::ProgramFacts kernel{"", 128 / detail::reals_per_element(problem.type), wide ? 256 : 128,
                                      wide ? 4 : 8};
    const detail::Tiling tiling = choose_tiling(
        problem, gemm_workload(problem, problem.whole(), trial % 5 != 0), {device, kernel, memory});
    ASSERT_LE(tiling.device_bytes(), memory) << trial;
    ASSERT_LE(std::max({tiling.panel_bytes[0], tiling.panel_bytes[1], tiling.raw_bytes, tiling.tile_bytes}),
              device.largest_buffer)
        << trial;
    ASSERT_LE(tiling.grid.cell[0] * detail::element_bytes(problem.type), tiling.slot_bytes) << trial;
    ASSERT_EQ(tiling.grid.cell[1] % kernel.block_cols, 0) << trial;
    ASSERT_GE(std::min(tiling.raw_count, tiling.tile_count), 2) << trial;
  }
}

TEST(Tiling, AMidSizedProductTakesFewLaunchesOfALargeDevice) {
  detail::Traits device;
  device.info.compute_units = 132;
  device.clock_mhz = 1980;
  device.largest_buffer = Index{1} << 32;
  const detail::ProgramFacts kernel{"", 128, 128, 8};
  for (const Index n : {1024, 1400, 2048, 2300}) {
    const detail::Problem problem{.type = Type::f64, .m = n, .n = n, .k = n, .a = {Type::f64}};
    const detail::Tiling tiling = choose_tiling(problem, gemm_workload(problem, problem.whole(), true),
                                                {device, kernel, Index{1} << 34});
    EXPECT_GE(tiling.grid.cell[0], n);
    EXPECT_GE(tiling.grid.cell[1] * 3, n);
    EXPECT_EQ(detail::ceil_div(n, tiling.panel_depth), 2) << n;
  }
}

TEST(Device, AKeptMatrixServesAnyBlockOfItAndIsForgottenWithItsHandle) {
  Context context = context_with("devices=0 split=1");
  Matrix<double> a(200, 200, 1);
  Matrix<double> b(200, 200, 2);
  const auto check = [&](MatrixView<double> left, MatrixView<double> right) {
    Matrix<double> c(left.rows(), right.cols(), 3);
    Matrix<double> expected = c;
    reference_gemm(1.0, left, right, 1.0, expected.view());
    Report report;
    context.gemm(1.0, left, right, 1.0, c.view(), {.report = &report});
    EXPECT_TRUE(device_did(report, 1));
    return same(c, expected);
  };
  for (int round = 0; round < 2; ++round) {
    const Kept kept = context.keep(a.view());
    for (int repeat = 0; repeat < 2; ++repeat) {
      b(repeat, 3) += 1;
      EXPECT_TRUE(check(a.view(), b.view()));
      EXPECT_TRUE(check(a.view().transposed(), a.view()));
      EXPECT_TRUE(check(a.view().block(9, 0, 100, 200), b.view()));
      EXPECT_TRUE(check(a.view().block(0, 0, 100, 200), b.view()));
    }
    EXPECT_THAT(error_from([&] { context.gemm(1.0, b.view(), b.view(), 0.0, a.view()); }),
                HasSubstr("kept matrix"));
    a(7, 7) += 1;  // just before the handle goes, with no call in between
  }
}

TEST(Device, OperandsMayLieHalfAnElementApart) {
  using Complex = std::complex<float>;
  Matrix<float> memory(64, 9, 1);
  const auto at = [&](Index offset) {
    return col_major(reinterpret_cast<Complex*>(memory.view().data() + offset), 8, 8, 32);
  };
  const auto b = at(17).block(0, 0, 8, 6);
  for (const bool keeps : {false, true}) {
    const Kept kept = keeps ? device_context().keep(memory.view()) : Kept{};
    Matrix<Complex> c(8, 6, 2);
    Matrix<Complex> expected = c;
    reference_gemm(Complex(2), at(0), b, Complex(1), expected.view());
    Report report;
    const CallOptions call{.report = &report, .split = Split::fixed(1)};
    device_context().gemm(Complex(1), at(0), b, Complex(1), c.view(), call);
    EXPECT_TRUE(device_did(report, 1));
    device_context().gemm(Complex(1), batch(at(0), 1, 0), batch(b, 1, 0), Complex(1), batch(c.view(), 1, 0),
                          call);
    EXPECT_TRUE(device_did(report, 1));
    EXPECT_TRUE(same(c, expected));
  }
}

TEST(Device, PinnedOperandsAreNotStaged) {
  if (all_devices().at(0).reads_host_memory) GTEST_SKIP() << "device 0 stages nothing anyway";
  Product<double> product(150, 140, 130);
  const auto pinned_copy = [](const std::vector<double>& plain) {
    return std::vector<double, PinnedAllocator<double>>(plain.begin(), plain.end(), device_context());
  };
  const auto a = pinned_copy(product.a.storage());
  const auto b = pinned_copy(product.b.storage());
  Trace trace;
  Report report;
  device_context().gemm(1.0, col_major(a.data(), 150, 130), col_major(b.data(), 130, 140), 0.0,
                        product.before.view(),
                        {.report = &report, .split = Split::fixed(0.6), .trace = &trace});
  EXPECT_TRUE(same(product.before, product.expected));
  EXPECT_TRUE(device_did(report, 0.59));
  EXPECT_EQ(std::ranges::count(trace, Activity::stage, &Span::activity), 0);
}

TEST(Device, PinnedOperandsOfAnyShapeAndLayout) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    const Index k = seed % 2 == 0 ? 1 : 1500;  // more than one transfer
    const Layout layout = seed / 2 % 2 == 0 ? Layout::col_major : Layout::row_major;
    Matrix<float> a(seed % 3 == 0 ? 1 : 140, k, seed, layout, seed / 12);
    Matrix<float> b(k, seed % 3 == 1 ? 1 : 150, seed + 1, layout, seed / 12);
    Matrix<float> c(a.view().rows(), b.view().cols(), 0);
    Matrix<float> expected = c;
    reference_gemm(1.0F, a.view(), b.view(), 0.0F, expected.view());
    std::vector<float, PinnedAllocator<float>> both(a.storage().begin(), a.storage().end(), device_context());
    both.insert(both.end(), b.storage().begin(), b.storage().end());
    const auto moved = [](MatrixView<float> view, float* to) {
      return MatrixView(to, view.rows(), view.cols(), view.ld(), view.layout());
    };
    Report report;
    device_context().gemm(1.0F, moved(a.view(), both.data()),
                          moved(b.view(), both.data() + a.storage().size()), 0.0F, c.view(),
                          {.report = &report, .split = Split::fixed(1)});
    EXPECT_TRUE(same(c, expected)) << seed;
    EXPECT_TRUE(device_did(report, 1)) << seed;
  }
}

// Each input is rounded to 11 bits, so a product is off by up to 2^-10 of its size.
TEST(Device, Tf32StaysWithinItsStatedError) {
  if (all_devices().at(0).nvidia_capability < 80) GTEST_SKIP() << "device 0 has no tf32";
  constexpr Index depth = 300;
  Matrix<float> a(200, depth, 0);
  Matrix<float> b(depth, 200, 0);
  a.fill_with_fractions(1);
  b.fill_with_fractions(2);
  Matrix<float> c(200, 200, 0);
  Matrix<float> right = c;
  reference_gemm(1.0F, a.view(), b.view(), 0.0F, right.view());
  Report report;
  context_with("devices=0 split=1 precision=tf32 check=on")
      .gemm(1.0F, a.view(), b.view(), 0.0F, c.view(), {.report = &report});
  EXPECT_TRUE(device_did(report, 1));
  for (Index at = 0; at < 200 * 200; ++at) {
    double size = 0;
    for (Index p = 0; p < depth; ++p) size += std::abs(a(at % 200, p) * b(p, at / 200));
    ASSERT_NEAR(c(at % 200, at / 200), right(at % 200, at / 200), (0x1p-10 + depth * 0x1p-23) * size);
  }
  EXPECT_EQ(report.workers.at(1).kernel, "matrix-unit-tf32");
  EXPECT_FALSE(same(c, right, depth * 0x1p-23));
}

TEST(Device, TheTraceCoversCAndProgressRisesToOne) {
  Matrix<float> a(700, 100, 1);
  Matrix<float> b(100, 600, 2);
  Matrix<float> c(700, 600, 3, Layout::row_major);
  Trace trace;
  Report report;
  std::vector<double> progress;
  device_context().gemm(
      1.0F, a.view(), b.view(), 0.0F, c.view(),
      {&report, Split::fixed(0.5), [&](double done) { progress.push_back(done); }, {}, &trace});
  EXPECT_TRUE(std::ranges::is_sorted(progress));
  EXPECT_EQ(progress.back(), 1);
  std::vector<int> owners(700 * 600);
  for (const Span& span : trace) {
    EXPECT_TRUE(0 <= span.start_seconds && span.start_seconds <= span.end_seconds &&
                span.end_seconds <= report.seconds);
    if (span.activity != (span.worker == 0 ? Activity::multiply : Activity::merge)) continue;
    ASSERT_TRUE(span.row + span.rows <= 700 && span.col + span.cols <= 600);
    for (Index at = 0; at < span.rows * span.cols; ++at)
      ++owners[span.row + at % span.rows + (span.col + at / span.rows) * 700];
  }
  EXPECT_EQ(std::ranges::count(owners, 1), 700 * 600);
  EXPECT_TRUE(device_did(report, 0.5));
}

TEST(Stored, ASecondContextStartsFromWhatTheFirstLearned) {
  const TemporaryFolder cache;
  Product<float> product(500, 500, 500);
  const auto first_call_is_informed = [&] {
    Context context = context_with("devices=0" + cache.as_cache());
    context.prepare(Type::f32);
    EXPECT_TRUE(product.run(context));
    const bool informed = product.report.predicted_seconds.has_value();
    EXPECT_TRUE(product.run(context, {.split = Split::fixed(0.5)}));
    return informed;
  };
  EXPECT_FALSE(first_call_is_informed());
  EXPECT_TRUE(first_call_is_informed());

  const auto path = cache.path() / "throughput.json";
  for (const nlohmann::json& nonsense : {nlohmann::json(0), nlohmann::json(nullptr), nlohmann::json(-1)}) {
    auto file = nlohmann::json::parse(std::ifstream(path));
    for (auto& worker : file["rates"]) {
      for (auto& samples : worker) samples = {{nonsense, 0, 0, 0, 0}};
    }
    detail::write_private_file(path, file.dump());
    EXPECT_FALSE(first_call_is_informed()) << nonsense;
  }
  detail::write_private_file(path, R"({"version": 1, "rates": {"CPU)");
  EXPECT_FALSE(first_call_is_informed());
  EXPECT_TRUE(first_call_is_informed());

  const std::string later = R"({"version": 2, "something": "new"})";
  detail::write_private_file(path, later);
  EXPECT_FALSE(first_call_is_informed());
  EXPECT_EQ(detail::read_private_file(path), later);
}

// These are files as users have them: every later release must still read them.
TEST(Stored, FormatVersionOneOpens) {
  const TemporaryFolder cache;
  detail::write_private_file(cache.path() / "throughput.json", R"({"version": 1,
      "rates": {"GPU": {"f64 74 11": [[2e-14, 3e-11, 4e-11, 5e-11, 0.001]]}},
      "times": {"CPU + GPU": {"f64 74 11": [[2e-12], [7e-14, 8e-14], []]}}})");
  detail::Model model;
  detail::load_model(cache.path(), model);
  const detail::ShapeClass shape{"f64", 74, 11};
  const detail::Rates rates = model.estimate("GPU", shape).value_or(detail::Rates{});
  EXPECT_THAT((std::array{rates.compute, rates.upload, rates.download, rates.host, rates.latency}),
              testing::ElementsAre(2e-14, 3e-11, 4e-11, 5e-11, 0.001));
  EXPECT_THAT(model.times["CPU + GPU"][shape][detail::devices_alone].samples,
              testing::ElementsAre(7e-14, 8e-14));

  detail::write_private_file(cache.path() / "tuning.json",
                             R"({"version": 1, "devices": {"GPU | Vendor 1.0": {"f32": {"kernel": "portable",
      "parameters": {"BLOCK_M": 64, "BLOCK_N": 32, "DEPTH": 8, "GROUP_M": 8, "GROUP_N": 8, "LANES": 4}}}}})");
  detail::Traits device{.info = {0, "GPU", "", "Vendor", "1.0"}, .largest_group = 64, .local_bytes = 32768};
  EXPECT_EQ(detail::load_tuning(cache.path(), device, {Type::f32}).value_or(detail::KernelSpec{})["BLOCK_N"],
            32);
  device.largest_group = 16;
  EXPECT_FALSE(detail::load_tuning(cache.path(), device, {Type::f32}));
}

TEST(Diagnostics, TuningStoresAKernelThatLaterContextsUse) {
  const TemporaryFolder cache;
  const Options options = parse_options("devices=0 split=1" + cache.as_cache());
  int trials = 0;
  const KernelTrial best = tune(0, Type::f32, 0, options, [&](const KernelTrial&) { ++trials; });
  EXPECT_EQ(trials, 1);
  EXPECT_GT(best.gflops, 0);
  EXPECT_THAT(detail::read_private_file(cache.path() / "tuning.json").value_or(""), HasSubstr(best.name));
  Context context(options);
  Product<float> product(70, 70, 70);
  EXPECT_TRUE(product.run(context));
  EXPECT_EQ(product.report.workers.at(1).kernel, best.name);
  EXPECT_THAT(error_from([] { tune(0, Type::f32, 0, parse_options("cache=off")); }),
              HasSubstr("needs a folder"));
  EXPECT_THAT(error_from([] { examine_kernels(99, Type::f32); }), HasSubstr("there is no device 99"));
}

}  // namespace
}  // namespace hetero::test
