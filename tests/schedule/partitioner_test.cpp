// The adaptive split against the best fixed one, on a virtual clock.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "schedule/simulation.hpp"

namespace hetero::test {
namespace {

using detail::Workload;

constexpr double fastest_flops = 2e12;
constexpr double fast_link = 25e9;
constexpr double slow_link = 2e9;

const std::array<Workload, 3> square_tall_and_deep{product_workload(16384, 16384, 16384),
                                                   product_workload(262144, 1024, 2048),
                                                   product_workload(1024, 1024, 1 << 21)};

// The CPU and the first device are the slowest and the fastest, or the reverse; the others lie between.
std::vector<SimulatedWorker> random_team(int devices, double ratio, double link, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<SimulatedWorker> team{{fastest_flops / ratio, 0}, {fastest_flops, link}};
  while (std::ssize(team) <= devices)
    team.push_back({fastest_flops / std::pow(ratio, double(random()) / 0x1p32), link});
  if (seed % 3 == 0) std::swap(team[0].flops, team[1].flops);
  return team;
}

class Teams : public testing::TestWithParam<std::tuple<int, int, double>> {
 protected:
  const Workload& workload = square_tall_and_deep[std::get<0>(GetParam())];
  const int devices = std::get<1>(GetParam());
  const double ratio = std::get<2>(GetParam());
  const unsigned seed = std::get<0>(GetParam()) + devices + unsigned(ratio);
};

INSTANTIATE_TEST_SUITE_P(ShapeDevicesRatio, Teams,
                         testing::Combine(testing::Range(0, 3), testing::Values(1, 2, 4),
                                          testing::Values(1.0, 10.0, 200.0)));
INSTANTIATE_TEST_SUITE_P(SixteenDevices, Teams,
                         testing::Combine(testing::Range(0, 3), testing::Values(16),
                                          testing::Values(1.0, 10.0, 200.0)));

TEST_P(Teams, MatchTheBestFixedSplit) {
  for (const double link : {fast_link, slow_link}) {
    Simulation simulation(workload, random_team(devices, ratio, link, seed), seed);
    const auto best = simulation.best_fixed_shares();
    for (int number = 1; number <= 6; ++number) {
      const SimulatedCall call = simulation.call();
      EXPECT_TRUE(cover_exactly(call.tiles, workload.whole));
      EXPECT_LE(call.seconds / simulation.fixed_seconds(best), number < 3 ? 1.15 : 1.03)
          << "call " << number << ", link " << link;
    }
  }
}

// The ideal runs at the best split for each speed, and changes from one to the other at no cost.
TEST_P(Teams, RideOutAWorkerThatDropsToAQuarter) {
  const auto team = random_team(devices, ratio, fast_link, seed);
  const auto best_seconds = [&](const std::vector<SimulatedWorker>& workers) {
    Simulation simulation(workload, workers, seed);
    simulation.call();
    return simulation.fixed_seconds(simulation.best_fixed_shares());
  };
  const double before = best_seconds(team);
  for (const int worker : {0, 1}) {
    auto slowed = team;
    slowed[worker].flops /= 4;
    slowed[worker].link /= 4;
    const double after = best_seconds(slowed);
    for (const double moment : {0.25, 0.5, 0.75}) {
      Simulation simulation(workload, team, seed);
      simulation.call();
      simulation.call();
      simulation.workers[worker].slows_at = moment * before;
      simulation.workers[worker].later_speed = 0.25;
      const SimulatedCall call = simulation.call();
      EXPECT_TRUE(cover_exactly(call.tiles, workload.whole));
      EXPECT_LE(call.seconds / (moment * before + (1 - moment) * after), 1.10)
          << "worker " << worker << " at " << moment;
    }
  }
}

TEST(Simulated, RaggedShapesAreCoveredExactlyOnce) {
  std::mt19937 random(7);
  for (unsigned seed = 0; seed < 150; ++seed) {
    const auto size = [&] { return 1 + detail::Index(random() % (2U << random() % 14)); };
    const Workload workload = product_workload(size(), size(), 256 + size());
    Simulation simulation(workload, random_team(1 + int(seed % 16), 200, slow_link, seed), seed);
    for (int number = 0; number < 3; ++number)
      ASSERT_TRUE(cover_exactly(simulation.call().tiles, workload.whole)) << seed;
  }
}

TEST(Simulated, TheCoverCheckFindsGapsAndOverlaps) {
  const detail::Box whole{{0, 4}, {0, 4}, {0, 1}};
  const detail::Box top{{0, 2}, {0, 4}, {0, 1}};
  EXPECT_TRUE(cover_exactly({top, {{2, 4}, {0, 4}, {0, 1}}}, whole));
  EXPECT_FALSE(cover_exactly({top}, whole));
  EXPECT_FALSE(cover_exactly({top, {{1, 3}, {0, 4}, {0, 1}}}, whole));
}

TEST(Simulated, AddingAHopelessDeviceCostsLittle) {
  const Workload workload = product_workload(4096, 4096, 4096);
  Simulation alone(workload, {{fastest_flops, 0}}, 1);
  Simulation burdened(workload, {{fastest_flops, 0}, {fastest_flops / 200, 1e8}}, 1);
  burdened.call();
  burdened.call();
  double extra = 0;
  constexpr int calls = 1000;
  for (int number = 0; number < calls; ++number) extra += burdened.call().seconds / alone.call().seconds - 1;
  EXPECT_LT(extra / calls, 0.02);
}

// Once or for a while: a compile at the first launch, or another program on the GPU.
TEST(Simulated, ADeviceThatWas500TimesTooSlowWinsItsShareBack) {
  for (const auto& [slow_calls, calls_allowed] : {std::pair{1, 2}, {10, 60}}) {
    Simulation simulation(product_workload(8192, 8192, 8192),
                          {{fastest_flops, 0}, {fastest_flops, fast_link}}, 1);
    simulation.workers[1].flops /= 500;
    for (int number = 0; number < slow_calls; ++number) EXPECT_LT(simulation.call().shares[1], 0.05);
    simulation.workers[1].flops *= 500;
    double share = 0;
    for (int number = 0; number < calls_allowed; ++number) share = simulation.call().shares[1];
    EXPECT_NEAR(share, 0.5, 0.06) << slow_calls;
  }
}

// What a later process makes of the model, had one of this worker's rates been stored 1000 times too slow.
detail::Model stored_too_slow(detail::Model model, int worker, double detail::Rates::*field) {
  for (auto& [key, classes] : model.rates) {
    for (auto& [shape, history] : classes) {
      history.fresh = 0;
      for (detail::Rates& rates : history.samples) rates.*field *= key == std::to_string(worker) ? 1000 : 1;
    }
  }
  model.times.clear();
  return model;
}

TEST(Simulated, AStoredRateThatIsFarTooSlowIsPutRightWithin20Calls) {
  using detail::Rates;
  const std::vector<SimulatedWorker> team{{fastest_flops / 10, 0}, {fastest_flops, 5e9}};
  for (const auto& [size, worker, field] : {std::tuple{8192, 1, &Rates::compute},
                                            {8192, 1, &Rates::upload},
                                            {2048, 1, &Rates::compute},
                                            {130, 0, &Rates::compute}}) {
    Simulation simulation(product_workload(size, size, size), team, 1);
    double share = 0;
    for (int number = 0; number < 6; ++number) share = simulation.call().shares[worker];
    ASSERT_GT(share, 0.5);
    simulation.model = stored_too_slow(simulation.model, worker, field);
    EXPECT_LT(simulation.call().shares[worker], 0.1) << size;
    for (int number = 2; number < 20; ++number) simulation.call();
    EXPECT_NEAR(simulation.call().shares[worker], share, 0.1) << size;
  }
}

TEST(Simulated, ADistantClassIsNoEvidence) {
  const auto class_of = [](detail::Index n) {
    return detail::ShapeClass::of("f64", product_workload(n, n, n));
  };
  detail::Model model;
  model.learn("worker", class_of(200), {1e-9});
  EXPECT_TRUE(model.estimate("worker", class_of(400)));
  EXPECT_FALSE(model.estimate("worker", class_of(4000)));
}

TEST(Simulated, ExploringANewShapeCostsNoMoreThanTheFasterSideAlone) {
  for (const detail::Index size : {500, 700, 1000, 1500}) {
    Simulation simulation(product_workload(size, size, size), {{4e11, 0}, {4e13, fast_link}}, 1);
    simulation.call();
    simulation.call();
    double adaptive = 0;
    double fixed = 0;
    for (int number = 3; number <= 30; ++number) {
      adaptive += simulation.call().seconds;
      fixed += simulation.fixed_seconds({0, 1});
    }
    EXPECT_LT(adaptive / fixed, 1.02) << size;
  }
}

// Staging is what limits the device there, and it takes the threads that the CPU multiplies with. Nor has C
// enough grains for either side to make many tiles of it.
TEST(Simulated, AThinProductIsSharedThoughStagingTakesTheCpusThreads) {
  for (const double cpu_flops : {2e11, 3e11, 4e11, 6e11}) {
    for (const double part_of_the_pool : {0.4, 0.6, 0.8, 1.0, 1.3}) {
      const SimulatedWorker gpu{.flops = 4e13,
                                .link = 46e9,
                                .cell = 3072,
                                .staging = 34e9,
                                .pool_beside_a_tile = part_of_the_pool,
                                .units = 132};
      Simulation simulation(product_workload(6000, 48, 6000), {{.flops = cpu_flops, .units = 16}, gpu}, 1);
      constexpr int calls = 100;
      for (int number = 0; number < calls; ++number) simulation.call();
      double adaptive = 0;
      std::array<double, 11> fixed{};
      for (int number = 0; number < calls; ++number) {
        adaptive += simulation.call().seconds;
        for (int tenths = 0; tenths <= 10; ++tenths)
          fixed[tenths] += simulation.fixed_seconds({10.0 - tenths, double(tenths)});
      }
      // A gain that is small beside the faster side alone may be missed.
      const double best = std::ranges::min(fixed);
      const bool gains_much = best < 0.9 * std::min(fixed.front(), fixed.back());
      EXPECT_GE(best / adaptive, gains_much ? 0.92 : 0.9) << cpu_flops << ", " << part_of_the_pool;
    }
  }
}

TEST(Simulated, ABadSpellCostsTheBestRouteItsPlaceOnlyBriefly) {
  const SimulatedWorker gpu{
      .flops = 4e13, .link = 46e9, .cell = 3072, .staging = 34e9, .pool_beside_a_tile = 0.5, .units = 132};
  for (const int settled : {20, 35, 50}) {
    Simulation simulation(product_workload(6000, 48, 6000), {{.flops = 4e11, .units = 16}, gpu}, 1);
    const auto is_shared = [&] { return std::ranges::min(simulation.call().shares) > 0.2; };
    for (int number = 0; number < settled; ++number) simulation.call();
    simulation.workers[1].pool_beside_a_tile = 1.1;
    int calls = 0;
    while (calls < 10 && is_shared()) ++calls;
    ASSERT_GT(calls, 0);
    ASSERT_LT(calls, 10);
    simulation.workers[1] = gpu;
    int shared = 0;
    for (int number = 0; number < 20; ++number) shared += is_shared() ? 1 : 0;
    EXPECT_GE(shared, 14) << settled;
  }
}

TEST(Simulated, CallsThatOverlapTryNoRouteSinceTheyCannotTimeIt) {
  const Workload workload = product_workload(6000, 48, 6000);
  const auto shape = detail::ShapeClass::of("f64", workload);
  const std::vector<detail::Candidate> candidates{{"cpu", {}}, {"gpu", {{}, 0, {.row_bytes = 8}}}};
  detail::Model model;
  for (int number = 0; number < 2; ++number) {
    model.learn("cpu", shape, {.compute = 1 / 6e11});
    model.learn("gpu", shape, {.compute = 1 / 4e13, .upload = 1 / 46e9, .host = 1 / 20e9, .latency = 2e-3});
  }
  const detail::Decision alone = decide(model, shape, workload, candidates);
  ASSERT_EQ(alone.route, detail::together);
  learn_roughly(model, alone, candidates, std::vector<std::optional<detail::Rates>>(2));
  EXPECT_EQ(decide(model, shape, workload, candidates).route, detail::cpu_alone);
}

TEST(Simulated, EachDeviceHasTilesOfItsOwnSize) {
  const Workload workload = product_workload(8192, 8192, 8192);
  Simulation simulation(workload,
                        {{fastest_flops / 9, 0},
                         {fastest_flops, fast_link},
                         {.flops = fastest_flops / 4, .link = fast_link, .cell = 384}},
                        1);
  for (int number = 0; number < 4; ++number) {
    const SimulatedCall call = simulation.call();
    EXPECT_TRUE(cover_exactly(call.tiles, workload.whole));
    EXPECT_EQ(call.longest_side[1], 1024);
    EXPECT_EQ(call.longest_side[2], 384);
  }
}

TEST(Simulated, TheCrossoverIsLearned) {
  const std::vector<SimulatedWorker> team{{fastest_flops / 10, 0}, {fastest_flops, 1e9}};
  for (const auto& [size, least, most] : {std::tuple{128, 0.0, 0.0}, {16384, 0.8, 1.0}}) {
    Simulation simulation(product_workload(size, size, size), team, 1);
    std::vector<double> shares(15);
    for (double& share : shares) share = simulation.call().shares[1];
    EXPECT_GE(shares.back(), least);
    EXPECT_LE(shares.back(), most);
  }
}

TEST(Regions, FourEqualDevicesGetSquaresAndATallProductGetsRows) {
  const std::vector<detail::Profile> profiles(5, {{1e-12}});
  const std::vector<double> shares{0, 1, 1, 1, 1};
  const auto first_region = [&](const Workload& workload) {
    const auto tiles = detail::fixed_plan(workload, profiles, shares).tiles[4];
    return std::array{tiles.back().rows.end, tiles.back().cols.end, tiles.back().depth.end};
  };
  using Ends = std::array<detail::Index, 3>;
  EXPECT_EQ(first_region(square_tall_and_deep[0]), (Ends{8192, 8192, 16384}));
  EXPECT_EQ(first_region(square_tall_and_deep[1]), (Ends{65536, 1024, 2048}));
  EXPECT_EQ(first_region(square_tall_and_deep[2]), (Ends{1024, 1024, 1 << 19}));
}

}  // namespace
}  // namespace hetero::test
