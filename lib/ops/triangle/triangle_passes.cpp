#include "ops/triangle/triangle_passes.hpp"

#include "core/copy.hpp"
#include "opencl/slots.hpp"
#include "ops/triangle/triangle_check.hpp"
#include "ops/triangle/triangle_kernels.hpp"

namespace hetero::detail {
namespace {

// Stages these entries of T's diagonal blocks, which lie side by side. The other triangle is left as it is.
void stage_diagonal(const TriangleProblem& problem, Index size, Range entries, std::byte* to) {
  const Type type = problem.t.type;
  const Blocking blocking{problem.order(), size, Blocking::left_looking};
  for (Index at = entries.begin; at < entries.end;) {
    const Range steps = blocking.block(at / (size * size));
    const Range rows{at % size, std::min(size, at % size + entries.end - at)};
    const Index col = at / size % size;
    const Index cols = rows.size() == size ? std::min(size - col, (entries.end - at) / size) : 1;
    const Block part =
        problem.part_of_t(steps, steps).part(rows.clipped_to({0, steps.size()}), {col, col + cols});
    const Block staged{type, to + (at - entries.begin) * element_bytes(type), part.rows, part.cols, 1, size};
    copy(part.only({}).operand(), staged.only(part.triangle));
    at += rows.size() * cols;
  }
}

// An operand of a product, in a buffer that holds it without gaps.
RawPanel gapless_panel(SharedBuffer buffer, const Block& block) {
  const Block stored = block.gapless_in(nullptr);
  return {std::move(buffer), 0, block.rows, block.cols, stored.row_stride, stored.col_stride,
          block.conjugated};
}

class TrianglePasses final : public PassBuilder {
 public:
  TrianglePasses(TriangleOrder order, Connection& connection, TriangleKernels& kernels)
      : order_(std::move(order)),
        problem_(order_.problem),
        blocking_{problem_.order(), order_.buffers.block_size, Blocking::left_looking},
        column_bytes_(problem_.order() * element_bytes(problem_.t.type)),
        kernels_(kernels),
        probation_(kernels.verdict_for(problem_), order_.check_every_tile, 0, *order_.cpu),
        raws_(connection.buffers, order_.buffers.diagonal, TriangleBuffers::raw_panels),
        givens_(connection.buffers, order_.buffers.tile, TriangleBuffers::tiles_in_flight),
        results_(connection.buffers, order_.buffers.tile, TriangleBuffers::tiles_in_flight),
        packed_rows_(connection.buffers.take(order_.buffers.packed_rows, BufferCache::Access::kernels_only)),
        packed_panels_(blocking_.count() > 1 ? connection.buffers.take(order_.buffers.packed_panels,
                                                                       BufferCache::Access::kernels_only)
                                             : nullptr),
        buffers_{.diagonal = connection.buffers.take(order_.buffers.diagonal),
                 .given = nullptr,
                 .sums = connection.buffers.take(order_.buffers.sums, BufferCache::Access::kernels_only),
                 .result = nullptr,
                 // It divides the tile's width, so the last piece has room to be whole.
                 .cols_per_piece = std::min(
                     widest_block, Index(std::bit_floor(std::uint64_t(slot_bytes() / column_bytes_))))} {}

  [[nodiscard]] Index slot_bytes() const override { return order_.slot_bytes; }
  [[nodiscard]] bool tiles_overlap() const override { return false; }
  // A tile holds its result for longer than its part of B.
  [[nodiscard]] bool has_room() const override {
    return (buffers_.result || results_.available() > 0) && (has_t_ || raws_.available() > 0);
  }
  void confirm(const Box& piece) override { probation_.confirm(piece); }

  void begin(const Box& tile) override {
    tile_ = tile;
    next_block_ = 0;
    next_panel_ = {packed_panels_};
    buffers_.given = givens_.take();
    buffers_.result = results_.take();
    buffers_.cols = tile.rows.size();
    trial_ =
        probation_.begin(tile, {ceil_div(buffers_.cols, widest_block), blocking_.count(), blocking_.size});
  }

  Pass next_pass() override {
    const Range steps = blocking_.block(next_block_++);
    const Range later{steps.end, problem_.order()};
    Pass pass;
    pass.box = tile_;
    if (steps.begin == 0) open(pass);
    const RawPanel panel = has_t_ || later.size() == 0 ? RawPanel{} : upload_panel(later, steps, pass);
    pass.launch = [=, this, tile = buffers_, rows = rows_at(steps),
                   packed = next_panel_](const Launcher& launch) {
      kernels_.substitute(launch, problem_, blocking_.size, steps, tile);
      if (later.size() == 0) return;
      GemmKernels& gemm = kernels_.gemm();
      gemm.pack(launch, row_axis, rows, {packed_rows_}, {});
      if (panel.buffer) gemm.pack(launch, col_axis, panel, packed, {});
      gemm.multiply(launch, {packed_rows_}, packed, {tile.cols, later.size(), steps.size()}, *tile.sums,
                    steps.begin > 0, {});
    };
    next_panel_.first_block += ceil_div(later.size(), kernels_.gemm().block(col_axis));
    if (later.size() == 0) close(pass);
    return pass;
  }

