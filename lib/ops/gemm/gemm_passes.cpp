#include "ops/gemm/gemm_passes.hpp"

#include <fmt/format.h>

#include <deque>
#include <utility>

#include "core/merge.hpp"
#include "opencl/slots.hpp"
#include "ops/gemm/kernel_choice.hpp"

namespace hetero::detail {
namespace {

class GemmPasses final : public PassBuilder {
 public:
  GemmPasses(const GemmOrder& order, Connection& connection, GemmProgram& program)
      : order_(order),
        tiling_(order_.tiling),
        type_(order.problem.type),
        connection_(connection),
        kernels_(*program.kernels),
        verdict_(program.verdict),
        raws_(connection.buffers, tiling_.raw_bytes, tiling_.raw_count),
        results_(connection.buffers, tiling_.tile_bytes, tiling_.tile_count) {
    std::vector<KeptPanels::Request> requests;
    const Box whole = order.problem.whole();
    for (const Axis axis : {row_axis, col_axis}) {
      host_[axis] = connection.in_place(operand(axis).lines(whole[axis], whole.depth, type_));
      if (order.kept[axis].expired() || tiling_.retain[axis] != Retain::every_cell) {
        panels_[axis] = std::make_shared<Panels>();
      } else {
        panels_[axis] = connection.kept.find(requests.emplace_back(request_to_keep(axis)));
      }
    }
    connection.kept.begin_call(requests,
                               connection.settings.memory_on(connection.traits) - tiling_.device_bytes());
  }

  [[nodiscard]] Index slot_bytes() const override { return tiling_.slot_bytes; }
  [[nodiscard]] bool tiles_overlap() const override { return tiling_.workload.cut_depth; }
  [[nodiscard]] bool has_room() const override {
    return raws_.available() >= 2 && (result_ || results_.available() > 0);
  }

  void confirm(const Box& piece) override {
    if (check_ && check_->found_wrong()) {
      if (order_.check_every_tile) throw std::runtime_error("check=on found a wrong result");
      verdict_.reject();
      verdict_.save();
      throw std::runtime_error("the check of a kernel's first tiles found a wrong result");
    }
    if (on_trial_.empty() || !on_trial_.front().ends_with(piece)) return;
    if (on_trial_.front().is_evidence) verdict_.trust(launch_of(on_trial_.front().tile));
    on_trial_.pop_front();
    verdict_.save();
  }

  void begin(const Box& tile) override {
    tile_ = tile;
    next_depth_ = tile.depth.begin;
    result_ = results_.take();
    trial_ =
        order_.check_every_tile || verdict_.trusts(launch_of(tile)) ? nullptr : &on_trial_.emplace_back(tile);
    if (!is_checked() || check_) return;
    constexpr double tf32_rounding = 0x1p-11;
    check_.emplace(order_.problem, tiling_.workload,
                   order_.check_every_tile ? TileCheck::Scope::every_tile : TileCheck::Scope::some_tiles,
                   kernels_.rounds_to_tf32() ? tf32_rounding : 0, *order_.cpu);
  }

  Pass next_pass() override {
    const Range depth = tile_.depth.clipped_to({next_depth_, next_depth_ + tiling_.panel_depth});
    next_depth_ = depth.end;
    Pass pass;
    pass.box = {tile_.rows, tile_.cols, depth};
    const std::array inputs{input_for(row_axis, depth, pass), input_for(col_axis, depth, pass)};
    pass.launch = [&kernels = kernels_, inputs, rows = covered(row_axis).size(),
                   cols = covered(col_axis).size(), depth, result = result_,
                   accumulate = depth.begin != tile_.depth.begin](const Launcher& launch) {
      for (const Axis axis : {row_axis, col_axis}) {
        if (inputs[axis].raw.buffer) kernels.pack(launch, axis, inputs[axis].raw, inputs[axis].missing);
      }
      kernels.multiply(launch, inputs[0].packed, inputs[1].packed, rows, cols, depth.size(), *result,
                       accumulate);
    };
    if (is_checked() && depth.begin == tile_.depth.begin) pass.before_merging = check_->prepare(tile_);
    if (depth.end == tile_.depth.end) pass.pieces = pieces_of(std::exchange(result_, nullptr));
    return pass;
  }

 private:
  struct Input {
    PackedPanel packed;
    RawPanel raw;         // without a buffer if nothing is missing
    PackedPanel missing;  // where it is packed
  };

  // A tile whose size of launch is not yet trusted.
  struct Trial {
    explicit Trial(const Box& box) : tile(box) {}
    [[nodiscard]] bool ends_with(const Box& piece) const {
      return piece.rows == tile.rows && piece.depth == tile.depth && piece.cols.end == tile.cols.end;
    }

    Box tile;
    std::atomic<bool> is_evidence{false};
  };

  [[nodiscard]] bool is_checked() const { return order_.check_every_tile || trial_ != nullptr; }

  // In blocks, and steps of k.
  [[nodiscard]] Extent launch_of(const Box& tile) const {
    const auto blocks = [&](Axis axis) {
      return ceil_div(tile[axis].end, kernels_.block(axis)) - tile[axis].begin / kernels_.block(axis);
    };
    return {blocks(row_axis), blocks(col_axis), std::min(tile.depth.size(), tiling_.panel_depth)};
  }

