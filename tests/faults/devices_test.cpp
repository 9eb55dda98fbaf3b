// Which devices are found, and devices with tight limits.
#include "faults/rig.hpp"
#include "platform/cores.hpp"

namespace hetero::test {
namespace {

class Devices : public OnMock {
 protected:
  // A product whose answer is known without multiplying: A is u w', B is x v', and so C is (w . x) u v'.
  static Report expect_exact_rank_one(Context& context, Index m, Index n, Index k, double share = 1,
                                      Trace* trace = nullptr) {
    std::vector<float> a(m * k);
    std::vector<float> b(n * k);
    std::minstd_rand random;
    Index dot = 0;
    for (Index p = 0; p < k; ++p) {
      const Index w = Index(random() % 3) - 1;
      const Index x = Index(random() % 3) - 1;
      dot += w * x;
      for (Index i = 0; i < m; ++i) a[i + p * m] = float((i % 3 + 1) * w);
      for (Index j = 0; j < n; ++j) b[j + p * n] = float((j % 5 + 1) * x);
    }
    EXPECT_NE(dot, 0);
    std::vector<float> c(m * n, 1);
    Report report;
    context.gemm(1.0F, col_major(a.data(), m, k), row_major(b.data(), k, n), 2.0F, col_major(c.data(), m, n),
                 {.report = &report, .split = Split::fixed(share), .trace = trace});
    Index wrong = 0;
    for (Index at = 0; at < m * n; ++at)
      wrong += c[at] != float((at % m % 3 + 1) * (at / m % 5 + 1) * dot + 2);
    EXPECT_EQ(wrong, 0);
    return report;
  }
};

// The second matrix is larger than either device's memory.
TEST_F(Devices, TwoShareAFactorisation) {
  mock::offer({{.name = "first"}, {.name = "second"}});
  Context context = context_with("devices=0,1 device_memory=1M");
  context.prepare(Type::f64);
  for (const Index n : {200, 450}) {
    Matrix<double> a(n, n, 1);
    for (Index at = 0; at < n * n; ++at) a(at % n, at / n) = at % n == at / n ? double(n) : a(at / n, at % n);
    Matrix<double> x(n, n / 2, 2);
    Matrix<double> b = x;
    reference_gemm(1.0, a.view(), x.view(), 0.0, b.view());
    Report report;
    const CallOptions call{.report = &report, .split = Split::weighted({0, 1, 1})};
    const auto both_worked = [&] { return device_did(report, 0.2, 1) && device_did(report, 0.2, 2); };
    for (const bool symmetric : {false, true}) {
      Matrix<double> factors = a;
      Matrix<double> found = b;
      std::vector<std::int64_t> pivots(n);
      mock::take_tally();
      ASSERT_EQ(symmetric ? context.cholesky(Uplo::lower, factors.view(), call)
                          : context.lu(factors.view(), pivots, call),
                0);
      EXPECT_TRUE(both_worked()) << to_json(report);
      symmetric ? context.cholesky_solve(Uplo::lower, factors.view(), found.view(), call)
                : context.lu_solve(factors.view(), pivots, found.view(), call);
      EXPECT_TRUE(both_worked()) << to_json(report);
      EXPECT_TRUE(same(found, x, 1e-11));
      EXPECT_LE(mock::tally().peak_device_bytes, 2 << 20);
    }
  }
}

TEST_F(Devices, NoPlatform) {
  EXPECT_IN_FRESH_PROCESS([] {
    use_drivers({});
    EXPECT_THAT(list_devices(), testing::IsEmpty());
    Context context = context_with("devices=all");
    context.prepare(Type::f64);
    EXPECT_TRUE(Product<double>(200, 200, 200).run(context));
    EXPECT_THAT(error_from([] { context_with("devices=0"); }),
                StartsWith("device_not_found: there is no device 0 (no OpenCL device was found)"));
    EXPECT_THAT(error_from([] { context_with("devices=gpu"); }),
                StartsWith("device_not_found: there is no GPU"));
  });
}

// The mock's first platform is always empty.
TEST_F(Devices, AnEmptyPlatformHidesNoOther) {
  working_context();
  EXPECT_THAT(error_from([] { context_with("devices=1"); }), HasSubstr("there is no device 1 (0 is mock)"));
}

TEST_F(Devices, AnyFailedQueryHidesAtMostOneDevice) {
  mock::offer({{.name = "one"}, {.name = "two", .platform = Platform::second}});
  list_devices();
  long hidden = 0;
  for (long after = 0;; ++after) {
    mock::take_tally();
    mock::inject({.after = after});
    const auto found = std::ssize(list_devices());
    mock::heal();
    ASSERT_GE(found, 1) << "after " << after;
    hidden += 2 - found;
    if (mock::tally().strikes.empty()) break;
  }
  EXPECT_GT(hidden, 0);
}

// They share an address, as the partitions of one card do.
TEST_F(Devices, TwoGpusOfOneNameBothWork) {
  mock::offer({{.claims_gpu = true, .uuid = 1, .pci_address = 7, .largest_group = 16},
               {.claims_gpu = true, .uuid = 2, .pci_address = 7, .largest_group = 16}});
  Context context = context_with("devices=gpu");
  Product<double> product(100, 90, 30, -1, 2);
  EXPECT_TRUE(product.run(context, all_on_device));
  EXPECT_TRUE(device_did(product.report, 0.4, 1));
  EXPECT_TRUE(device_did(product.report, 0.4, 2));
}

TEST_F(Devices, SmallWorkGroupsGetASmallerKernel) {
  for (const std::size_t largest : {16, 1}) {
    mock::offer({{.claims_gpu = true, .largest_group = largest}});
    Context context = context_with("devices=gpu");
    Product<double> product(67, 45, 33, -1, 2);
    EXPECT_TRUE(product.run(context, all_on_device));
    EXPECT_TRUE(device_did(product.report, 0.999));
    Matrix<double> c = product.before;
    context.gemm(-1.0, batch(product.a.view(), 3, 0),
                 batch(product.b.view().block(0, 0, 33, 15), 3, 33 * Index{15}), 2.0,
                 batch(c.view().block(0, 0, 67, 15), 3, 67 * Index{15}),
                 {.report = &product.report, .split = Split::fixed(1)});
    EXPECT_TRUE(same(c, product.expected));
    EXPECT_TRUE(device_did(product.report, 0.999));
    EXPECT_EQ(mock::tally().refusals, 0);
  }
}

TEST_F(Devices, WithoutFp64DoublesStayOnTheCpu) {
  mock::offer({{.has_fp64 = false}});
  Context context = context_with("devices=0");
  Product<double> product(67, 45, 33);
  EXPECT_TRUE(product.run(context, all_on_device));
  EXPECT_EQ(product.report.workers.at(1).idle_reason, "it has no double precision");
  EXPECT_EQ(product.report.workers.at(0).units, detail::allowed_cores())
      << "an idle CPU device needs no cores";
  EXPECT_TRUE(device_comes_to_work<float>(context));
  EXPECT_EQ(mock::tally().refusals, 0);
}

TEST_F(Devices, OneThatCannotBeDividedIsNotAskedTo) {
  mock::offer({{.compute_units = 4096}});
  working_context();
  EXPECT_EQ(mock::tally().refusals, 0);
}

TEST_F(Devices, ADeepProductFitsSmallBuffers) {
  for (const Platform platform : {Platform::first, Platform::named_pocl}) {
    mock::offer({{.platform = platform, .memory = 1 << 30, .largest_buffer = 256 << 20}});
    Context context = context_with("devices=0");
    // The device pads C to a whole block, so a larger share would take long.
    EXPECT_TRUE(device_did(expect_exact_rank_one(context, 8, 8, 10'000'000, 0.05), 0.04));
    EXPECT_EQ(mock::tally().refusals, 0);
  }
}

TEST_F(Devices, MatricesLargerThanTheDevice) {
  for (const Platform platform : {Platform::first, Platform::named_pocl}) {
    mock::offer({{.platform = platform, .memory = 2 << 20, .largest_buffer = 512 << 10}});
    Context context = context_with("devices=0");
    // Each leaves buffers of other sizes behind.
    for (const auto& [m, n, k] : {std::array<Index, 3>{900, 800, 700}, {3000, 200, 100}, {100, 90, 9000}})
      EXPECT_TRUE(device_did(expect_exact_rank_one(context, m, n, k), 0.999));
    EXPECT_EQ(mock::tally().refusals, 0);
  }
}

TEST_F(Devices, OneThatSharesTheHostsMemoryTakesLittleOfIt) {
  for (const bool shares : {false, true}) {
    mock::offer({{.shares_host_memory = shares}});
    Context context = context_with("devices=0");
    mock::take_tally();
    EXPECT_TRUE(device_did(expect_exact_rank_one(context, 16384, 8, 8000), 0.999));
    EXPECT_EQ(mock::tally().peak_device_bytes <= 128 << 20, shares) << mock::tally().peak_device_bytes;
  }
}

TEST_F(Devices, OneThatSharesTheHostsMemoryLeavesAnotherItsOwn) {
  mock::offer({{.name = "discrete"}, {.name = "integrated", .shares_host_memory = true}});
  Context context = context_with("devices=0,1");
  mock::take_tally();
  const Report report = expect_exact_rank_one(context, 16384, 8, 8000);
  for (const int worker : {1, 2}) EXPECT_TRUE(device_did(report, 0.49, worker));
  EXPECT_GT(mock::tally().peak_device_bytes, 128 << 20);
}

TEST_F(Devices, ASmallDeviceLeavesALargeOneItsTiles) {
  mock::offer({{.name = "large"}, {.name = "small", .memory = 1 << 20}});
  Context context = context_with("devices=0,1");
  Trace trace;
  const Report report = expect_exact_rank_one(context, 1024, 1024, 200, 1, &trace);
  std::array<Index, 3> largest_tile{};
  for (const Span& span : trace) {
    if (span.activity == Activity::multiply)
      largest_tile.at(span.worker) = std::max(largest_tile.at(span.worker), span.rows * span.cols);
  }
  for (const int worker : {1, 2}) EXPECT_TRUE(device_did(report, 0.49, worker));
  EXPECT_GE(largest_tile[1], 4 * largest_tile[2]);
  EXPECT_EQ(mock::tally().refusals, 0);
}

TEST_F(Devices, NoTwoBuffersLieOverTheSameHostMemory) {
  mock::offer({{.platform = Platform::named_pocl}});
  Context context = context_with("devices=0");
  Matrix<float> both(1300, 300, 1);
  const auto a = both.view().block(0, 0, 1200, 200);
  // B is A itself, lies between A's columns, or reaches out of A's span.
  for (const auto& b :
       {a.transposed(), both.view().block(1100, 0, 200, 100), both.view().block(0, 150, 200, 150)}) {
    Matrix<float> c(1200, b.cols(), 2);
    Matrix<float> expected = c;
    reference_gemm(1.0F, a, b, 0.0F, expected.view());
    Report report;
    context.gemm(1.0F, a, b, 0.0F, c.view(), {.report = &report, .split = Split::fixed(1)});
    EXPECT_TRUE(same(c, expected));
    EXPECT_TRUE(device_did(report, 1));
  }
  EXPECT_EQ(mock::tally().refusals, 0);
}

TEST_F(Devices, LaunchesStayFarBelowADisplaysWatchdog) {
  mock::offer({{.compute_units = 1, .clock_mhz = 300}});
  constexpr double flops_per_second = 16 * 300e6;
  Context context = context_with("devices=0");
  Trace trace;
  EXPECT_TRUE(device_did(expect_exact_rank_one(context, 1024, 1024, 5000, 1, &trace), 0.999));
  double longest = 0;
  for (const Span& span : trace) {
    if (span.activity == Activity::multiply)
      longest = std::max(longest, 2 * double(span.rows * span.cols * span.depth) / flops_per_second);
  }
  EXPECT_GT(longest, 0);
  EXPECT_LT(longest, 0.2);
}

TEST_F(Devices, TwoPoclDevices) {
  EXPECT_IN_FRESH_PROCESS([] {
    use_drivers({pocl_library()});
    setenv("POCL_DEVICES", "pthread pthread", 1);
    Context context = context_with("devices=all cache=off");
    Product<double> product(300, 400, 50, -1, 2);
    EXPECT_TRUE(product.run(context, {.split = Split::weighted({1, 1, 1})}));
    for (const int worker : {0, 1, 2}) EXPECT_TRUE(device_did(product.report, 0.3, worker));
  });
}

}  // namespace
}  // namespace hetero::test
