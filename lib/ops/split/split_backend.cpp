#include "ops/split/split_backend.hpp"

#include "core/merge.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/split/cholesky_block.hpp"
#include "ops/split/ldl_panel.hpp"
#include "ops/split/lu_panel.hpp"
#include "ops/split/qr_panel.hpp"
#include "ops/split/reduction_panel.hpp"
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

Index SplitBackend::panel_width(Panel kind, const Block& matrix, Index /*col*/) const {
  constexpr Index most_panel_bytes = 64 << 20;
  const Index block = team_.block_size();
  const Index column_bytes = matrix.rows * element_bytes(matrix.type);
  switch (kind) {
    case Panel::lu: return std::clamp<Index>(most_panel_bytes / column_bytes, 1, block);
    case Panel::cholesky: return block;
    // It is read again for each of its columns, so one that outgrows the caches is narrow.
    case Panel::qr: return std::min(block, column_bytes > team_.threads() << 17 ? 8 : widest_qr_panel);
    case Panel::reduction: return std::min(block, matrix.cols > 1000 ? ReductionPanel::widest : 16);
    default: return std::min(block, has_devices_ || matrix.rows > 3000 ? widest_ldl_panel : 64);
  }
}

// Wider blocks make better products, and add to the flops as their width does to the count.
Index SplitBackend::reflectors_per_block(Index count) const {
  return std::clamp<Index>(round_up(count / (has_devices_ ? 8 : 16), 48), 48, has_devices_ ? 480 : 240);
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
  return like.like_it_in(temporaries_.emplace_back(own_workspaces_, like.padded_bytes()).data());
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

void SplitBackend::copy(const Block& from, const Block& to, Direction direction) {
  Block source = from.general();
  if (direction == Direction::backwards && !from.empty()) {
    source.data = from.at(from.rows - 1, from.cols - 1);
    source.row_stride *= -1;
    source.col_stride *= -1;
  }
  constexpr Index beyond_the_caches = 16 << 20;
  const bool streams = direction == Direction::forwards && from.is_col_major() == to.is_col_major() &&
                       from.conjugated == to.conjugated && to.lines().total_bytes() > beyond_the_caches;
  for_parts(to, [&](Range rows, Range cols) {
    const Block target = to.part(rows, cols);
    streams ? stream_block(source.part(rows, cols).only(target.triangle), target)
            : detail::copy(source.part(rows, cols), target);
  });
}

void SplitBackend::set_identity(const Block& block, Index first_row) {
  for_parts(block, [&](Range rows, Range cols) {
    detail::scale(product_of(0, {}, {}, 0, block.part(rows, cols)));
    const Range ones = cols.clipped_to({rows.begin - first_row, rows.end - first_row});
    with_type(block.type, [&]<class T>(T) {
      for (Index col = ones.begin; col < ones.end; ++col) Entries<T>{block}(first_row + col, col) = 1;
    });
  });
}

void SplitBackend::unpack_reflectors(const Block& factors, const Block& tau, const Block& v, const Block& s) {
  with_type(v.type, [&]<class T>(T zero) {
    const Entries<T> taus(tau);
    for (Index col = 0; col < v.cols; ++col)
      Entries<T>{s}(col, col) = taus(col) == zero ? T(1) : T(1) / taus.value(col);
    for_parts(v, [&](Range rows, Range cols) {
      detail::copy(factors.general().part(rows, cols), v.only(factors.triangle).part(rows, cols));
      for (Index col = cols.begin; col < cols.end; ++col) {
        const Index head = taus(col) == zero ? v.rows : col + factors.triangle.diagonal - 1;
        for (Index row = rows.begin; row < std::min(rows.end, head + 1); ++row)
          Entries<T>{v}(row, col) = row == head ? 1 : 0;
      }
    });
  });
}

// The first panel is the largest, and comes before any write.
std::byte* SplitBackend::panel_workspace(Index bytes) {
  if (!panel_workspace_) panel_workspace_.emplace(cpu_.workspaces(), bytes);
  return panel_workspace_->data();
}

void SplitBackend::factor_lu_panel(const Block& matrix, Range cols, const Product& beside) {
  const Block result = matrix.part({cols.begin, matrix.rows}, cols);
  LuPanel panel(team_, matrix, cols, pivots_,
                panel_workspace(LuPanel::workspace_bytes(team_, matrix.type, result.rows, result.cols)));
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

void SplitBackend::factor_qr_panel(const Block& panel, const Block& tau, const Product& beside) {
  with_type(panel.type, [&]<class T>(T) {
    QrPanel<T> tile(team_, panel, tau, panel_workspace(QrPanel<T>::workspace_bytes(team_, panel)));
    Booked booked(tile, panel, 2 * lu_flops(panel));
    multiply_beside(beside, &booked);
  });
}

void SplitBackend::factor_ldl_panel(const LdlPanel& panel) {
  if (panel.a.top == 0) {
    call_.check_in();
    std::ranges::fill(pivots_, 0);
  }
  const Block result = panel.a.columns({0, panel.width});
  with_type(result.type, [&]<class T>(T) {
    LdlPanelTile<T> tile(team_, panel, pivots_);
    Booked booked(tile, result, lu_flops(result));
    run(booked);
    if (info_ == 0) info_ = tile.info();
  });
}

void SplitBackend::reduce_panel(const ReductionPanel& panel) {
  with_type(panel.a.type, [&]<class T>(T) {
    std::byte* const workspace = panel_workspace(ReductionTile<T>::workspace_bytes(team_, panel));
    const Block result = panel.a.columns({0, panel.width()});
    panel.a.triangle ? run(TridiagonalPanel<T>(team_, panel, workspace), result, panel.flops())
                     : run(BidiagonalPanel<T>(team_, panel, workspace), result, panel.flops());
  });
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
