#include "ops/batch/batch_passes.hpp"

#include "core/merge.hpp"
#include "ops/batch/batch_kernel.hpp"
#include "ops/gemm/probation.hpp"

namespace hetero::detail {
namespace {

class BatchPasses final : public PassBuilder {
 public:
  BatchPasses(BatchRecipe recipe, Connection& connection, BatchProgram& program)
      : recipe_(std::move(recipe)),
        first_(recipe_.batch.first),
        element_(element_bytes(first_.type)),
        operand_bytes_(element_bytes(first_.operand_type())),
        result_bytes_(first_.m * first_.n * element_),
        kernel_(*program.kernels),
        probation_(*program.verdict, recipe_.check_every_tile, 0, *recipe_.cpu),
        host_{connection.in_place(recipe_.batch.operands(row_axis).span(), operand_bytes_),
              connection.in_place(recipe_.batch.operands(col_axis).span(), operand_bytes_)},
        operands_{quota_for(row_axis, connection), quota_for(col_axis, connection)},
        results_(connection.buffers, recipe_.largest_tile * result_bytes_, batch_tiles_in_flight) {}

  [[nodiscard]] Index slot_bytes() const override { return recipe_.slot_bytes; }
  [[nodiscard]] bool tiles_overlap() const override { return false; }
  // A pass holds its result for longer than its operands.
  [[nodiscard]] bool has_room() const override { return results_.available() > 0; }
  void begin(const Box& tile) override { tile_ = tile; }
  void confirm(const Box& piece) override { probation_.confirm(piece); }

  Pass next_pass() override {
    Pass pass;
    pass.box = tile_;
    const Index count = tile_.rows.size();
    const SharedBuffer result = results_.take();
    const std::array inputs{input_for(row_axis, pass), input_for(col_axis, pass)};
    pass.launch = [=, this](const Launcher& launch) {
      kernel_.multiply(launch, inputs[0], inputs[1], count, *result);
    };
    Probation::Trial* trial = probation_.begin(tile_, {count, kernel_.blocks(first_.m, first_.n), first_.k});
    const Index per_piece = slot_bytes() / result_bytes_;
    const Index cols_per_chunk = ceil_div(per_piece * first_.n, chunks_per_slot);
    for (Index begin = tile_.rows.begin; begin < tile_.rows.end; begin += per_piece) {
      const Range matrices = tile_.rows.clipped_to({begin, begin + per_piece});
      const Range cols{0, matrices.size() * first_.n};
      pass.pieces.push_back(
          {{matrices, tile_.cols, tile_.depth},
           {{result, (begin - tile_.rows.begin) * result_bytes_, matrices.size() * result_bytes_}},
           int(ceil_div(cols.size(), cols_per_chunk)),
           [=, this](int chunk, auto slices) {
             const Range part = cols.clipped_to({chunk * cols_per_chunk, (chunk + 1) * cols_per_chunk});
             recipe_.flags->watch([&] { merge_columns(begin, part, slices[0], trial); });
           }});
    }
    return pass;
  }

 private:
  [[nodiscard]] Quota quota_for(Axis axis, Connection& connection) const {
    return {connection.buffers, recipe_.batch.part({0, recipe_.largest_tile}).operands(axis).total_bytes(),
            batch_tiles_in_flight};
  }

  RawStack input_for(Axis axis, Pass& pass) {
    if (shared_[axis]) return *shared_[axis];
    const Stack source = recipe_.batch.part(tile_.rows).operands(axis);
    const Upload& upload = pass.uploads.emplace_back(
        Upload::of(source, host_[axis], recipe_.pinned[axis] != nullptr, operands_[axis]));
    const bool in_place = upload.path == Upload::Path::in_place;
    const Index stride = in_place || source.stride == 0 ? source.stride : source.lines.total_bytes();
    RawStack input{upload.copy_of(first_.operand(axis)), stride / operand_bytes_};
    if (stride == 0) shared_[axis] = input;
    return input;
  }

  // `cols` counts through the Cs from number `first` on, as they lie in `products`.
  void merge_columns(Index first, Range cols, const std::byte* products, Probation::Trial* trial) {
    // Cs that are evenly spaced throughout are merged as one wide matrix.
    const bool as_one =
        trial == nullptr && recipe_.batch.stride_c == first_.n * first_.ldc * element_bytes(first_.c_type());
    for (Index col = cols.begin; col < cols.end;) {
      Problem target = recipe_.batch.at(first + col / first_.n);
      target = target.part({{0, target.m}, {col % first_.n, target.n}, {0, target.k}});
      target.n = as_one ? cols.size() : std::min(target.n, cols.end - col);
      const std::byte* product = products + col * first_.m * element_;
      trial == nullptr ? merge(target, product, first_.m)
                       : probation_.merge(*trial, target, product, first_.m, true);
      col += target.n;
    }
  }

  const BatchRecipe recipe_;
  const Problem& first_;
  const Index element_;  // of a result on the device
  const Index operand_bytes_;
  const Index result_bytes_;  // of one matrix
  BatchKernel& kernel_;
  Probation probation_;
  std::array<HostBuffer, 2> host_;
  std::array<Quota, 2> operands_;
  Quota results_;
  std::array<std::optional<RawStack>, 2> shared_;  // uploaded with the first tile
  Box tile_;
};

}  // namespace

PassBuilderFactory batch_passes(BatchRecipe recipe) {
  return [recipe = std::move(recipe)](Connection& connection, Program& program) {
    return std::make_unique<BatchPasses>(recipe, connection, static_cast<BatchProgram&>(program));
  };
}

}  // namespace hetero::detail