 private:
  void open(Pass& pass) {
    pass.uploads.push_back(Upload::into(buffers_.given, {problem_.b.columns(tile_.rows).lines()}, false));
    if (trial_ != nullptr && !check_)
      pass.before_merging = {check_.emplace(problem_, blocking_.size, *order_.cpu).prepare(tile_)};
    if (has_t_) return;
    const Index bytes = order_.buffers.diagonal;
    pass.uploads.push_back({{{nullptr, bytes, 1, bytes}}, Upload::Path::staged, buffers_.diagonal});
    pass.uploads.back().fill = [this, element = element_bytes(problem_.t.type)](Range part, std::byte* to) {
      stage_diagonal(problem_, blocking_.size, {part.begin / element, part.end / element}, to);
    };
  }

  // The sums begin with the last step, so that those still to come are always the first ones.
  RawPanel upload_panel(Range later, Range steps, Pass& pass) {
    const Block panel = problem_.part_of_t(later, steps);
    RawPanel raw = gapless_panel(raws_.take(), panel);
    pass.uploads.push_back(Upload::into(raw.buffer, {panel.lines()}, false));
    if (problem_.is_lower()) {
      raw.offset = (raw.outer - 1) * raw.outer_stride;
      raw.outer_stride = -raw.outer_stride;
    }
    return raw;
  }

  [[nodiscard]] RawPanel rows_at(Range steps) const {
    const Block stored = problem_.b.columns(tile_.rows).gapless_in(nullptr);
    return {buffers_.given,    problem_.rows_of(steps).begin * stored.row_stride,
            stored.cols,       steps.size(),
            stored.col_stride, stored.row_stride};
  }

  void close(Pass& pass) {
    const Index width = buffers_.cols_per_piece;
    for (Index col = tile_.rows.begin; col < tile_.rows.end; col += width) {
      const Range cols = tile_.rows.clipped_to({col, col + width});
      const Slice slice{buffers_.result, (col - tile_.rows.begin) * column_bytes_, width * column_bytes_};
      const Index chunks = std::min(cols.size(), ceil_div(chunks_per_slot * slice.bytes, slot_bytes()));
      pass.pieces.push_back({{cols, tile_.cols, tile_.depth},
                             {slice},
                             int(chunks),
                             [=, this, trial = trial_](int chunk, auto slices) {
                               merge_chunk(cols, width, chunks, chunk, slices[0], trial);
                             }});
    }
    has_t_ = true;
    buffers_.given = buffers_.result = nullptr;
  }

  void merge_chunk(Range cols, Index width, Index chunks, Index chunk, const std::byte* piece,
                   Probation::Trial* trial) {
    const Block b = problem_.b.columns(cols);
    Block found = b.gapless_in(const_cast<std::byte*>(piece));
    if (!b.is_col_major()) found.row_stride = width;
    // A chunk is whole lines, unless a check needs whole columns.
    const bool by_columns = b.is_col_major() || trial != nullptr;
    const Range some_rows = by_columns ? Range{0, b.rows} : part_of(b.rows, chunks, chunk);
    const Range some_cols = by_columns ? part_of(b.cols, chunks, chunk) : Range{0, b.cols};
    const Block target = b.part(some_rows, some_cols);
    found = found.part(some_rows, some_cols);
    if (target.empty()) return;
    if (trial != nullptr) return check_->merge(probation_, *trial, found, target);
    stream_lines(found.lines(), target.data, target.lines().pitch);
  }

  const TriangleOrder order_;
  const TriangleProblem& problem_;
  const Blocking blocking_;
  const Index column_bytes_;
  TriangleKernels& kernels_;
  Probation probation_;
  std::optional<TriangleCheck> check_;
  Quota raws_;
  Quota givens_;
  Quota results_;
  // One of each will do, since all kernels run in order on one queue.
  const SharedBuffer packed_rows_;
  const SharedBuffer packed_panels_;
  bool has_t_ = false;
  // Of the open tile.
  TriangleKernels::Tile buffers_;
  Box tile_;
  Probation::Trial* trial_ = nullptr;
  Index next_block_ = 0;
  PackedPanel next_panel_;
};

}  // namespace

PassBuilderFactory triangle_passes(TriangleOrder order) {
  return [order = std::move(order)](Connection& connection, Program& program) {
    return std::make_unique<TrianglePasses>(order, connection, static_cast<TriangleKernels&>(program));
  };
}

}  // namespace hetero::detail
