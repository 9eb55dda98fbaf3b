// Routines on the device backend: when it is used, what it holds, and what becomes of a call that cannot stay
// there.
#include "faults/probes.hpp"
#include "faults/rig.hpp"
#include "support/decompositions.hpp"

namespace hetero::test {
namespace {

// A well-conditioned system whose solution is known.
template <class T = double>
struct System {
  explicit System(Index n) : a(n, n, 1), x(n, 5, 2), b(x) {
    for (Index i = 0; i < n; ++i) a(i, (i + n / 2) % n) = T(4 * n);
    reference_gemm(T(1), a.view(), x.view(), T(0), b.view());
  }

  testing::AssertionResult is_solved(Context& context, CallOptions call = all_on_device) {
    Matrix<T> factors = a;
    Matrix<T> found = b;
    call.report = &report;
    if (context.solve(factors.view(), found.view(), call) != 0)
      return testing::AssertionFailure() << "it seemed singular";
    return same(found, x, 1e4 * std::numeric_limits<T>::epsilon());
  }

  [[nodiscard]] const WorkerReport& device() const { return report.workers.at(1); }

  Matrix<T> a;
  Matrix<T> x;
  Matrix<T> b;
  Report report;
};

class Resident : public OnMock {};

TEST_F(Resident, EachMatrixCrossesTheLinkOnceAndStaysWithinTheMemory) {
  constexpr Index n = 300;
  System system(n);
  Context context = working_context("device_memory=2M");
  ASSERT_TRUE(system.is_solved(context));
  context.trim();
  mock::take_tally();
  EXPECT_TRUE(system.is_solved(context));
  EXPECT_TRUE(device_did(system.report, 1));
  // With a word for each pivot, and two more.
  EXPECT_EQ(mock::tally().uploaded_bytes, n * (n + 5) * sizeof(double) + (n + 2) * 4);
  EXPECT_LE(mock::tally().peak_device_bytes, 2 << 20);
}

TEST_F(Resident, SourcesAreKeptAndSurviveAFailureAtAnyPoint) {
  constexpr Index n = 40;
  System system(n);
  Matrix<double> factors = system.a;
  std::vector<std::int64_t> pivots(n);
  for (const bool has_factors : {false, true}) {
    for (long after = 0, struck = 1; struck > 0; after += 11) {
      Context context = working_context();
      context.prepare(Type::f64);
      Matrix<double> found(n, 5, 9);
      const auto solve = [&] {
        const detail::Routines::Sources sources{has_factors ? detail::AnyView{} : system.a.view(),
                                                system.b.view()};
        if (has_factors)
          return detail::Routines::lu_solve(context, Type::f64, Side::left, factors.view(), pivots,
                                            found.view(), sources, all_on_device);
        EXPECT_EQ(detail::Routines::solve(context, Type::f64, factors.view(), pivots, found.view(), sources,
                                          all_on_device),
                  0);
      };
      solve();
      found = Matrix<double>(n, 5, 9);
      mock::take_tally();
      mock::inject({.after = after});
      solve();
      struck = mock::tally().strikes[Effect::error];
      mock::heal();
      ASSERT_TRUE(same(found, system.x, 1e-12)) << after;
    }
  }
  EXPECT_TRUE(same(system.a, System(n).a));
  EXPECT_TRUE(same(system.b, System(n).b));
}

TEST_F(Resident, KeptFactorsGoUpOnce) {
  constexpr Index n = 100;
  System system(n);
  Context context = working_context();
  Matrix<double> factors = system.a;
  std::vector<std::int64_t> pivots(n);
  ASSERT_EQ(context.lu(factors.view(), pivots), 0);
  const Kept kept = context.keep(factors.view());
  for (const bool is_first : {true, false}) {
    Matrix<double> found = system.b;
    mock::take_tally();
    context.lu_solve(factors.view(), pivots, found.view(),
                     {.report = &system.report, .split = Split::fixed(1)});
    EXPECT_TRUE(same(found, system.x, 1e-12));
    EXPECT_TRUE(device_did(system.report, 1));
    EXPECT_EQ(mock::tally().uploaded_bytes > n * n * sizeof(double), is_first);
  }
}

TEST_F(Resident, AMatrixThatDoesNotFitIsSplit) {
  System system(400);
  for (const mock::DeviceSpec& small :
       {mock::DeviceSpec{.memory = 3 << 19}, {.largest_buffer = 1 << 20}, {.largest_group = 16}}) {
    mock::offer({small});
    Context context = working_context();
    EXPECT_TRUE(system.is_solved(context));
    EXPECT_TRUE(device_did(system.report, 0.3));
    EXPECT_GT(system.report.workers[0].share, 0);
    EXPECT_EQ(mock::tally().refusals, 0);
  }
}

TEST_F(Resident, WithNoHostMemoryForTheCopyItIsSplit) {
  System system(60);
  Context context = working_context("threads=1");
  ASSERT_TRUE(system.is_solved(context));
  int split_instead = 0;
  // Only the allocations before the first progress are the calling thread's own.
  for (long after = 0, struck = 1; struck != 0; ++after) {
    Matrix<double> factors = system.a;
    Matrix<double> found = system.b;
    std::optional<MemoryShortage> shortage;
    const CallOptions call{
        .report = &system.report, .split = Split::fixed(1), .progress = [&](double) { shortage.reset(); }};
    context.trim();
    try {
      shortage.emplace(after, 1);
      EXPECT_EQ(context.solve(factors.view(), found.view(), call), 0);
      EXPECT_TRUE(same(found, system.x, 1e-12));
      split_instead += system.report.workers[0].share > 0 && device_did(system.report, 0.2) ? 1 : 0;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::out_of_memory);
      EXPECT_TRUE(same(factors, system.a));
    }
    struck = MemoryShortage::struck() ? 1 : 0;
  }
  EXPECT_GT(split_instead, 3);
}

TEST_F(Resident, AStopEndsItWithinAFewRunsOfLaunches) {
  System system(1400);
  Context context = working_context();
  mock::take_tally();
  ASSERT_TRUE(system.is_solved(context));
  const long all = mock::take_tally().calls["clEnqueueNDRangeKernel"];
  mock::inject({.effect = Effect::stalled_event, .function = "clEnqueueNDRangeKernel"});
  std::stop_source stop;
  const std::jthread user([&] {
    eventually(mock::is_stuck);
    stop.request_stop();
    eventually([] { return mock::tally().calls["clFinish"] > 0; });
    mock::heal();
  });
  EXPECT_THAT(error_from([&] {
                return system.is_solved(context, {.split = Split::fixed(1), .stop = stop.get_token()});
              }),
              StartsWith("stopped"));
  EXPECT_EQ(mock::commands_in_flight(), 0);
  // Four runs may be in flight, each of up to 128 launches and one that ends it.
  constexpr long most = 4L * 129;
  EXPECT_LE(mock::tally().calls["clEnqueueNDRangeKernel"], most);
  EXPECT_GT(all, most * 3 / 2);
  EXPECT_TRUE(system.is_solved(context));
  EXPECT_TRUE(device_did(system.report, 1));
}

TEST_F(Resident, AWrongKernelIsFoundAtItsFirstResultAndReplaced) {
  mock::offer({{.name = "wrong in strips", .edit = {"-multipliers[r], u", "multipliers[r], u"}}});
  const TemporaryFolder cache;
  System system(60);
  Context context = working_context(cache.as_cache());
  EXPECT_TRUE(system.is_solved(context));
  EXPECT_THAT(system.device().failure, Optional(HasSubstr("first result found it wrong")));
  ASSERT_TRUE(device_comes_to_work(context));
  Context later = working_context(cache.as_cache());
  for (Context* each : {&context, &later}) {
    EXPECT_TRUE(system.is_solved(*each));
    EXPECT_TRUE(device_did(system.report, 1));
  }
}

TEST_F(Resident, WithoutItsKernelsTheDeviceStillMultiplies) {
  Context context = working_context("cache=off");
  mock::inject({.effect = Effect::build_failure, .times = mock::always});
  System system(100);
  EXPECT_TRUE(system.is_solved(context));
  EXPECT_TRUE(device_did(system.report, 0.3));
  EXPECT_GT(system.report.workers[0].share, 0);
}

// They are tall enough to begin with QR, so a call has several stages.
TEST_F(Resident, AFaultInAnyStageOfADecompositionCostsOnlyTime) {
  Matrix<double> given(13, 6, 1);
  given.fill_with_fractions(1);
  const std::array<mock::Fault, 5> faults{{{.function = "clCreateBuffer"},
                                           {.function = "clEnqueueNDRangeKernel"},
                                           {.effect = Effect::bad_event, .function = "clEnqueueReadBuffer"},
                                           {.effect = Effect::lost_command},
                                           {.effect = Effect::wrong_number, .text = std::string(64, 'K')}}};
  for (const auto& decomposition : all_decompositions<double>()) {
    Context on_cpu = context_with("devices=none");
    const auto expected = decomposition.of(on_cpu, given, {});
    for (mock::Fault fault : faults) {
      for (bool struck = true; struck && !HasFailure(); fault.after += 1 + fault.after / 6) {
        Context context = working_context("check=on");
        Report report;
        mock::take_tally();
        mock::inject(fault);
        const auto found = decomposition.of(context, given, {.report = &report, .split = Split::fixed(1)});
        mock::heal();
        const std::string where = mock::take_tally().last_struck;
        struck = !where.empty();
        EXPECT_TRUE(same(found, expected, 1e-12))
            << decomposition.name << ", after " << fault.after << " calls, at " << where;
        EXPECT_TRUE(struck || (fault.after > 0 && device_did(report, 0.9))) << decomposition.name;
      }
    }
  }
}

// The last download begins with `info`. The factors and the pivots may be right all the same.
TEST_F(Resident, ACheckedCallReportsNoBadPivotThatItsFactorsLack) {
  constexpr Index n = 6;
  Matrix<double> given(n, n, 1);
  for (Index i = 0; i < n; ++i) given(i, i) = 40 * n;
  std::vector<std::int64_t> pivots(n);
  const std::array<std::function<Index(Context&, MatrixView<double>)>, 3> routines{
      [&](Context& context, auto a) { return context.lu(a, pivots, all_on_device); },
      [&](Context& context, auto a) { return context.ldl(Uplo::upper, a, pivots, all_on_device); },
      [&](Context& context, auto a) { return context.cholesky(Uplo::lower, a, all_on_device); }};
  for (const auto& routine : routines) {
    for (const std::string& word :
         {std::string("\2\0\0\0", 4), std::string(4, 'K'), std::string(4, '\xff')}) {
      for (long after = 0, struck = 1; struck > 0; ++after) {
        Context context = working_context("check=on");
        Matrix<double> a = given;
        mock::take_tally();
        mock::inject({.effect = Effect::wrong_number, .after = after, .text = word});
        EXPECT_EQ(routine(context, a.view()), 0) << "after " << after << " calls";
        mock::heal();
        struck = mock::take_tally().strikes[Effect::wrong_number];
        EXPECT_TRUE(struck > 0 || after > 0);
      }
    }
  }
}

TEST_F(Resident, DataWhoseSquaresBarelyOverflowAreNotBlamedOnTheDevice) {
  Context context = working_context("check=on");
  std::vector<double> tau(4);
  Report report;
  for (int step = 0; step < 400; ++step) {
    Matrix<double> a(4, 4, 1);
    a.fill_with_fractions(1);
    for (Index i = 0; i < 16; ++i) a(i % 4, i / 4) *= std::exp2(509 + step / 100.0);
    context.qr(a.view(), tau, {.report = &report, .split = Split::fixed(1)});
    ASSERT_EQ(report.workers.at(1).failure, std::nullopt) << step;
    ASSERT_TRUE(step > 0 || device_did(report, 1));
  }
}

// The sums of the check itself are then long, and their rounding must not be blamed on the device.
TEST_F(Resident, TheResultsOfAVeryTallMatrixPassTheirCheck) {
  Matrix<float> given(100000, 2, 1);
  given.fill_with_fractions(1);
  Context context = working_context("check=on");
  Report report;
  const CallOptions call{.report = &report, .split = Split::fixed(1)};
  for (const auto& decomposition : all_decompositions<float>()) {
    decomposition.of(context, given, call);
    EXPECT_TRUE(device_did(report, 0.5)) << decomposition.name;
  }
  Matrix<float> q = given;
  detail::Routines::explicit_qr(context, Type::f32, given.view(), q.view(), Matrix<float>(2, 2, 1).view(),
                                call);
  EXPECT_TRUE(device_did(report, 1));
}

// A first call goes by the data sheet alone, so no timing decides this.
TEST_F(Resident, AboveN2048TheAdaptiveRouteTakesAFastCardAndSmallCallsStayOnTheCpu) {
  mock::offer({{.claims_gpu = true, .largest_group = 64, .compute_units = 100, .clock_mhz = 2000}});
  Context context = context_with("threads=1 cache=off");
  context.prepare(Type::f32);
  System<float> large(2100);
  EXPECT_TRUE(large.is_solved(context, {}));
  EXPECT_TRUE(device_did(large.report, 1));
  System<float> small(60);
  EXPECT_TRUE(small.is_solved(context, {}));
  EXPECT_EQ(small.report.workers[0].share, 1);
}

}  // namespace
}  // namespace hetero::test
