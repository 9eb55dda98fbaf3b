#include "ops/triangle/triangle_check.hpp"

#include <cmath>
#include <limits>
#include <random>

#include "core/clock.hpp"
#include "ops/triangle/substituter.hpp"

namespace hetero::detail {
namespace {

// Honest results have a misfit well below 1.
constexpr double doubtful_misfit = 8;

template <class T>
Scalar entry_of(const Block& block, Index row, Index col) {
  const Scalar value =
      reinterpret_cast<const T*>(block.data)[row * block.row_stride + col * block.col_stride];
  return block.conjugated ? std::conj(value) : value;
}

// It squares nothing, so it neither overflows early nor underflows.
double size_of(Scalar value) { return std::abs(value.real()) + std::abs(value.imag()); }

}  // namespace

TriangleCheck::TriangleCheck(const TriangleProblem& problem, Index block_size, CpuWorker& cpu)
    : problem_(problem),
      block_size_(block_size),
      cpu_(cpu),
      weights_(problem.order()),
      projection_(problem.order()),
      largest_(problem.order()) {
  std::minstd_rand random(std::uint32_t(std::int64_t(now() * 1e6)));
  for (double& weight : weights_) weight = random_weight(random);
}

std::shared_ptr<HostTask> TriangleCheck::prepare(const Box& tile) {
  constexpr Index cols_per_chunk = 8;
  const Range all{0, problem_.order()};
  return std::make_shared<HostTask>(
      std::nullopt, tile, int(ceil_div(all.size(), cols_per_chunk)), [=, this](int chunk) {
        project(all.clipped_to({chunk * cols_per_chunk, (chunk + 1) * cols_per_chunk}));
      });
}

void TriangleCheck::project(Range cols) {
  const Block& t = problem_.t;
  with_type(t.type, [&]<class T>(T) {
    for (Index col = cols.begin; col < cols.end; ++col) {
      Scalar sum = is_unit(t) ? weights_[col] : 0;
      double largest = is_unit(t) ? 1 : 0;
      const Range rows = t.triangle.rows_in(col, {0, t.rows});
      for (Index row = rows.begin; row < rows.end; ++row) {
        const Scalar value = entry_of<T>(t, row, col);
        sum += weights_[row] * value;
        largest = std::max(largest, size_of(value));
      }
      projection_[col] = sum;
      largest_[col] = largest;
    }
  });
}

double TriangleCheck::misfit(const Block& given, const Block& result, Index col) const {
  const bool solves = problem_.way == TriangleProblem::solves;
  return with_type(given.type, [&]<class T>(T) {
    using Limits = std::numeric_limits<decltype(std::abs(T{}))>;
    Scalar difference = 0;
    double terms = 0;
    double sums = 0;
    double flushed = 0;  // a device may take denormals for zeros, in its inputs as well
    for (Index row = 0; row < given.rows; ++row) {
      const Scalar x = entry_of<T>(solves ? result : given, row, col);
      const Scalar y = entry_of<T>(solves ? given : result, row, col);
      difference += projection_[row] * x - weights_[row] * y;
      terms += largest_[row] * size_of(x);
      sums += size_of(y);
      flushed += 1 + largest_[row] + size_of(x);
    }
    // Rounding errors add up like a random walk.
    const double walk = std::sqrt(double(given.rows));
    const double rounding = Limits::epsilon() * (walk * terms + sums) + Limits::min() * walk * flushed;
    return std::isfinite(rounding) ? size_of(difference) / rounding : rounding;
  });
}

void TriangleCheck::merge(Probation& probation, Probation::Trial& trial, const Block& found,
                          const Block& target) const {
  std::vector<Index> doubtful;
  for (Index col = 0; col < target.cols; ++col) {
    if (!(misfit(target, found, col) <= doubtful_misfit)) doubtful.push_back(col);
  }
  if (doubtful.empty() && !probation.has_found_wrong()) {
    trial.note(found.lines());
    return copy(found.operand(), target);
  }
  const Index scratch_bytes = Substituter::scratch_bytes(target.type, block_size_);
  const Workspaces::Lease memory(cpu_.workspaces(), scratch_bytes + target.lines().total_bytes());
  const Block own = target.gapless_in(memory.data() + scratch_bytes);
  copy(target.operand(), own);
  Substituter(cpu_, target.type, block_size_, memory.data()).run({problem_.way, problem_.t, own}, [] {
    return true;
  });
  if (std::ranges::any_of(doubtful, [&](Index col) { return misfit(target, own, col) <= 1; }))
    probation.blame();
  copy((probation.merges_own_result() ? own : found).operand(), target);
}

}  // namespace hetero::detail
