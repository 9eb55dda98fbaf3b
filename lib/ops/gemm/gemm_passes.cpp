#include "ops/gemm/gemm_passes.hpp"

#include <cstring>
#include <utility>

#include "core/merge.hpp"
#include "opencl/slots.hpp"
#include "ops/gemm/kernel_choice.hpp"
#include "ops/gemm/page_faults.hpp"
#include "ops/gemm/tile_check.hpp"

namespace hetero::detail {
namespace {

// A panel that crosses a symmetric matrix's diagonal is made whole as it is staged, line by line of `outer`.
Upload filled_in(const Operand& matrix, Index outer, Index depth, Type type, SharedBuffer target) {
  const Index size = element_bytes(type);
  Upload upload{{{nullptr, outer * size, depth, outer * size}}, Upload::Path::staged, std::move(target)};
  upload.fill = [=](Range bytes, std::byte* to) {
    for (Index at = bytes.begin / size, end = bytes.end / size; at < end;) {
      const Index rows = std::min(outer - at % outer, end - at);
      const Index cols = rows == outer ? (end - at) / outer : 1;
      copy(matrix.from(at % outer, at / outer, type),
           {type, to + at * size - bytes.begin, rows, cols, 1, outer});
      at += rows * cols;
    }
  };
  return upload;
}

class GemmPasses final : public PassBuilder {
 public:
  GemmPasses(const GemmOrder& order, Connection& connection, GemmProgram& program)
      : order_(order),
        tiling_(order_.tiling),
        type_(order.problem.type),
        operand_bytes_(element_bytes(order.problem.operand_type())),
        connection_(connection),
        emulation_(order.redone ? program.emulation->kernels.get() : nullptr),
        kernels_(order.redone ? static_cast<Multiplier&>(*emulation_) : *program.direct.kernels),
        probation_(order.redone ? program.emulation->verdict : program.direct.verdict, order.check_every_tile,
                   kernels_.extra_error(order.problem.k), *order.cpu),
        kept_(order.kept),
        is_one_matrix_(kept_[0] && kept_[1] && kept_[0]->copies_the_same_as(*kept_[1])),
        raws_(connection.buffers, tiling_.raw_bytes, tiling_.raw_count),
        results_(connection.buffers, tiling_.tile_bytes, tiling_.tile_count),
        redone_(connection.buffers, sizeof(float), tiling_.tile_count) {
    for (const Axis axis : {row_axis, col_axis})
      host_[axis] = connection.in_place(order.problem.lines(axis), operand_bytes_);
  }

  [[nodiscard]] Index slot_bytes() const override { return tiling_.slot_bytes; }
  [[nodiscard]] bool tiles_overlap() const override { return order_.workload.cut_depth; }
  [[nodiscard]] bool has_room() const override {
    return raws_.available() >= 2 && (result_ || results_.available() > 0);
  }

  void confirm(const Box& piece) override { probation_.confirm(piece); }

  void begin(const Box& tile) override {
    tile_ = tile;
    next_depth_ = tile.depth.begin;
    result_ = results_.take();
    trial_ = probation_.begin(tile, launch_of(tile));
    if (trial_ != nullptr && !check_)
      check_.emplace(order_.problem, order_.workload.whole, tiling_.grid.cell[row_axis], probation_,
                     *order_.cpu);
  }

  Pass next_pass() override {
    const Range depth = tile_.depth.clipped_to({next_depth_, next_depth_ + tiling_.panel_depth});
    next_depth_ = depth.end;
    Pass pass;
    pass.box = {tile_.rows, tile_.cols, depth};
    const std::array inputs{input_for(row_axis, depth, pass), input_for(col_axis, depth, pass)};
    const bool begins_step = emulation_ != nullptr && !scratch_.tally;
    if (begins_step) {
      scratch_ = {connection_.buffers.take(Scratch::tally_bytes, BufferCache::Access::kernels_only),
                  connection_.buffers.take(tiling_.scratch_bytes, BufferCache::Access::kernels_only)};
    }
    const SharedBuffer redone =
        emulation_ != nullptr && depth.end == tile_.depth.end ? redone_.take() : nullptr;
    pass.launch = [=, this, size = Extent{covered(row_axis).size(), covered(col_axis).size(), depth.size()},
                   result = result_, accumulate = depth.begin != tile_.depth.begin](const Launcher& launch) {
      if (begins_step) emulation_->begin(launch, scratch_);
      for (const Axis axis : {row_axis, col_axis}) {
        if (inputs[axis].raw.buffer)
          kernels_.pack(launch, axis, inputs[axis].raw, inputs[axis].missing, scratch_);
      }
      kernels_.multiply(launch, inputs[0].packed, inputs[1].packed, size, *result, accumulate, scratch_);
      if (redone) emulation_->end_tile(launch, scratch_, *redone);
    };
    if (trial_ != nullptr && depth.begin == tile_.depth.begin) pass.before_merging = check_->prepare(tile_);
    if (depth.end != tile_.depth.end) return pass;
    if (auto faults = fault_in(order_.target, tile_)) pass.before_merging.push_back(std::move(faults));
    pass.pieces = pieces_of(std::exchange(result_, nullptr));
    if (redone) count_redone(pass.pieces.back(), redone);
    return pass;
  }

