#include "ops/split/split_backend.hpp"

#include "core/merge.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/split/cholesky_block.hpp"
#include "ops/split/lu_panel.hpp"
#include "ops/split/row_swaps.hpp"
#include "ops/split/substitution.hpp"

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

// Larger blocks make fewer and better products, and leave more to the CPU alone.
Index block_size_for(Index order, bool has_devices, bool must_split) {
  constexpr Index grain = 8;
  const Index most = order < (has_devices ? 2048 : 3072) ? 128 : 256;
  return std::clamp(round_up(must_split ? order / 4 : order, grain), grain, most);
}

}  // namespace

// The CPU's own work, with what the report and the trace say of it.
class SplitBackend::Booked final : public CpuTile {
 public:
  Booked(CpuTile& tile, const Block& result, double flops) : tile_(tile), result_(result), flops_(flops) {}

  [[nodiscard]] int threads() const override { return tile_.threads(); }
  [[nodiscard]] bool is_empty() const { return result_.empty(); }

  void work(int thread, const Pause& pause) override {
    if (thread == 0) began_ = now();
    tile_.work(thread, pause);
    ended_ = now();
  }

  void book_with(SplitBackend& backend) const { backend.book(result_, 0, flops_, began_, ended_); }

 private:
  CpuTile& tile_;
  const Block result_;
  const double flops_;
  double began_ = 0;
  std::atomic<double> ended_{0};
};

SplitBackend::SplitBackend(Call& call, CpuWorker& cpu, const Workers& workers, Type type, Index order,
                           Pivots pivots, std::vector<KeptHandle> kept)
    : call_(call),
      cpu_(cpu),
      pivots_(pivots),
      kept_(std::move(kept)),
      has_devices_(workers.may_have_devices()),
      must_split_(has_devices_ && !call.split().is_automatic()),
      team_(cpu, type, call.threads_beside(workers), block_size_for(order, has_devices_, must_split_)) {}

// A very tall matrix gets narrower panels.
Index SplitBackend::lu_panel_width(const Block& matrix, Index /*col*/) const {
  constexpr Index most_panel_bytes = 64 << 20;
  return std::clamp<Index>(most_panel_bytes / (matrix.rows * element_bytes(matrix.type)), 1,
                           team_.block_size());
}

Blocking SplitBackend::blocking(const TriangleProblem& problem) const {
  const Index block = team_.block_size();
  const Index order = problem.order();
  // Few right-hand sides fill few of a strip's lanes, so products should do more of the work.
  if (problem.b.cols <= 16) return {std::min<Index>(64, block)};
  // In bands, each thread packs all of a block for its own columns. So it needs some, and a block that is
  // cached.
  constexpr Index most_in_bands = 1024;
  const bool is_wide = problem.b.cols >= std::max<Index>(256, 32 * team_.threads());
  const bool devices_would_wait = must_split_ || (has_devices_ && order > 2 * most_in_bands);
  if (!is_wide || devices_would_wait) return {block};
  // Only the products between blocks pass over a triangular B's zeros.
  const Index most = std::min(most_in_bands, problem.b.triangle ? ceil_div(order, 2) : order);
  return {round_up(ceil_div(order, ceil_div(order, most)), block)};
}

Block SplitBackend::temporary(const Block& like) {
  return like.like_it_in(
      temporaries_.emplace_back(own_workspaces_, Block::padded_bytes(like.type, like.rows)).data());
}

void SplitBackend::multiply_beside(const Product& product, Booked* first) {
  const Problem problem = product.problem();
  const double flops = product.alpha == 0.0 ? 0 : problem.flops();
  const bool splits = flops > 0 && (flops >= 2 * flops_per_woken_thread || must_split_);
  if (splits && split(product, first)) return;
  if (first != nullptr) run(*first);
  if (flops == 0) return scale(product.beta, product.c);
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
  book(product.c, problem.k, flops, start, now());
}

