#include "ops/gemm/gemm_passes.hpp"

#include <cstring>
#include <utility>

#include "core/merge.hpp"
#include "opencl/slots.hpp"
#include "ops/gemm/gemm_program.hpp"
#include "ops/gemm/page_faults.hpp"
#include "ops/gemm/tile_check.hpp"

namespace hetero::detail {
namespace {

// A panel that crosses a symmetric matrix's diagonal is made whole as it is staged, column by column.
Upload filled_in(const Block& panel, SharedBuffer target) {
  const Index size = element_bytes(panel.type);
  const Index outer = panel.rows;
  Upload upload{{{nullptr, outer * size, panel.cols, outer * size}}, Upload::Path::staged, std::move(target)};
  upload.fill = [=](Range bytes, std::byte* to) {
    for (Index at = bytes.begin / size, end = bytes.end / size; at < end;) {
      const Index rows = std::min(outer - at % outer, end - at);
      const Index cols = rows == outer ? (end - at) / outer : 1;
      copy(panel.part({at % outer, at % outer + rows}, {at / outer, at / outer + cols}),
           {panel.type, to + at * size - bytes.begin, rows, cols, 1, outer});
      at += rows * cols;
    }
  };
  return upload;
}

class GemmPasses final : public PassBuilder {
 public:
  GemmPasses(const GemmRecipe& recipe, Connection& connection, GemmProgram& program)
      : recipe_(recipe),
        tiling_(recipe_.tiling),
        type_(recipe.problem.type),
        operand_bytes_(element_bytes(recipe.problem.operand_type())),
        connection_(connection),
        kernels_(*program.with(recipe.kernel).kernels),
        converts_(recipe.kernel.converts()),
        probation_(*program.with(recipe.kernel).verdict, recipe.check_every_tile,
                   kernels_.extra_error(recipe.problem.k), *recipe.cpu),
        kept_(recipe.kept),
        is_one_matrix_(kept_[0] && kept_[1] && kept_[0]->copies_the_same_as(*kept_[1])),
        raws_(connection.buffers, tiling_.raw_bytes, tiling_.raw_count),
        results_(connection.buffers, tiling_.tile_bytes, tiling_.tile_count),
        redone_(connection.buffers, sizeof(float), tiling_.tile_count) {
    for (const Axis axis : {row_axis, col_axis})
      host_[axis] = connection.in_place(recipe.problem.lines(axis), operand_bytes_);
  }

  [[nodiscard]] Index slot_bytes() const override { return tiling_.slot_bytes; }
  [[nodiscard]] bool tiles_overlap() const override { return recipe_.workload.cut_depth; }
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
      check_.emplace(recipe_.problem, recipe_.workload.whole, tiling_.grid.cell[row_axis], probation_,
                     *recipe_.cpu);
  }

  Pass next_pass() override {
    const Range depth = tile_.depth.clipped_to({next_depth_, next_depth_ + tiling_.panel_depth});
    next_depth_ = depth.end;
    Pass pass;
    pass.box = {tile_.rows, tile_.cols, depth};
    const std::array inputs{input_for(row_axis, depth, pass), input_for(col_axis, depth, pass)};
    const bool begins_step = converts_ && !scratch_.tally;
    if (begins_step) {
      scratch_ = {connection_.buffers.take(Scratch::tally_bytes, BufferCache::Access::kernels_only),
                  connection_.buffers.take(tiling_.scratch_bytes, BufferCache::Access::kernels_only)};
    }
    const SharedBuffer redone = converts_ && depth.end == tile_.depth.end ? redone_.take() : nullptr;
    pass.launch = [=, this, size = Extent{covered(row_axis).size(), covered(col_axis).size(), depth.size()},
                   result = result_, accumulate = depth.begin != tile_.depth.begin](const Launcher& launch) {
      if (begins_step) kernels_.begin(launch, scratch_, true);
      for (const Axis axis : {row_axis, col_axis}) {
        if (inputs[axis].raw.buffer)
          kernels_.pack(launch, axis, inputs[axis].raw, inputs[axis].missing, scratch_);
      }
      kernels_.multiply(launch, inputs[0].packed, inputs[1].packed, size, *result, accumulate, scratch_);
      if (redone) kernels_.end_tile(launch, scratch_, *redone);
    };
    if (trial_ != nullptr && depth.begin == tile_.depth.begin) pass.before_merging = check_->prepare(tile_);
    if (depth.end != tile_.depth.end) return pass;
    if (auto faults = fault_in(recipe_.target, tile_)) pass.before_merging.push_back(std::move(faults));
    pass.pieces = pieces_of(std::exchange(result_, nullptr));
    if (redone) count_redone(pass.pieces.back(), redone);
    return pass;
  }

