#include "ops/device/replay.hpp"

#include <cstring>
#include <numeric>

#include "ops/device/dense_kernels.hpp"
#include "ops/gemm/gemm_program.hpp"
#include "ops/gemm/tiling.hpp"

namespace hetero::detail {
namespace {

// A run's two events then cost a few percent of it.
constexpr int launches_per_run = 128;
// Kernels wait for all the uploads of their pass, and downloads for all its kernels.
constexpr std::size_t transfers_per_pass = 4;
// With so many buffers, transfers run half a gigabyte ahead of the kernels, or behind them.
constexpr Index most_transfer_buffers = 64;

// The other triangle must not be read, so its places in the slot keep what they held.
Upload upload_of(const Block& host, SharedBuffer target) {
  Upload upload = Upload::into(std::move(target), {host.lines()}, false);
  if (host.triangle.covers({0, host.rows}, {0, host.cols})) return upload;
  upload.fill = [lines = host.by_lines()](Range bytes, std::byte* to) {
    const Index size = element_bytes(lines.type);
    for (Index at = bytes.begin / size, end = bytes.end / size; at < end;) {
      const Index row = at % lines.rows;
      const Index col = at / lines.rows;
      const Block part = lines.part({row, std::min(lines.rows, row + end - at)}, {col, col + 1});
      stream_block(part, part.gapless_in(to + at * size - bytes.begin));
      at += part.rows;
    }
  };
  return upload;
}

Piece piece_of(const Block& host, const SharedBuffer& source, Index number) {
  const Block lines = host.by_lines();
  const Index chunks = std::min(chunks_per_slot, lines.cols);
  return {{{0, 1}, {number, number + 1}, {0, 1}},
          {{source, 0, host.lines().total_bytes()}},
          int(chunks),
          [lines, chunks](int chunk, auto slices) {
            const Range cols = part_of(lines.cols, chunks, chunk);
            stream_block(lines.gapless_in(const_cast<std::byte*>(slices[0])).columns(cols),
                         lines.columns(cols));
          }};
}

class Replay final : public PassBuilder {
 public:
  Replay(ReplayRecipe recipe, int transfer_buffers, Connection& connection, DenseKernels& kernels)
      : recipe_(std::move(recipe)),
        recording_(*recipe_.recording),
        connection_(connection),
        dense_(kernels),
        gemm_(std::static_pointer_cast<GemmProgram>(connection.programs.at(recipe_.gemm_key))),
        transfer_buffers_(connection.buffers, recording_.transfer_bytes, transfer_buffers),
        state_(connection.buffers.take(std::ssize(recipe_.state->bytes()))) {
    for (const Index bytes : recording_.matrix_bytes) matrices_.push_back(take(bytes));
  }

  [[nodiscard]] Index slot_bytes() const override { return recipe_.slot_bytes; }
  [[nodiscard]] bool tiles_overlap() const override { return false; }
  [[nodiscard]] bool has_room() const override {
    return next_ == recording_.commands.end() || !is_transfer(*next_) || transfer_buffers_.available() > 0;
  }
  void begin(const Box& /*tile*/) override {}

  Pass next_pass() override {
    Pass pass;
    pass.box = recipe_.tile();
    const auto first = next_;
    const bool is_first_pass = first == recording_.commands.begin();
    if (is_first_pass) begin_with_state(pass);
    std::vector<DeviceBlock> transfers;
    Load load;
    for (; next_ != recording_.commands.end() && may_add(*next_, pass, load, transfers.size()); ++next_) {
      if (const auto* upload = std::get_if<command::Upload>(&next_->what)) {
        transfers.push_back(send(upload->host, pass));
      } else if (const auto* download = std::get_if<command::Download>(&next_->what)) {
        transfers.push_back(DeviceBlock::copy_of(download->host, transfer_buffers_.take()));
        pass.pieces.push_back(piece_of(download->host, transfers.back().buffer, pieces_++));
      } else {
        load.launches += next_->launches;
        load.flops += next_->flops;
      }
      load.seconds += next_->seconds;
    }
    pass.has_more_pieces = next_ != recording_.commands.end();
    if (!pass.has_more_pieces) end_with_state(pass);
    pass.launch = [this, first, last = next_, transfers = std::move(transfers)](const Launcher& launcher) {
      launch_run(launcher, first, last, transfers);
    };
    pass.run_ended = [this, seconds = load.seconds] { *recipe_.seconds_done += seconds; };
    return pass;
  }

 private:
  using Position = std::list<Command>::const_iterator;
  using Launch = DenseKernels::Launch;

  struct Load {
    int launches = 0;
    double flops = 0;
    double seconds = 0;
  };

  static bool is_transfer(const Command& command) {
    return std::holds_alternative<command::Upload>(command.what) ||
           std::holds_alternative<command::Download>(command.what);
  }

