// Whole calls on several threads, for ThreadSanitizer: the panels, and the pipeline on each route.
#include "faults/rig.hpp"
#include "support/decompositions.hpp"

namespace hetero::test {
namespace {

class Races : public OnEachRoute {};
TEST_ON_EACH_ROUTE(Races);

TEST_P(Races, AProductFlowsThroughThePipeline) {
  Context context = working_context("threads=3 device_memory=1M check=on");
  Product<double> product(200, 300, 100, -1, 2);
  const std::jthread other(
      [&] { EXPECT_TRUE(Product<double>(20, 30, 1500, -1, 2).run(context, half_each)); });
  EXPECT_TRUE(product.run(context, half_each));
  EXPECT_TRUE(device_did(product.report, 0.4));
}

// The matrix is tall enough for the panel to take every thread.
TEST_P(Races, LuIsTheSameOnEachBackend) {
  Context context = working_context("threads=3");
  Matrix<double> given(900, 130, 1);
  given.fill_with_fractions(1);
  Matrix<double> expected = given;
  std::vector<std::int64_t> expected_pivots(130);
  ASSERT_EQ(context_with("devices=none threads=1").lu(expected.view(), expected_pivots), 0);
  for (const double share : {0.0, 0.5, 1.0}) {
    Matrix<double> a = given;
    std::vector<std::int64_t> pivots(130);
    Report report;
    ASSERT_EQ(context.lu(a.view(), pivots, {.report = &report, .split = Split::fixed(share)}), 0);
    EXPECT_EQ(pivots, expected_pivots);
    EXPECT_TRUE(same(a, expected, 1e-11));
    EXPECT_TRUE(share == 0 || device_did(report, share / 2));
  }
}

TEST(RacesOnTheCpu, DecompositionsAreTheSameOnAnyNumberOfThreads) {
  Context alone = context_with("devices=none threads=1");
  Context together = context_with("devices=none threads=3");
  for (const auto& decomposition : all_decompositions<std::complex<double>>()) {
    // Each is large enough for its panels to take several threads.
    const Index cols = decomposition.name == std::string("ldl") ? 250 : 160;
    Matrix<std::complex<double>> given(3 * cols, cols, 1);
    given.fill_with_fractions(1);
    EXPECT_TRUE(same(decomposition.of(together, given, {}), decomposition.of(alone, given, {}), 1e-8))
        << decomposition.name;
  }
}

}  // namespace
}  // namespace hetero::test