// False if there was no memory to begin with.
bool SplitBackend::split(const Product& product, Booked* first) {
  const Problem problem = product.problem();
  GemmWork work(problem, Precision::strict, call_.settings().check, cpu_,
                {handle_of(problem.lines(row_axis), kept_), handle_of(problem.lines(col_axis), kept_)});
  const std::size_t earlier = call_.trace().size();
  try {
    call_.run(work, problem.whole(),
              problem.flops() < flops_worth_a_device ? Start::no_devices : call_.start(), first);
  } catch (const std::bad_alloc&) {
    if (work.has_begun) throw;
    return false;
  }
  for (Span& span : call_.trace().subspan(earlier))
    span = placed_in(product.c, problem.transposed ? transposed(span) : span);
  if (first != nullptr && !first->is_empty()) first->book_with(*this);
  return true;
}

void SplitBackend::substitute(const TriangleProblem& problem) {
  if (problem.order() <= team_.block_size())
    return run(Substitution(team_, problem), problem.b, problem.flops());
  run(SubstitutionInBands(team_, problem), problem.b, problem.flops());
}

void SplitBackend::swap_rows(const Block& block, Range rows, Direction direction) {
  run(RowSwaps(block, pivots_, rows, direction, team_.threads()), block);
}

void SplitBackend::scale(Scalar factor, const Block& block) {
  if (factor == 1.0) return;
  const Block lines = block.by_lines();
  run(ForColumns(lines, team_.threads(),
                 [&](Range cols) { detail::scale(product_of(0, {}, {}, factor, lines.columns(cols))); }),
      block);
}

void SplitBackend::copy(const Block& from, const Block& to) {
  const Block source = from.by_lines();
  const Block target = to.by_lines();
  run(ForColumns(source, team_.threads(),
                 [&](Range cols) { stream_block(source.columns(cols), target.columns(cols)); }),
      to);
}

void SplitBackend::set_identity(const Block& block) {
  const Block lines = block.by_lines();
  const auto fill = [&](Range cols) {
    detail::scale(product_of(0, {}, {}, 0, lines.columns(cols)));
    with_type(block.type, [&]<class T>(T) {
      for (Index i = cols.begin; i < cols.end; ++i) *reinterpret_cast<T*>(lines.at(i, i)) = 1;
    });
  };
  run(ForColumns(lines, team_.threads(), fill), block);
}

void SplitBackend::factor_lu_panel(const Block& matrix, Range cols, const Product& beside) {
  const Block result = matrix.part({cols.begin, matrix.rows}, cols);
  // The first panel is the largest, and comes before any write.
  if (!panel_workspace_)
    panel_workspace_.emplace(cpu_.workspaces(),
                             LuPanel::workspace_bytes(team_, matrix.type, result.rows, result.cols));
  LuPanel panel(team_, matrix, cols, pivots_, panel_workspace_->data());
  Booked booked(panel, result, lu_flops(result));
  multiply_beside(beside, &booked);
  if (info_ == 0) info_ = panel.info();
}

void SplitBackend::factor_cholesky_panel(const Block& lower, Range cols, const Product& beside) {
  const Block square = lower.part(cols, cols);
  CholeskyBlock diagonal(team_, square);
  Booked factored(diagonal, square, lu_flops(square) / 2);
  run(factored);
  if (diagonal.info() != 0) {
    info_ = cols.begin + diagonal.info();
    return;
  }
  const TriangleProblem below = below_cholesky_block(lower, cols);
  Substitution substitution(team_, below);
  Booked solved(substitution, below.b, below.flops());
  multiply_beside(beside, &solved);
}

void SplitBackend::run(CpuTile&& tile, const Block& result, double flops) {
  Booked booked(tile, result, flops);
  run(booked);
}

void SplitBackend::run(Booked& tile) {
  if (tile.is_empty()) return;
  call_.run(tile, team_.threads());
  tile.book_with(*this);
}

void SplitBackend::book(const Block& result, Index depth, double flops, double start, double end) {
  call_.add_cpu_work(
      cpu_.kernel_name(), flops,
      placed_in(result, {cpu_worker, Activity::multiply, start, end, 0, 0, result.rows, result.cols, depth}));
}

}  // namespace hetero::detail