  [[nodiscard]] const Operand& operand(Axis axis) const {
    return axis == row_axis ? order_.problem.a : order_.problem.b;
  }

  [[nodiscard]] KeptPanels::Request request_to_keep(Axis axis) const {
    const Operand& matrix = operand(axis);
    return {order_.kept[axis],
            fmt::format("{} {} {} {} {} {} {} {} {} {}", order_.program, int(axis), fmt::ptr(matrix.data),
                        matrix.outer_stride, matrix.depth_stride, matrix.conjugated,
                        order_.problem.whole()[axis].end, order_.problem.k, tiling_.workload.cell[axis],
                        tiling_.panel_depth),
            tiling_.panel_bytes[axis] * tiling_.panel_count[axis]};
  }

  // The tile's range, begun at a whole block: what the kernel really computes.
  [[nodiscard]] Range covered(Axis axis) const {
    return {round_down(tile_[axis].begin, kernels_.block(axis)), tile_[axis].end};
  }

  // A buffer may be refilled at once, since all kernels run in order on one queue.
  Panel& panel_for(Axis axis, Index cell, Range depth) {
    const Retain retain = tiling_.retain[axis];
    Panel& panel = (*panels_[axis])[{retain == Retain::every_cell ? cell : 0,
                                     retain == Retain::one_panel ? 0 : depth.begin}];
    if (!panel.buffer) panel.buffer = connection_.buffers.take(tiling_.panel_bytes[axis]);
    if (panel.cell != cell || panel.depth != depth) {
      panel.cell = cell;
      panel.depth = depth;
      panel.filled.assign(tiling_.workload.cell[axis] / kernels_.block(axis), false);
    }
    return panel;
  }

  Input input_for(Axis axis, Range depth, Pass& pass) {
    const Index block = kernels_.block(axis);
    const Index cell = tile_[axis].begin / tiling_.workload.cell[axis];
    const Index origin = cell * tiling_.workload.cell[axis];
    Panel& panel = panel_for(axis, cell, depth);
    Range blocks{(tile_[axis].begin - origin) / block, ceil_div(tile_[axis].end - origin, block)};
    Input input{{panel.buffer, blocks.begin}, {}, {}};
    while (blocks.size() > 0 && panel.filled[blocks.begin]) ++blocks.begin;
    while (blocks.size() > 0 && panel.filled[blocks.end - 1]) --blocks.end;
    if (blocks.size() == 0) return input;

    std::fill_n(panel.filled.begin() + blocks.begin, blocks.size(), true);
    const Range outer =
        order_.problem.whole()[axis].clipped_to({origin + blocks.begin * block, origin + blocks.end * block});
    const Operand& matrix = operand(axis);
    const Upload& upload = pass.uploads.emplace_back(
        Upload::of(matrix.lines(outer, depth, type_), host_[axis], order_.pinned[axis] != nullptr, raws_));
    const Index pitch = upload.pitch() / element_bytes(type_);
    const bool along = matrix.lines_follow_outer();
    input.raw = {upload.target,     upload.offset / element_bytes(type_),
                 outer.size(),      depth.size(),
                 along ? 1 : pitch, along ? pitch : 1,
                 matrix.conjugated};
    input.missing = {panel.buffer, blocks.begin};
    return input;
  }

  [[nodiscard]] std::vector<Piece> pieces_of(const SharedBuffer& result) {
    const Index element = element_bytes(type_);
    const Index ld = round_up(covered(row_axis).size(), kernels_.block(row_axis));
    const Index top = (tile_.rows.begin - covered(row_axis).begin) * element;
    const Index cols_per_piece = slot_bytes() / (ld * element);
    const Index cols_per_chunk = ceil_div(cols_per_piece, chunks_per_slot);
    std::vector<Piece> pieces;
    for (Index col = tile_.cols.begin; col < tile_.cols.end; col += cols_per_piece) {
      const Box box{tile_.rows, tile_.cols.clipped_to({col, col + cols_per_piece}), tile_.depth};
      const auto merge_chunk = [=, target = order_.target, check = is_checked() ? &*check_ : nullptr,
                                trial = trial_](int chunk, auto slices) {
        Box part = box;
        part.cols = box.cols.clipped_to({col + chunk * cols_per_chunk, col + (chunk + 1) * cols_per_chunk});
        const std::byte* product = slices[0] + top + chunk * cols_per_chunk * ld * element;
        if (check == nullptr) return merge(target.part(part), product, ld);
        if (check->merge(target, part, product, ld) && trial != nullptr) trial->is_evidence = true;
      };
      const Slice slice{result, (col - covered(col_axis).begin) * ld * element,
                        box.cols.size() * ld * element};
      pieces.push_back({box, {slice}, int(ceil_div(box.cols.size(), cols_per_chunk)), merge_chunk});
    }
    return pieces;
  }

  const GemmOrder order_;
  const Tiling& tiling_;
  const Type type_;
  Connection& connection_;
  GemmKernels& kernels_;
  Verdict& verdict_;
  std::array<HostBuffer, 2> host_;
  std::optional<TileCheck> check_;
  std::deque<Trial> on_trial_;
  Trial* trial_ = nullptr;  // of the open tile
  Quota raws_;
  Quota results_;
  std::array<std::shared_ptr<Panels>, 2> panels_;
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
