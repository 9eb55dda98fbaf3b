// A step whose work is one triangle of its box.
#include <gtest/gtest.h>

#include <random>

#include "schedule/partitioner.hpp"

namespace hetero::test {
namespace {

using detail::Box;
using detail::cpu_worker;
using detail::Index;
using detail::Partitioner;
using detail::Profile;
using detail::Triangle;
using detail::Workload;

// Workers ask, finish at random speeds and fail in any order.
TEST(Triangles, EachEntryGoesToOneWorkerAndNoTileIsEmpty) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](Index bound) { return Index(random() % bound); };
    const Triangle triangle{seed % 2 == 0 ? Triangle::lower : Triangle::upper};
    const Box whole = triangle.trimmed({{0, 1 + below(150)}, {0, 1 + below(150)}, {0, 10}});
    const Workload workload{.whole = whole, .grain = {8, 8, 1}, .triangle = triangle};
    std::vector<Profile> profiles(2 + below(3),
                                  {{1e-3}, 640, {{8 + 8 * below(6), 8 + 8 * below(6), 10}}, seed % 3 > 0});
    profiles[cpu_worker].grid = {};
    Partitioner partitioner(workload, profiles,
                            balanced_plan(workload, profiles, std::vector(profiles.size(), true)), true);

    std::vector<int> owners(std::size_t(whole.area()));
    double work = 0;
    for (int turn = 0; turn < 100000 && !partitioner.done(); ++turn) {
      const int worker = int(below(std::ssize(profiles)));
      const auto tile = partitioner.next(worker, turn);
      if (!tile) continue;
      ASSERT_GT(workload.work(*tile), 0) << seed;
      if (worker != cpu_worker && below(20) == 0) {
        partitioner.fail(worker, std::array{*tile});
        continue;
      }
      partitioner.finish(worker, {workload.work(*tile) * 1e-4 * double(1 + below(30))}, turn + 0.5);
      work += workload.work(*tile);
      for (Index col = tile->cols.begin; col < tile->cols.end; ++col) {
        for (Index row = tile->rows.begin; row < tile->rows.end; ++row) ++owners[row + col * whole.rows.end];
      }
    }
    Index entries = 0;
    for (Index at = 0; at < std::ssize(owners); ++at) {
      const auto [col, row] = std::div(at, whole.rows.end);
      if (seed % 2 == 0 ? row < col : row > col) continue;
      ASSERT_EQ(owners[at], 1) << "seed " << seed << ", at " << row << ", " << col;
      ++entries;
    }
    EXPECT_EQ(work, 10 * double(entries)) << seed;
  }
}

}  // namespace
}  // namespace hetero::test
