// Solves with a diagonal block of a triangle, or multiplies by it, on all the CPU's threads.
#pragma once

#include "ops/split/column_tile.hpp"
#include "ops/split/cpu_team.hpp"

namespace hetero::detail {

// For one that is within the team's block size.
class Substitution final : public ColumnTile {
 public:
  Substitution(const CpuTeam& team, const TriangleProblem& problem)
      : ColumnTile(problem.b.cols, part_width(team, problem.b.cols), problem.flops(), team.threads()),
        team_(team),
        problem_(problem) {}

 private:
  // As wide as a thread's strips, if there are enough columns to go round.
  static Index part_width(const CpuTeam& team, Index cols) {
    const Index lanes = team.strips().lanes;
    return std::clamp(round_down(cols / (8 * team.threads()), lanes), lanes, team.substituter(0).width());
  }

  void prepare(int thread) override { team_.substituter(thread).load(problem_.t); }
  void run(Range cols, int thread) override { team_.substituter(thread).apply(problem_.columns(cols)); }

  const CpuTeam& team_;
  const TriangleProblem problem_;
};

// For a larger one. Each thread takes bands of columns through all of it, so none waits for another.
class SubstitutionInBands final : public CpuTile {
 public:
  SubstitutionInBands(const CpuTeam& team, const TriangleProblem& problem)
      : team_(team),
        problem_(problem),
        threads_(int(std::min<Index>(team.threads(), ceil_div(problem_.b.cols, team.strips().lanes)))),
        bands_(count_bands()) {}

  [[nodiscard]] int threads() const override { return threads_; }

  void work(int thread, const Pause& pause) override {
    for (Index band = 0; pause() && (band = next_++) < bands_;) {
      const Range cols = part_of(problem_.b.cols, bands_, band, team_.strips().lanes);
      if (cols.size() > 0) team_.substituter(thread).run(problem_.columns(cols), pause);
    }
  }

 private:
  // T is packed again for each band, so they are wide. Beside little cores, the big ones take more of them.
  [[nodiscard]] Index count_bands() const {
    constexpr Range widths{48, 384};
    const Index cols = problem_.b.cols;
    const Index each = std::min<Index>(team_.core_speed_ratio(), cols / (threads_ * widths.begin));
    return threads_ * std::max(each, ceil_div(cols, threads_ * widths.end));
  }

  const CpuTeam& team_;
  const TriangleProblem problem_;
  const int threads_;
  const Index bands_;
  std::atomic<Index> next_{0};
};

}  // namespace hetero::detail