 private:
  struct Input {
    PackedPanel packed;
    RawPanel raw;         // without a buffer if nothing is missing
    PackedPanel missing;  // where it is packed
  };

  // One cell of an operand, for one stretch of depth. It is filled block by block, as tiles need them.
  struct Panel {
    SharedBuffer buffer;
    Index cell = -1;
    Range depth;
    std::vector<bool> filled;
  };

  // In blocks, and steps of k.
  [[nodiscard]] Extent launch_of(const Box& tile) const {
    const auto blocks = [&](Axis axis) {
      return ceil_div(tile[axis].end, kernels_.block(axis)) - tile[axis].begin / kernels_.block(axis);
    };
    return {blocks(row_axis), blocks(col_axis), std::min(tile.depth.size(), tiling_.panel_depth)};
  }

  // The tile's range, begun at a whole block: what the kernel really computes.
  [[nodiscard]] Range covered(Axis axis) const {
    return {round_down(tile_[axis].begin, kernels_.block(axis)), tile_[axis].end};
  }

  // A buffer may be refilled at once, since all kernels run in order on one queue.
  Panel& panel_for(Axis axis, Index cell, Range depth) {
    const Retain retain = tiling_.retain[axis];
    Panel& panel = panels_[axis][{retain == Retain::every_cell ? cell : 0,
                                  retain == Retain::one_panel ? 0 : depth.begin}];
    if (!panel.buffer)
      panel.buffer = connection_.buffers.take(tiling_.panel_bytes[axis], BufferCache::Access::kernels_only);
    if (panel.cell != cell || panel.depth != depth) {
      panel.cell = cell;
      panel.depth = depth;
      panel.filled.assign(tiling_.grid.cell[axis] / kernels_.block(axis), false);
    }
    return panel;
  }

  Input input_for(Axis axis, Range depth, Pass& pass) {
    const Index block = kernels_.block(axis);
    const Index cell = tile_[axis].begin / tiling_.grid.cell[axis];
    const Index origin = cell * tiling_.grid.cell[axis];
    Panel& panel = panel_for(axis, cell, depth);
    Range blocks{(tile_[axis].begin - origin) / block, ceil_div(tile_[axis].end - origin, block)};
    Input input{{panel.buffer, blocks.begin, std::ssize(panel.filled)}, {}, {}};
    while (blocks.size() > 0 && panel.filled[blocks.begin]) ++blocks.begin;
    while (blocks.size() > 0 && panel.filled[blocks.end - 1]) --blocks.end;
    if (blocks.size() == 0) return input;

    std::fill_n(panel.filled.begin() + blocks.begin, blocks.size(), true);
    const Range outer =
        order_.problem.whole()[axis].clipped_to({origin + blocks.begin * block, origin + blocks.end * block});
    input.raw = raw_panel(axis, outer, depth, pass);
    input.missing = {panel.buffer, blocks.begin, input.packed.blocks};
    return input;
  }

  RawPanel raw_panel(Axis axis, Range outer, Range depth, Pass& pass) {
    const auto matrix = order_.problem.operand(axis).general_over(outer, depth, type_);
    if (!matrix) {
      const Operand crossing = order_.problem.operand(axis).from(outer.begin, depth.begin, type_);
      pass.uploads.push_back(filled_in(crossing, outer.size(), depth.size(), type_, raws_.take()));
      return {pass.uploads.back().target, 0, outer.size(), depth.size(), 1, outer.size()};
    }
    const KeptCopy::Place place = place_of(axis, matrix->lines(outer, depth, type_), pass);
    const Index pitch = place.pitch / operand_bytes_;
    const bool along = matrix->lines_follow_outer();
    return {place.buffer,      place.offset / operand_bytes_,
            outer.size(),      depth.size(),
            along ? 1 : pitch, along ? pitch : 1,
            matrix->conjugated};
  }