  // A pass has its uploads first and its downloads last.
  [[nodiscard]] bool may_add(const Command& command, const Pass& pass, const Load& load,
                             std::size_t transfers) const {
    if (!is_transfer(command)) {
      const bool has_time = load.launches + command.launches <= launches_per_run &&
                            load.flops + command.flops <= launch_flops(connection_.traits, recording_.type);
      return pass.pieces.empty() && (load.launches == 0 || has_time);
    }
    const bool is_late =
        std::holds_alternative<command::Upload>(command.what) && (load.launches > 0 || !pass.pieces.empty());
    return !is_late && transfers < transfers_per_pass && transfer_buffers_.available() > 0;
  }

  void begin_with_state(Pass& pass) {
    const std::span bytes = recipe_.state->bytes();
    pass.uploads.push_back(
        Upload::into(state_, {{bytes.data(), std::ssize(bytes), 1, std::ssize(bytes)}}, false));
    if (recipe_.before_merging) pass.before_merging.push_back(recipe_.before_merging);
  }

  void end_with_state(Pass& pass) {
    const std::span bytes = recipe_.state->bytes();
    pass.pieces.push_back(
        {{{0, 1}, {pieces_, pieces_ + 1}, {0, 1}},
         {{state_, 0, std::ssize(bytes)}},
         1,
         [bytes](int /*chunk*/, auto slices) { std::memcpy(bytes.data(), slices[0], bytes.size()); }});
  }

  DeviceBlock send(const Block& host, Pass& pass) {
    if (recipe_.kept && next_->result.buffer == 0) {
      if (const auto copy = recipe_.kept->find(host, connection_.buffers, pass)) return *copy;
    }
    return pass.uploads.emplace_back(upload_of(host, transfer_buffers_.take())).copy_of(host);
  }

  void launch_run(const Launcher& timed, Position first, Position last,
                  const std::vector<DeviceBlock>& transfers) {
    const Launcher untimed{timed.queue, timed.events, timed.after, false};
    auto transfer = transfers.begin();
    for (; first != last; ++first) {
      const Launch launch{untimed, *state_, first->skips_after_bad_pivot};
      std::visit(
          [&]<class What>(const What& what) {
            if constexpr (std::is_same_v<What, command::Upload> || std::is_same_v<What, command::Download>) {
              run(launch, what, first->result, *transfer++);
            } else {
              run(launch, what, placed(first->result));
            }
          },
          first->what);
    }
    dense_.end_run({timed, *state_});
  }

  void run(const Launch& launch, const command::Upload& /*upload*/, const Block& result,
           const DeviceBlock& from) {
    dense_.combine(launch, placed(result), from);
  }
  void run(const Launch& launch, const command::Download& download, const Block& /*result*/,
           const DeviceBlock& to) {
    const bool conjugates = to.block.conjugated;
    dense_.combine(launch, {to.buffer, conjugates ? to.block.conjugate() : to.block},
                   placed(conjugates ? download.from.conjugate() : download.from));
  }
  void run(const Launch& launch, const command::Combine& combine, const DeviceBlock& result) {
    dense_.combine(launch, result, placed(combine.from), combine.alpha, false, combine.direction);
  }
  void run(const Launch& launch, const command::SetIdentity& identity, const DeviceBlock& result) {
    dense_.set_identity(launch, result, identity.first_row);
  }
  void run(const Launch& launch, const command::Update& update, const DeviceBlock& result) {
    dense_.update(launch, result, placed(update.a), placed(update.b), update.alpha, update.adds);
  }
  void run(const Launch& launch, const command::SlicedUpdate& update, const DeviceBlock& result) {
    const Index cols = result.block.cols;
    dense_.update(launch, placed(update.sums.columns({0, cols})), placed(update.a), placed(update.b),
                  update.alpha, false, update.sums.cols / cols);
    dense_.add_slices(launch, result, placed(update.sums), update.adds);
  }
  void run(const Launch& launch, const command::Substitute& substitute, const DeviceBlock& result) {
    dense_.substitute(launch, substitute.way, placed(substitute.t), result);
  }
  void run(const Launch& launch, const command::SwapRows& swap, const DeviceBlock& result) {
    dense_.swap_rows(launch, result, swap.rows, swap.direction);
  }
  void run(const Launch& launch, const command::FactorLuPanel& /*what*/, const DeviceBlock& result) {
    const Index bytes = DenseKernels::panel_scratch_bytes(recording_.panel_rows);
    dense_.factor_lu_panel(launch, result, *taken(places_, bytes), *taken(offers_, bytes));
  }
  void run(const Launch& launch, const command::FactorCholeskyBlock& /*what*/, const DeviceBlock& result) {
    dense_.factor_cholesky_block(launch, result);
  }
  void run(const Launch& launch, const command::FactorQrPanel& panel, const DeviceBlock& result) {
    dense_.factor_qr_panel(launch, result, placed(panel.tau), placed(panel.boards));
  }
  void run(const Launch& launch, const command::UnpackReflectors& unpack, const DeviceBlock& result) {
    dense_.unpack_reflectors(launch, placed(unpack.factors), placed(unpack.tau), result, placed(unpack.s));
  }
  void run(const Launch& launch, const command::FactorLdlPanel& panel, const DeviceBlock& /*result*/) {
    dense_.factor_ldl_panel(launch, panel, matrices_, *matrices_[panel.offers.buffer]);
  }
  void run(const Launch& launch, const command::ReducePanel& panel, const DeviceBlock& /*result*/) {
    dense_.reduce_panel(launch, panel, matrices_, panel.sums);
  }

