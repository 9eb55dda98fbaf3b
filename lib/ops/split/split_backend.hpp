// The backend for matrices in the host's memory. The CPU does the panels and the substitution, and each
// product is split like any gemm.
#pragma once

#include <list>

#include "core/kept.hpp"
#include "executor/call.hpp"
#include "ops/dense/backend.hpp"
#include "ops/split/column_tile.hpp"
#include "ops/split/cpu_team.hpp"

namespace hetero::detail {

// Nothing is written before the first progress is reported, and only steps do that. Once one has, a lack of
// memory only slows the others down, unless it strikes in the middle of a product.
class SplitBackend final : public Backend {
 public:
  // `order` is that of the triangle or the factors; 0 if the routine has none.
  SplitBackend(Call& call, CpuWorker& cpu, const Workers& workers, Type type, Index order, Pivots pivots,
               std::vector<KeptHandle> kept);

  [[nodiscard]] Index info() const { return info_; }

  [[nodiscard]] Index panel_width(Panel kind, const Block& matrix, Index col) const override;
  [[nodiscard]] Index reflectors_per_block(Index count) const override;
  [[nodiscard]] bool looks_ahead() const override { return has_devices_; }
  [[nodiscard]] Blocking blocking(const TriangleProblem& problem) const override;
  Block temporary(const Block& like) override;

  // It takes any alpha and beta, and symmetric operands.
  void multiply(const Product& product) override { multiply_beside(product, nullptr); }
  void substitute(const TriangleProblem& problem) override;
  void swap_rows(const Block& block, Range rows, Direction direction) override;
  void scale(Scalar factor, const Block& block) override;
  void copy(const Block& from, const Block& to, Direction direction) override;
  void set_identity(const Block& block, Index first_row) override;
  void unpack_reflectors(const Block& factors, const Block& tau, const Block& v, const Block& s) override;
  void factor_lu_panel(const Block& matrix, Range cols, const Product& beside) override;
  void factor_cholesky_panel(const Block& lower, Range cols, const Product& beside) override;
  void factor_qr_panel(const Block& panel, const Block& tau, const Product& beside) override;
  void factor_ldl_panel(const LdlPanel& panel) override;
  void reduce_panel(const ReductionPanel& panel) override;
  [[nodiscard]] bool stop_if_pivot_was_bad() override { return info_ != 0; }

  [[nodiscard]] const CpuTeam& team() const { return team_; }
  // From now on, in place of any others, these go up to a device only once.
  void keep(std::vector<KeptHandle> matrices) { kept_ = std::move(matrices); }
  // The CPU's own work, which the trace shows as done on `result`.
  void run(CpuTile&& tile, const Block& result, double flops = 0);
  // Calls function(rows, cols) for parts of a block, whose memory it reads and writes about once.
  template <class Function>
  void for_parts(const Block& block, Function function) {
    // Whole lines are best, if there are enough to go round.
    const Index lines = block.by_lines().cols;
    const bool cuts_cols = block.is_col_major() == (lines >= std::min<Index>(256, block.by_lines().rows));
    run(ForColumns(cuts_cols ? block : block.transposed(), team_.threads(),
                   [&](Range some) {
                     cuts_cols ? function(Range{0, block.rows}, some) : function(some, Range{0, block.cols});
                   }),
        block);
  }

 private:
  class Booked;

  // The CPU does `first` while the devices begin the product.
  void multiply_beside(const Product& product, Booked* first);
  bool split(const Product& product, Booked* first);
  std::byte* panel_workspace(Index bytes);
  void run(Booked& tile);
  void book(const Block& result, Index depth, double flops, double start, double end);

  Call& call_;
  CpuWorker& cpu_;
  const Pivots pivots_;
  std::vector<KeptHandle> kept_;
  const bool has_devices_;
  const bool must_split_;  // a fixed split gives the devices their share of even a small matrix
  const CpuTeam team_;
  std::optional<Workspaces::Lease> panel_workspace_;
  Workspaces own_workspaces_;  // whole matrices are too large to keep for later calls
  std::list<Workspaces::Lease> temporaries_;
  Index info_ = 0;
};

}  // namespace hetero::detail
