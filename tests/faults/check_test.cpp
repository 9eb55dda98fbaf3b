// The checks of tiles: they catch wrong numbers, and blame no device for difficult input.
#include "faults/rig.hpp"

namespace hetero::test {
namespace {

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class Check : public OnEachRoute {
 protected:
  template <class T>
  static void expect_caught(Product<T>& product, const mock::Fault& fault, const std::string& options = "") {
    Context context = context_with("devices=0 check=on " + options);
    context.prepare(type_of<T>);
    mock::inject(fault);
    EXPECT_TRUE(product.run(context, all_on_device));
    EXPECT_EQ(product.report.workers.at(1).failure, "check=on found a wrong result");
    mock::heal();
  }

  template <class T>
  static void expect_wrong_elements_caught() {
    using Real = RealOf<T>;
    for (const auto& [m, n, k] : {std::array<Index, 3>{150, 170, 40}, {20, 30, 1500}}) {
      Product<T> product(m, n, k, T(-1), T(2));
      // The right value is a whole number.
      for (const Real wrong : {Real(10000.5), std::numeric_limits<Real>::quiet_NaN(),
                               std::numeric_limits<Real>::infinity(), std::numeric_limits<Real>::max()}) {
        SCOPED_TRACE(wrong);
        expect_caught(product, {.effect = Effect::wrong_number, .text = bytes_of(wrong)});
      }
    }
  }

  template <class T>
  static void expect_no_false_alarm() {
    using Limits = std::numeric_limits<RealOf<T>>;
    using Change = std::function<void(Matrix<T>&, Matrix<T>&)>;
    constexpr Index m = 140;
    constexpr Index n = 70;
    constexpr Index k = 200;
    // Multiplies A(i, p) by 2^of_a(i, p), and B(p, j) by 2^of_b(j, p).
    const auto scaled = [](auto of_a, auto of_b) -> Change {
      return [=](Matrix<T>& a, Matrix<T>& b) {
        for (Index p = 0; p < k; ++p) {
          for (Index i = 0; i < m; ++i) a(i, p) *= std::ldexp(RealOf<T>(1), int(of_a(i, p)));
          for (Index j = 0; j < n; ++j) b(p, j) *= std::ldexp(RealOf<T>(1), int(of_b(j, p)));
        }
      };
    };
    const auto all = [](int exponent) { return [=](Index, Index) { return exponent; }; };
    const auto by_line = [](Index line, Index) { return line % 80 - 40; };
    const std::map<std::string, Change> inputs{
        {"fractions", [](auto&, auto&) {}},
        {"NaN", [](auto& a, auto& b) { a(3, 5) = b(7, 60) = not_a_number<T>; }},
        {"infinity", [](auto& a, auto& b) { a(3, 5) = b(7, 60) = Limits::infinity(); }},
        {"zeros", [](auto& a, auto&) { a.fill([] { return T(0); }); }},
        {"graded lines", scaled(by_line, by_line)},
        {"graded depth",
         scaled([](Index, Index p) { return p % 80; }, [](Index, Index p) { return -p % 80; })},
        {"overflow", scaled(all(Limits::max_exponent / 2), all(Limits::max_exponent / 2 - 2))},
        {"underflow", scaled(all(Limits::min_exponent / 2), all(Limits::min_exponent / 2 - 8))},
        {"huge times tiny", scaled(all(Limits::max_exponent - 2), all(Limits::min_exponent))},
        {"cancellation", [](auto& a, auto& b) {
           for (Index p = 0; p < k / 2; ++p) {
             for (Index i = 0; i < m; ++i) a(i, p + k / 2) = -a(i, p);
             for (Index j = 0; j < n; ++j) b(p + k / 2, j) = b(p, j);
           }
         }}};
    Context context = context_with("devices=0 check=on");
    for (const auto& [name, change] : inputs) {
      Matrix<T> a(m, k, 0);
      Matrix<T> b(k, n, 0);
      Matrix<T> c(m, n, 0);
      a.fill_with_fractions(1);
      b.fill_with_fractions(2);
      change(a, b);
      Report report;
      context.gemm(T(1), a.view(), b.view(), T(0), c.view(), {.report = &report, .split = Split::fixed(1)});
      ASSERT_TRUE(device_did(report, 0.999)) << name;
      if (name != "NaN") continue;
      Matrix<T> expected(m, n, 0);
      reference_gemm(T(1), a.view(), b.view(), T(0), expected.view());
      EXPECT_TRUE(same(c, expected, 1e-3));
    }
  }

  template <class T>
  static void expect_no_false_alarm_in_triangles() {
    using Limits = std::numeric_limits<RealOf<T>>;
    constexpr Index n = 100;
    const auto power = [](Index exponent) { return T(std::ldexp(RealOf<T>(1), int(exponent))); };
    // Each gives an entry of T, or of B, from a fraction and its place.
    using Entry = std::function<T(T, Index, Index)>;
    const Entry plain = [](T x, Index, Index) { return x; };
    const auto scaled = [&](int exponent) -> Entry {
      return [=](T x, Index, Index) { return x * power(exponent); };
    };
    const auto spoilt = [](T value) -> Entry {
      return [=](T x, Index i, Index j) { return i == 30 && j == 5 ? value : x; };
    };
    const Entry tenths = [](T, Index, Index) { return T(RealOf<T>(0.1)); };
    const std::map<std::string, std::array<Entry, 2>> inputs{
        {"ill-conditioned", {plain, plain}},
        {"all alike", {tenths, tenths}},
        {"NaN", {spoilt(not_a_number<T>), plain}},
        {"infinity", {plain, spoilt(Limits::infinity())}},
        {"singular", {[](T x, Index i, Index j) { return i == 40 && j == 40 ? T(0) : x; }, plain}},
        {"graded rows", {[&](T x, Index i, Index) { return x * power(i % 60 - 30); }, plain}},
        {"graded columns", {[&](T x, Index, Index j) { return x * power(j % 60 - 30); }, plain}},
        {"overflow", {plain, scaled(Limits::max_exponent - 2)}},
        {"underflow", {plain, scaled(Limits::min_exponent - 8)}},
        {"huge and tiny", {scaled(Limits::max_exponent - 4), scaled(Limits::min_exponent)}}};
    Context context = context_with("devices=0 check=on");
    for (const auto& [name, entries] : inputs) {
      for (const auto routine : {&Context::trmm<T>, &Context::trsm<T>}) {
        std::array matrices{Matrix<T>(n, n, 0), Matrix<T>(n, n, 0)};
        for (const int which : {0, 1}) {
          Matrix<T>& matrix = matrices[which];
          matrix.fill_with_fractions(1 + which);
          for (Index at = 0; at < n * n; ++at)
            matrix(at % n, at / n) = entries[which](matrix(at % n, at / n), at % n, at / n);
        }
        Report report;
        (context.*routine)(Side::left, Uplo::lower, Diag::non_unit, T(1), matrices[0].view(),
                           matrices[1].view(), {.report = &report, .split = Split::fixed(1)});
        // A result that cannot be shown right is the CPU's to do again, and is held against nobody.
        ASSERT_EQ(report.workers.at(1).failure, std::nullopt) << name;
        ASSERT_GT(report.workers[1].busy_seconds, 0) << name;
        const bool can_be_shown_right = name == "all alike" || name.starts_with("graded");
        EXPECT_TRUE(!can_be_shown_right || routine == &Context::trsm<T> || device_did(report, 1)) << name;
      }
    }
  }
};

TEST_ON_EACH_ROUTE(Check);

TEST_P(Check, WithoutItOnlyTheFirstTilesOfEachSizeAreChecked) {
  const TemporaryFolder cache;
  const auto passes_a_wrong_number = [&](Product<double>& product) {
    Context context = context_with("devices=0" + cache.as_cache());
    context.prepare(Type::f64);
    mock::inject({.effect = Effect::wrong_number, .text = bytes_of(0.5)});
    return !product.run(context, all_on_device);
  };
  Product<double> shallow(150, 170, 40);
  Product<double> deeper(150, 170, 400);
  Product<double> zeros = deeper;
  zeros.a.fill([] { return 0.0; });
  zeros.expected.fill([] { return 0.0; });
  Context context = context_with("devices=0" + cache.as_cache());
  EXPECT_TRUE(shallow.run(context, all_on_device));
  EXPECT_TRUE(zeros.run(context, all_on_device));
  EXPECT_TRUE(passes_a_wrong_number(shallow)) << "the verdict should have been remembered";
  EXPECT_FALSE(passes_a_wrong_number(deeper));
  EXPECT_THAT(deeper.report.workers.at(1).failure, Optional(HasSubstr("first tiles found a wrong result")));
  EXPECT_FALSE(passes_a_wrong_number(shallow)) << "what was trusted should have been forgotten";
  EXPECT_EQ(shallow.report.workers.at(1).kernel, "portable");
}

// Cancellation puts every column in doubt.
TEST_P(Check, TheFirstTilesHaveTheSameBitsAsLaterOnes) {
  Matrix<float> a(140, 1200, 0);
  Matrix<float> b(1200, 100, 0);
  a.fill_with_fractions(1);
  b.fill_with_fractions(2);
  for (Index p = 0; p < 600; ++p) {
    for (Index i = 0; i < 140; ++i) a(i, p + 600) = -a(i, p);
    for (Index j = 0; j < 100; ++j) b(p + 600, j) = b(p, j);
  }
  Context context = context_with("devices=0 cache=off");
  std::array results{Matrix<float>(140, 100, 0), Matrix<float>(140, 100, 0)};
  for (Matrix<float>& c : results) {
    Report report;
    context.gemm(1.0F, a.view(), b.view(), 0.0F, c.view(), {.report = &report, .split = Split::fixed(1)});
    EXPECT_TRUE(device_did(report, 1));
  }
  EXPECT_TRUE(same(results[0], results[1]));
}

TEST_P(Check, CatchesOneWrongElement) {
  expect_wrong_elements_caught<double>();
  expect_wrong_elements_caught<std::complex<float>>();
}

TEST_P(Check, CatchesASmallErrorInAnyTile) {
  Product<double> product(300, 520, 70, -1, 2);
  for (const long after : {0, 1, 2}) {
    expect_caught(product, {.effect = Effect::wrong_number, .after = after, .text = bytes_of(1e-3)},
                  "device_memory=1M");
  }
}

TEST_P(Check, CatchesAKernelThatDidNotRun) {
  Product<double> product(300, 520, 70, -1, 2);
  Product<double> other(300, 520, 70);
  other.a.fill([] { return 1.0; });
  other.b.fill([] { return 1.0; });
  for (const long after : {0, 1, 2}) {
    Context context = context_with("devices=0 check=on");
    // Leaves known wrong values in the buffers.
    context.gemm(1.0, other.a.view(), other.b.view(), 0.0, other.before.view(), all_on_device);
    mock::inject({.effect = Effect::lost_command, .function = "clEnqueueNDRangeKernel", .after = after});
    EXPECT_TRUE(product.run(context, all_on_device));
    EXPECT_EQ(product.report.workers.at(1).failure, "check=on found a wrong result");
  }
}

TEST_P(Check, CatchesAWrongTileOfATriangle) {
  constexpr Index n = 24;
  Matrix<double> t(n, n, 1);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i <= j; ++i) t(i, j) = i == j ? 1 : 0;
  }
  const std::array<mock::Fault, 4> faults{
      {{.effect = Effect::wrong_number, .text = bytes_of(1e-3)},
       {.effect = Effect::wrong_number, .text = bytes_of(not_a_number<double>)},
       {.effect = Effect::wrong_number, .text = bytes_of(std::numeric_limits<double>::max())},
       // The first two launches only put T and B in place.
       {.effect = Effect::lost_command, .function = "clEnqueueNDRangeKernel", .after = 2}}};
  for (const bool solves : {false, true}) {
    for (const bool every_tile : {false, true}) {
      for (const mock::Fault& fault : faults) {
        Matrix<double> x(n, 40, 2, every_tile ? Layout::row_major : Layout::col_major);
        Matrix<double> y = x;
        reference_gemm(1.0, t.view(), x.view(), 0.0, y.view());
        Context context = context_with(every_tile ? "devices=0 check=on" : "devices=0 cache=off");
        const auto run = [&](Matrix<double> b) {
          Report report;
          (context.*(solves ? &Context::trsm<double> : &Context::trmm<double>))(
              Side::left, Uplo::lower, Diag::unit, 1, t.view(), b.view(),
              {.report = &report, .split = Split::fixed(1)});
          return std::pair(b, report);
        };
        // Zeros start the kernels, and prove nothing.
        Matrix<double> zeros = x;
        zeros.fill([] { return 0.0; });
        ASSERT_TRUE(device_did(run(zeros).second, 1));
        mock::inject(fault);
        const auto [found, report] = run(solves ? y : x);
        EXPECT_TRUE(same(found, solves ? x : y));
        EXPECT_THAT(report.workers.at(1).failure, Optional(HasSubstr("wrong")));
      }
    }
  }
}

TEST_P(Check, RaisesNoFalseAlarmInTriangles) {
  expect_no_false_alarm_in_triangles<float>();
  expect_no_false_alarm_in_triangles<std::complex<double>>();
}

TEST_P(Check, RaisesNoFalseAlarm) {
  expect_no_false_alarm<float>();
  expect_no_false_alarm<double>();
  expect_no_false_alarm<std::complex<float>>();
  expect_no_false_alarm<std::complex<double>>();
}

}  // namespace
}  // namespace hetero::test