  void run(const Launch& launch, const command::PackedUpdate& update, const DeviceBlock& result) {
    Multiplier& kernels = *gemm_->with(*update.kernel).kernels;
    const bool converts = update.kernel->converts();
    if (converts && !scratch_.tally) {
      scratch_ = {take(Scratch::tally_bytes), take(recording_.scratch_bytes)};
      kernels.begin(launch.enqueue, scratch_, true);
    }
    scratch_.judges_by_norm = update.is_judged_by_norm;
    const Scratch scratch = converts ? scratch_ : Scratch{};
    std::array<PackedPanel, 2> panels;
    for (const Axis axis : {row_axis, col_axis}) {
      const Block part = axis == row_axis ? update.a : update.b.transposed();
      panels[axis] = {taken(packed_[axis], recording_.packed_bytes[axis]), 0,
                      ceil_div(part.rows, kernels.block(axis))};
      kernels.pack(launch.enqueue, axis, placed(part), panels[axis], scratch);
    }
    const Block& c = result.block;
    const SharedBuffer& sums = taken(sums_, recording_.sums_bytes);
    kernels.multiply(launch.enqueue, panels[0], panels[1], {c.rows, c.cols, update.a.cols}, *sums,
                     !update.is_first, scratch);
    if (!update.is_last) return;
    const Block padded{c.type, nullptr, c.rows, c.cols, 1, round_up(c.rows, kernels.block(row_axis))};
    dense_.combine(launch, result, {sums, padded}, update.alpha, update.adds);
    if (!converts) return;
    kernels.end_tile(launch.enqueue, scratch, *taken(terms_redone_, sizeof(float)));
    dense_.count_redone(launch, *terms_redone_, flops_per_point(c.type) * double(c.rows * c.cols));
  }

  [[nodiscard]] DeviceBlock placed(const Block& block) const { return {matrices_[block.buffer], block}; }
  SharedBuffer take(Index bytes) {
    return connection_.buffers.take(bytes, BufferCache::Access::kernels_only);
  }
  const SharedBuffer& taken(SharedBuffer& buffer, Index bytes) {
    return buffer ? buffer : buffer = take(bytes);
  }

  ReplayRecipe recipe_;
  const Recording& recording_;
  Connection& connection_;
  DenseKernels& dense_;
  const std::shared_ptr<GemmProgram> gemm_;
  Position next_ = recording_.commands.begin();
  Index pieces_ = 0;

  Quota transfer_buffers_;
  const SharedBuffer state_;
  std::vector<SharedBuffer> matrices_;
  // These are taken at their first use.
  SharedBuffer places_;
  SharedBuffer offers_;
  std::array<SharedBuffer, 2> packed_;
  SharedBuffer sums_;
  Scratch scratch_;
  SharedBuffer terms_redone_;
};

}  // namespace

std::optional<ReplayMemory> memory_for(const Device& device, const ReplayRecipe& recipe) {
  const Recording& recording = *recipe.recording;
  std::vector<Index> buffers = recording.matrix_bytes;
  const Index for_panel = DenseKernels::panel_scratch_bytes(recording.panel_rows);
  buffers.insert(buffers.end(), {std::ssize(recipe.state->bytes()), for_panel, for_panel,
                                 recording.packed_bytes[0], recording.packed_bytes[1], recording.sums_bytes,
                                 recording.scratch_bytes, Tiling::small_buffers_bytes});
  const Index bytes = std::reduce(buffers.begin(), buffers.end(), recipe.kept_bytes);
  const Index room = (device.memory() - bytes) / recording.transfer_bytes;
  if (room < 2 || std::ranges::max(buffers) > device.traits().largest_buffer) return std::nullopt;
  const auto count = int(std::min({room, recording.transfers, most_transfer_buffers}));
  return ReplayMemory{bytes + count * recording.transfer_bytes, count};
}

DeviceWork replay(const ReplayRecipe& recipe, const ReplayMemory& memory) {
  return {[recipe, count = memory.transfer_buffers](Connection& connection, Program& program) {
            return std::make_unique<Replay>(recipe, count, connection,
                                            *static_cast<DenseProgram&>(program).kernels);
          },
          memory.bytes};
}

}  // namespace hetero::detail
