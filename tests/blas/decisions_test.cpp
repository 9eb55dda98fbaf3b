// What the drop-in BLAS decides: a call's route, a rank's devices and cores, and which argument is bad.
#include <gtest/gtest.h>
#include <hetero/export.h>

#include <cstdlib>
#include <map>
#include <random>
#include <set>

#include "engine/arguments.hpp"
#include "engine/ranks.hpp"
#include "engine/router.hpp"

namespace hetero::blas {
namespace {

struct Speeds {
  double own_gflops = 0;
  double hetero_gflops = 0;
  double device_share = 0;
};

// The time of `calls` products of size n on a simulated clock, over the time on the faster route alone.
double slowdown(Router& router, std::int64_t n, int calls, Speeds speeds) {
  const Call call{.m = n, .n = n, .k = n};
  double total = 0;
  for (int i = 0; i < calls; ++i) {
    const Route route = router.decide(call).route;
    const bool ours = route == Route::hetero;
    const double seconds = call.flops() / 1e9 / (ours ? speeds.hetero_gflops : speeds.own_gflops);
    router.learn(call, route, {seconds, ours ? speeds.device_share : 0});
    total += seconds;
  }
  return total / (calls * call.flops() / 1e9 / std::max(speeds.own_gflops, speeds.hetero_gflops));
}

TEST(Router, SoonLosesLittleToTheFasterRoute) {
  for (const std::int64_t n : {128, 1000, 8192}) {
    for (const double hetero_gflops : {10, 50, 95, 120, 1000}) {
      Router router;
      slowdown(router, n, 12, {100, hetero_gflops});  // by then both have been timed
      EXPECT_LT(slowdown(router, n, 2000, {100, hetero_gflops}), 1.03) << n << " at " << hetero_gflops;
    }
  }
}

TEST(Router, SparesLargeCallsATrialWhileADeviceCarriesThem) {
  Router router;
  EXPECT_NEAR(slowdown(router, 8192, 500, {450, 16000, 0.98}), 1, 1e-9);
}

TEST(Router, NoticesADeviceThatComesUpLateAndOneThatIsLost) {
  Router router;
  slowdown(router, 1024, 100, {300, 250});
  EXPECT_LT(slowdown(router, 1024, 1000, {300, 1200, 0.9}), 1.06);
  EXPECT_LT(slowdown(router, 1024, 1000, {300, 100}), 1.06);
}

TEST(Router, KeepsSizesApart) {
  Router router;
  slowdown(router, 2000, 100, {300, 3000, 0.9});
  EXPECT_LT(slowdown(router, 200, 200, {300, 100}), 1.03);
}

std::string rank_under(const std::map<const char*, const char*>& variables) {
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  const std::optional<LocalRank> rank = local_rank();
  for (const auto& [name, value] : variables) unsetenv(name);
  return rank ? std::to_string(rank->index) + " of " + std::to_string(rank->count) : "alone";
}

TEST(Ranks, AreReadFromEachLauncher) {
  EXPECT_EQ(rank_under({}), "alone");
  EXPECT_EQ(rank_under({{"OMPI_COMM_WORLD_LOCAL_RANK", "1"}, {"OMPI_COMM_WORLD_LOCAL_SIZE", "2"}}), "1 of 2");
  EXPECT_EQ(rank_under({{"MPI_LOCALRANKID", "2"}, {"MPI_LOCALNRANKS", "4"}}), "2 of 4");
  EXPECT_EQ(rank_under({{"MPI_LOCALRANKID", "4"}, {"MPI_LOCALNRANKS", "4"}}), "alone");
  EXPECT_EQ(rank_under({{"SLURM_LOCALID", "0"}}), "alone");
  for (const auto& [node, expected] : {std::pair{"1", "2 of 4"}, {"2", "2 of 3"}, {"3", "alone"}}) {
    EXPECT_EQ(rank_under(
                  {{"SLURM_LOCALID", "2"}, {"SLURM_NODEID", node}, {"SLURM_STEP_TASKS_PER_NODE", "4(x2),3"}}),
              expected);
  }
}

TEST(Ranks, DivideTheDevices) {
  EXPECT_EQ(devices_for({0, 2}, "auto", 4), "0,2");
  EXPECT_EQ(devices_for({1, 2}, "gpu", 4), "1,3");
  EXPECT_EQ(devices_for({0, 2}, "all", 5), "0,2,4");
  EXPECT_EQ(devices_for({5, 8}, "auto", 4), "1");
  EXPECT_EQ(devices_for({1, 2}, "3,1", 0), "1");
  EXPECT_EQ(devices_for({1, 2}, "auto", 0), "auto");
  EXPECT_EQ(devices_for({1, 2}, "none", 0), "none");
}

TEST(Ranks, KeepToTheirOwnCores) {
  EXPECT_EQ(threads_for({0, 4}, {.host = 64, .bound = 64, .usable = 64}), 16);
  EXPECT_EQ(threads_for({0, 4}, {.host = 64, .bound = 32, .usable = 32}), 16);  // two ranks on a socket
  EXPECT_EQ(threads_for({0, 4}, {.host = 64, .bound = 8, .usable = 8}), 8);
  EXPECT_EQ(threads_for({0, 4}, {.host = 64, .bound = 64, .usable = 8}), 2);  // a quota
  EXPECT_EQ(threads_for({0, 4}, {.host = 2, .bound = 2, .usable = 2}), 1);
}

TEST(Arguments, OfABatchAreNumberedAsInMkl) {
  const Call batch{.routine = Routine::gemm_batch,
                   .cblas = true,
                   .m = 2,
                   .n = 3,
                   .k = 4,
                   .lda = 2,
                   .ldb = 4,
                   .ldc = 2,
                   .count = 5,
                   .stride_c = 6};
  const auto position_with = [&](auto member, std::int64_t value) {
    Call call = batch;
    call.*member = value;
    return first_bad_argument(call);
  };
  EXPECT_EQ(position_with(&Call::count, 0), 0);
  EXPECT_EQ(position_with(&Call::stride_a, -1), 10);
  EXPECT_EQ(position_with(&Call::ldb, 3), 12);
  EXPECT_EQ(position_with(&Call::stride_c, 5), 17);
  EXPECT_EQ(position_with(&Call::count, -1), 18);
}

TEST(Arguments, AreNumberedAsInTheReference) {
  const Call gemm{.m = 2, .n = 3, .k = 4, .lda = 2, .ldb = 4, .ldc = 2};
  const Call herk{.routine = Routine::herk, .type = 'z', .m = 2, .n = 2, .k = 4, .lda = 2, .ldc = 2};
  const Call trsm{.routine = Routine::trsm, .side = 'R', .m = 2, .n = 3, .k = 3, .lda = 3, .ldc = 2};
  const auto expect_bad = [](Call call, auto member, auto value, int position) {
    EXPECT_EQ(first_bad_argument(call), 0);
    call.*member = value;
    EXPECT_EQ(first_bad_argument(call), position);
    call.cblas = true;
    EXPECT_EQ(first_bad_argument(call), position + 1);
  };
  expect_bad(gemm, &Call::op_a, 'X', 1);
  expect_bad(gemm, &Call::op_b, '\0', 2);
  expect_bad(gemm, &Call::m, -1, 3);
  expect_bad(gemm, &Call::n, -1, 4);
  expect_bad(gemm, &Call::k, -1, 5);
  expect_bad(gemm, &Call::op_a, 'T', 8);
  expect_bad(gemm, &Call::layout, 'R', 8);
  expect_bad(gemm, &Call::ldb, 3, 10);
  expect_bad(gemm, &Call::ldc, 1, 13);
  expect_bad(herk, &Call::uplo, 'X', 1);
  expect_bad(herk, &Call::op_a, 'T', 2);
  expect_bad(herk, &Call::op_a, 'C', 7);
  expect_bad(herk, &Call::ldc, 1, 10);
  expect_bad(trsm, &Call::side, 'X', 1);
  expect_bad(trsm, &Call::diag, 'X', 4);
  expect_bad(trsm, &Call::lda, 2, 9);
  expect_bad(trsm, &Call::ldc, 1, 11);
  const Call symm{
      .routine = Routine::symm, .side = 'R', .m = 2, .n = 3, .k = 3, .lda = 3, .ldb = 2, .ldc = 2};
  expect_bad(symm, &Call::lda, 2, 7);
  expect_bad(symm, &Call::ldb, 1, 9);
  expect_bad(symm, &Call::ldc, 1, 12);
  const Call her2k{
      .routine = Routine::her2k, .type = 'z', .m = 2, .n = 2, .k = 4, .lda = 2, .ldb = 2, .ldc = 2};
  expect_bad(her2k, &Call::op_a, 'T', 2);
  expect_bad(her2k, &Call::ldb, 1, 9);
  expect_bad(her2k, &Call::ldc, 1, 12);
  const auto lapack = [](Routine routine) {
    return Call{.routine = routine, .m = 3, .n = 3, .k = 3, .lda = 3, .ldc = 3, .work_size = 3};
  };
  for (const auto& [routine, order, ldc] : {std::tuple{Routine::getrf, 2, 4},
                                            {Routine::getrs, 3, 8},
                                            {Routine::getri, 1, 3},
                                            {Routine::gesv, 2, 7},
                                            {Routine::potrf, 2, 4},
                                            {Routine::potrs, 3, 7},
                                            {Routine::potri, 2, 4},
                                            {Routine::posv, 3, 7},
                                            {Routine::trtrs, 5, 9}}) {
    expect_bad(lapack(routine), &Call::n, -1, order);
    expect_bad(lapack(routine), &Call::ldc, 2, ldc);
  }
  EXPECT_EQ(first_bad_argument({.cblas = true, .layout = '?'}), 1);
}

TEST(Arguments, OverlapExactlyWhenTheyShareAnElement) {
  std::mt19937 random(1);
  const auto below = [&](int bound) { return std::int64_t(random() % bound); };
  const std::vector<char> memory(4096);
  int overlaps = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    Call call{.routine = Routine(below(4)),
              .type = "sdcz"[below(4)],
              .layout = "CR"[below(2)],
              .op_a = "NT"[below(2)],
              .op_b = "NT"[below(2)],
              .m = below(5),
              .n = below(5),
              .k = below(5)};
    const std::int64_t bytes = std::map<char, int>{{'s', 4}, {'d', 8}, {'c', 8}, {'z', 16}}.at(call.type);
    std::set<std::int64_t> result;
    bool shared = false;
    const auto place = [&](std::int64_t& ld, char op, std::int64_t rows, std::int64_t cols, bool is_result) {
      const std::int64_t first = below(30);
      ld = 4 + below(6);
      for (std::int64_t i = 0; i < rows * cols; ++i) {
        const auto [col, row] = std::div(i, rows);
        const std::int64_t at =
            first + ((op == 'N') == (call.layout == 'C') ? row + col * ld : row * ld + col);
        if (is_result) result.insert(at);
        shared |= !is_result && result.contains(at);
      }
      return const_cast<char*>(&memory.at(first * bytes));
    };
    call.c = place(call.ldc, 'N', call.m, call.n, true);
    call.a = place(call.lda, call.op_a, call.routine == Routine::trsm ? call.k : call.m, call.k, false);
    if (call.routine == Routine::gemm) call.b = place(call.ldb, call.op_b, call.k, call.n, false);
    ASSERT_EQ(result_overlaps_operand(call), shared) << "trial " << trial;
    overlaps += shared;
  }
  EXPECT_GT(overlaps, 500);
}

std::string last_complaint;

TEST(Arguments, ReachTheProgramsXerbla) {
  report_bad_argument({.routine = Routine::trsm, .type = 'z'}, 9);
  EXPECT_EQ(last_complaint, "ZTRSM /9");
  report_bad_argument({.routine = Routine::syr2k, .type = 'd'}, 3);
  EXPECT_EQ(last_complaint, "DSYR2K/3");
  report_bad_argument({.routine = Routine::syrk, .type = 's', .cblas = true}, 4);
  EXPECT_EQ(last_complaint, "cblas_ssyrk/4");
}

}  // namespace

extern "C" HETERO_API void xerbla_(const char* name, const int* position, std::size_t length) {
  last_complaint = std::string(name, length) + "/" + std::to_string(*position);
}

extern "C" HETERO_API void cblas_xerbla(int position, const char* name, const char* /*format*/, ...) {
  last_complaint = std::string(name) + "/" + std::to_string(position);
}

}  // namespace hetero::blas