 private:
  struct Input {
    PackedPanel packed;
    DeviceBlock raw;      // without a buffer if nothing is missing
    PackedPanel missing;  // where it is packed
  };

  // One cell of an operand, for one stretch of depth. It is filled block by block, as tiles need them.
  struct Panel {
    SharedBuffer buffer;
    Index cell = -1;
    Range depth;
    std::vector<bool> filled;
  };

  // In blocks, and terms of k.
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
    const Range outer = recipe_.problem.whole()[axis].clipped_to(
        {origin + blocks.begin * block, origin + blocks.end * block});
    input.raw = raw_panel(axis, outer, depth, pass);
    input.missing = {panel.buffer, blocks.begin, input.packed.blocks};
    return input;
  }

  // Where the device will find this part of an operand.
  DeviceBlock raw_panel(Axis axis, Range outer, Range depth, Pass& pass) {
    const Block& operand = recipe_.problem.operand(axis);
    const auto panel = operand.general_part(outer, depth);
    if (!panel) {
      pass.uploads.push_back(filled_in(operand.part(outer, depth), raws_.take()));
      return {pass.uploads.back().target, {type_, nullptr, outer.size(), depth.size(), 1, outer.size()}};
    }
    if (auto& kept = kept_[is_one_matrix_ ? row_axis : axis]) {
      if (const auto copy = kept->find(*panel, connection_.buffers, pass)) return *copy;
    }
    pass.uploads.push_back(Upload::of({panel->lines()}, host_[axis], recipe_.pinned[axis] != nullptr, raws_));
    return pass.uploads.back().copy_of(*panel);
  }

  [[nodiscard]] std::vector<Piece> pieces_of(const SharedBuffer& result) {
    const Index element = element_bytes(type_);
    const Index ld = round_up(covered(row_axis).size(), kernels_.block(row_axis));
    const Index top = (tile_.rows.begin - covered(row_axis).begin) * element;
    const Index room = slot_bytes() - (converts_ ? 2 * slice_alignment : 0);  // for count_redone
    const Index cols_per_piece = room / (ld * element);
    const Index cols_per_chunk = ceil_div(cols_per_piece, chunks_per_slot);
    std::vector<Piece> pieces;
    for (Index col = tile_.cols.begin; col < tile_.cols.end; col += cols_per_piece) {
      const Box box{tile_.rows, tile_.cols.clipped_to({col, col + cols_per_piece}), tile_.depth};
      const auto merge_chunk = [=, this, trial = trial_](int chunk, auto slices) {
        Box part = box;
        part.cols = box.cols.clipped_to({col + chunk * cols_per_chunk, col + (chunk + 1) * cols_per_chunk});
        const std::byte* product = slices[0] + top + chunk * cols_per_chunk * ld * element;
        const Problem target = recipe_.target.part(part);
        const bool in_doubt = trial != nullptr && !check_->plausible(part, product, ld);
        recipe_.flags->watch([&] {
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
    piece.merge = [merge_chunk = std::move(piece.merge), total = recipe_.redone,
                   work_per_term = recipe_.workload.work(tile_) / double(tile_.depth.size())](int chunk,
                                                                                              auto slices) {
      merge_chunk(chunk, slices);
      if (chunk != 0) return;
      float terms = 0;
      std::memcpy(&terms, slices[1], sizeof(terms));
      *total += terms * work_per_term;
    };
  }

  const GemmRecipe recipe_;
  const Tiling& tiling_;
  const Type type_;
  const Index operand_bytes_;
  Connection& connection_;
  Multiplier& kernels_;
  const bool converts_;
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

PassBuilderFactory gemm_passes(GemmRecipe recipe) {
  return [recipe = std::move(recipe)](Connection& connection, Program& program) {
    return std::make_unique<GemmPasses>(recipe, connection, static_cast<GemmProgram&>(program));
  };
}

}  // namespace hetero::detail