  // Where the device will find these lines of an operand.
  KeptCopy::Place place_of(Axis axis, const Lines& lines, Pass& pass) {
    if (auto& kept = kept_[is_one_matrix_ ? row_axis : axis]) {
      const auto place = kept->find(lines, connection_.buffers, pass);
      // It may have been kept as a matrix of smaller elements.
      if (place && place->offset % operand_bytes_ == 0 && place->pitch % operand_bytes_ == 0) return *place;
    }
    const Upload& upload =
        pass.uploads.emplace_back(Upload::of({lines}, host_[axis], order_.pinned[axis] != nullptr, raws_));
    return {upload.target, upload.offset, upload.path == Upload::Path::in_place ? lines.pitch : lines.bytes};
  }

  [[nodiscard]] std::vector<Piece> pieces_of(const SharedBuffer& result) {
    const Index element = element_bytes(type_);
    const Index ld = round_up(covered(row_axis).size(), kernels_.block(row_axis));
    const Index top = (tile_.rows.begin - covered(row_axis).begin) * element;
    const Index room = slot_bytes() - (emulation_ != nullptr ? 2 * slice_alignment : 0);  // for count_redone
    const Index cols_per_piece = room / (ld * element);
    const Index cols_per_chunk = ceil_div(cols_per_piece, chunks_per_slot);
    std::vector<Piece> pieces;
    for (Index col = tile_.cols.begin; col < tile_.cols.end; col += cols_per_piece) {
      const Box box{tile_.rows, tile_.cols.clipped_to({col, col + cols_per_piece}), tile_.depth};
      const auto merge_chunk = [=, this, trial = trial_](int chunk, auto slices) {
        Box part = box;
        part.cols = box.cols.clipped_to({col + chunk * cols_per_chunk, col + (chunk + 1) * cols_per_chunk});
        const std::byte* product = slices[0] + top + chunk * cols_per_chunk * ld * element;
        const Problem target = order_.target.part(part);
        const bool in_doubt = trial != nullptr && !check_->plausible(part, product, ld);
        order_.flags->watch([&] {
          trial == nullptr ? merge(target, product, ld)
                           : probation_.merge(*trial, target, product, ld, in_doubt);
        });
      };
      const Slice slice{result, (col - covered(col_axis).begin) * ld * element,
                        box.cols.size() * ld * element};
      pieces.push_back({box, {slice}, int(ceil_div(box.cols.size(), cols_per_chunk)), merge_chunk});
    }
    return pieces;
  }

  // The number comes down with the tile's last piece.
  void count_redone(Piece& piece, const SharedBuffer& redone) const {
    piece.slices.push_back({redone, 0, sizeof(float)});
    piece.merge = [merge_chunk = std::move(piece.merge), total = order_.redone,
                   work_per_step = order_.workload.work(tile_) / double(tile_.depth.size())](int chunk,
                                                                                             auto slices) {
      merge_chunk(chunk, slices);
      if (chunk != 0) return;
      float steps = 0;
      std::memcpy(&steps, slices[1], sizeof(steps));
      *total += steps * work_per_step;
    };
  }

  const GemmOrder order_;
  const Tiling& tiling_;
  const Type type_;
  const Index operand_bytes_;
  Connection& connection_;
  EmulationKernels* emulation_;  // null unless the kernels below are those
  Multiplier& kernels_;
  Probation probation_;
  std::array<HostBuffer, 2> host_;
  std::optional<TileCheck> check_;
  Probation::Trial* trial_ = nullptr;  // of the open tile
  std::array<std::optional<KeptCopy>, 2> kept_;
  const bool is_one_matrix_;  // that holds both A and B
  Quota raws_;
  Quota results_;
  Quota redone_;
  Scratch scratch_;
  std::array<std::map<std::pair<Index, Index>, Panel>, 2> panels_;
  Box tile_;
  Index next_depth_ = 0;
  SharedBuffer result_;
};

}  // namespace

PassBuilderFactory gemm_passes(GemmOrder order) {
  return [order = std::move(order)](Connection& connection, Program& program) {
    return std::make_unique<GemmPasses>(order, connection, static_cast<GemmProgram&>(program));
  };
}

}  // namespace hetero::detail
