#include "ops/dense/sequence.hpp"

#include "core/merge.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/triangle/triangle_work.hpp"

namespace hetero::detail {
namespace {

// Several threads have done this much before any device has answered.
constexpr double flops_worth_a_device = 2e7;

// From the coordinates of `block` to those of the caller's matrix.
Span placed_in(const Block& block, Span span) {
  span.row += block.top;
  span.col += block.left;
  return block.flipped ? transposed(span) : span;
}

}  // namespace

Sequence::Sequence(Call& call, CpuWorker& cpu, const Setup& setup)
    : call_(call),
      cpu_(cpu),
      setup_(setup),
      team_(call.find_team(gemm_program({setup.type, Precision::strict}, setup.emulation), setup.start)),
      block_size_(choose_block_size()),
      scratch_(cpu.workspaces(), threads() * scratch_bytes()) {}

// Larger blocks make fewer and better products, and leave more to the CPU alone.
Index Sequence::choose_block_size() const {
  constexpr Index grain = 8;
  const Index most = largest_diagonal_block / (setup_.order < (team_.has_devices ? 2048 : 3072) ? 2 : 1);
  return std::clamp(round_up(must_split() ? setup_.order / 4 : setup_.order, grain), grain, most);
}

bool Sequence::devices_hold_triangle(Index order) const {
  return TriangleBuffers(setup_.type, order, block_size_).fit(team_.device_memory, team_.device_buffer);
}

bool Sequence::devices_hold(const Block& block) const {
  return block.lines().total_bytes() <= room_for_kept(team_.device_memory);
}

Block Sequence::keep(Block block) const {
  // A single line has no one layout.
  if (!team_.has_devices || block.kept || block.rows < 2 || block.cols < 2) return block;
  try {
    block.kept = std::make_shared<KeptMatrix>(KeptMatrix{block.lines(), true});
  } catch (const std::bad_alloc&) {
    // It is only uploaded more often.
  }
  return block;
}

// False if there was no memory to begin with. `place` takes the step's spans to the caller's matrix.
template <class Place>
bool Sequence::split(Work& work, const Box& whole, double flops, Task* task, const Place& place) {
  const std::size_t earlier = setup_.trace != nullptr ? setup_.trace->size() : 0;
  try {
    call_.run(work, whole, flops < flops_worth_a_device ? Start::no_devices : setup_.start, task);
  } catch (const std::bad_alloc&) {
    if (work.has_begun) throw;
    return false;
  }
  if (setup_.trace != nullptr) {
    for (Span& span : std::span(*setup_.trace).subspan(earlier)) span = place(span);
  }
  if (task != nullptr) book(*task);
  return true;
}

void Sequence::multiply(Scalar alpha, const Block& a, const Block& b, Scalar beta, const Block& c,
                        Task* task) {
  const Problem problem = product_of(alpha, a, b, beta, c);
  const double flops = alpha == 0.0 ? 0 : problem.flops();
  const bool is_solo = flops < 2 * flops_per_woken_thread && !must_split();
  const bool splits = flops > 0 && !is_solo;
  if (splits) {
    GemmWork work(problem, Precision::strict, setup_.emulation, setup_.checks, cpu_,
                  problem.transposed ? std::array{b.kept, a.kept} : std::array{a.kept, b.kept});
    const auto place = [&](Span span) { return placed_in(c, problem.transposed ? transposed(span) : span); };
    if (split(work, problem.whole(), flops, task, place)) return;
  }
  if (task != nullptr) run(*task);
  if (flops == 0) return scale(beta, c);
  // Only a lack of memory brings a large product here, and that must still heed a stop.
  const Index band = splits ? 64 : problem.n;
  const double start = now();
  for (Index col = 0; col < problem.n; col += band) {
    const Problem part =
        problem.part(problem.whole().clipped_to({{0, problem.m}, {col, col + band}, {0, problem.k}}));
    call_.check_in();
    try {
      cpu_.multiply(part);
    } catch (const std::bad_alloc&) {
      cpu_.multiply_without_memory(part);
    }
  }
  book(c, problem.k, flops, start, now());
}

bool Sequence::split_by_columns(const TriangleProblem& problem) {
  TriangleWork work(problem, block_size_, setup_.checks, cpu_);
  return split(work, work.whole(), problem.flops(), nullptr, [&](Span span) {
    span = transposed(span);
    span.rows = span.depth = problem.order();
    return placed_in(problem.b, span);
  });
}

void Sequence::run(Task& task) {
  if (task.result.empty()) return;
  call_.check_in();
  try {
    task.threads() > 1 ? call_.run(task, team_.threads) : run_here(task);
  } catch (const std::bad_alloc&) {
    if (task.began() != 0) throw;
    run_here(task);
  }
  book(task);
}

void Sequence::run_here(Task& task) {
  task.work(0, [this] { return !call_.is_stopped(); });
  if (call_.is_stopped()) call_.check_in();
}

void Sequence::scale(Scalar factor, const Block& block) {
  if (factor == 1.0) return;
  const Block lines = block.is_col_major() ? block : block.transposed();
  run(ForColumns(lines, threads(),
                 [&](Range cols) { detail::scale(product_of(0, {}, {}, factor, lines.columns(cols))); }));
}

void Sequence::book(const Block& result, Index depth, double flops, double start, double end) {
  call_.add_cpu_work(
      cpu_.kernel_name(), flops,
      placed_in(result, {cpu_worker, Activity::multiply, start, end, 0, 0, result.rows, result.cols, depth}));
}

}  // namespace hetero::detail
