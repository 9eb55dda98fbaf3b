#include "ops/routine/transaction.hpp"

#include <fmt/format.h>

#include "opencl/slots.hpp"
#include "ops/dense/ldl.hpp"
#include "ops/device/device_backend.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/gemm/probation.hpp"
#include "ops/split/column_tile.hpp"
#include "store/verdict_file.hpp"

namespace hetero::detail {
namespace {

// A longer line would need staging slots that pin too much memory.
constexpr Index longest_line_bytes = 8 << 20;

Index bytes_of(const Block& block) { return block.lines().total_bytes(); }

Axis line_axis(const Block& block) { return block.is_col_major() ? col_axis : row_axis; }

// All that decides which code the kernels run, beside the sizes.
std::string use_of(const Routine& routine, const ProgramFacts& gemm) {
  const auto form = [&](std::size_t index) {
    const Block& block = routine.matrices[index];
    const bool turns = routine.given()[index].is_col_major() != block.is_col_major();
    return fmt::format("{}{}{}", "glu"[block.triangle.side], block.is_col_major() ? 'c' : 'r',
                       turns ? "t" : "");
  };
  return fmt::format("{} {} {} {} {}x{} {}", routine.name, form(0), form(1), gemm.kernel, gemm.block_rows,
                     gemm.block_cols, (gemm.for_large ? *gemm.for_large : gemm).method);
}

// The system maps and clears fresh memory when it is first written, which would hold up a download.
void touch_pages(const Block& by_columns) {
  const Index step = 4096 / element_bytes(by_columns.type);
  for (Index col = 0; col < by_columns.cols; ++col) {
    const Range rows = by_columns.triangle.rows_in(col, {0, by_columns.rows});
    for (Index row = rows.begin; row < rows.end; row += step) *by_columns.at(row, col) = {};
  }
}

// Each band goes up, is solved and comes down while others do.
Index band_width(const Block& b, const Device& device) {
  constexpr Index least_bands = 4;
  constexpr Index grain = 1024;
  const Index column_bytes = b.rows * element_bytes(b.type);
  const Index most =
      std::max<Index>(1, std::min(device.memory() / 4, device.traits().largest_buffer) / column_bytes);
  return std::min({b.cols, most, round_up(ceil_div(b.cols, least_bands), grain)});
}

}  // namespace

Transaction::Transaction(Call& call, const Routine& routine, const Workers& workers, const ReadyDevice& gemm,
                         ReadyDevice dense, int place)
    : call_(call),
      routine_(routine),
      pool_threads_(workers.threads),
      threads_(call.threads_beside(workers)),
      gemm_(gemm),
      dense_(std::move(dense)),
      place_(place),
      is_by_columns_(routine.uses[1] == Routine::Use::updated_by_columns),
      size_{routine.a().rows, routine.a().cols, routine.matrices[1].cols},
      use_(use_of(routine, gemm.facts)),
      is_first_of_its_kind_(!dense_.facts.verdict->trusts(size_, use_)),
      seed_(fresh_seed()),
      given_(routine.given()) {}

Matrices Transaction::rest() const {
  Matrices rest = routine_.matrices;
  rest[1] = rest[1].columns({finished_cols_, rest[1].cols});
  return rest;
}

bool Transaction::fits_the_link() const {
  for (std::size_t index = 0; index < given_.size(); ++index) {
    const Block& matrix = routine_.matrices[index];
    const Index line = is_by_columns_ && index == 1
                           ? matrix.rows * element_bytes(matrix.type)
                           : std::max(matrix.lines().bytes, given_[index].lines().bytes);
    if (line > longest_line_bytes ||
        std::max(matrix.rows, matrix.cols) > std::numeric_limits<std::int32_t>::max() / 2)
      return false;
  }
  return true;
}

ReplayRecipe Transaction::record() const {
  const Device& device = *gemm_.device;
  const Matrices& host = routine_.matrices;
  double bytes = 0;
  for (const Block& matrix : host) bytes += double(bytes_of(matrix));
  const Index slot_bytes = slot_bytes_for(device.traits(), bytes, 1);
  DeviceBackend backend(gemm_, dense_.facts, routine_.a().type, std::min(slot_bytes, device.memory() / 16));
  const Block& b = host[1];
  const Index width = is_by_columns_ ? band_width(b, device) : b.cols;
  Matrices placed;
  for (std::size_t index = 0; index < host.size(); ++index) {
    const Block& matrix = host[index];
    placed[index] = backend.new_matrix(matrix.rows, index == 1 ? width : matrix.cols).only(matrix.triangle);
    if (routine_.uses[index] == Routine::Use::read || routine_.uses[index] == Routine::Use::updated)
      backend.bring(given_[index], line_axis(given_[index]), placed[index]);
  }
  if (is_by_columns_) {
    const Block room = placed[1];
    for (Index col = 0; col < b.cols; col += width) {
      const Block band = b.columns({col, std::min(b.cols, col + width)});
      placed[1] = room.columns({0, band.cols});
      backend.bring(given_[1].columns({col, col + band.cols}), col_axis, placed[1]);
      backend.release_temporaries();
      routine_.algorithm(backend, placed);
      backend.take_back(band, col_axis, placed[1]);
    }
  } else {
    routine_.algorithm(backend, placed);
    for (std::size_t index = 0; index < host.size(); ++index) {
      if (routine_.changes(index)) backend.take_back(host[index], line_axis(host[index]), placed[index]);
    }
  }

  ReplayRecipe recipe{backend.recording(), gemm_.program->key,
                      std::make_shared<DeviceState>(std::ssize(routine_.pivots))};
  if (routine_.finds == Routine::Finds::nothing)
    std::ranges::copy(routine_.pivots, recipe.state->pivots().begin());
  recipe.slot_bytes = std::max({slot_bytes, round_up(recipe.recording->transfer_bytes, 4096),
                                round_up(std::ssize(recipe.state->bytes()), 4096)});
  if (routine_.kept && routine_.kept->bytes <= device.traits().largest_buffer &&
      KeptCopy::bytes_on(device, *routine_.kept) <= device.memory() / 3) {
    recipe.kept.emplace(routine_.kept, device);
    recipe.kept_bytes = KeptCopy::bytes_on(device, *routine_.kept);
  }
  return recipe;
}

// Throws std::bad_alloc if the host has no room.
std::shared_ptr<HostTask> Transaction::copy_aside() {
  Matrices from;
  Matrices fresh;
  Index bytes = 0;
  Index fresh_bytes = 0;
  for (std::size_t index = 0; index < from.size(); ++index) {
    if (routine_.changes(index) && routine_.uses[index] != Routine::Use::written)
      (routine_.sources[index].empty() ? from : fresh)[index] = routine_.matrices[index];
    bytes += round_up(bytes_of(from[index]), 64);
    fresh_bytes += bytes_of(fresh[index]);
  }
  if (bytes + fresh_bytes == 0) return nullptr;
  // Memory that is promised and then not there would get the process killed.
  constexpr Index worth_asking = 64 << 20;
  if (bytes > worth_asking && double(bytes) > available_memory()) throw std::bad_alloc();
  std::byte* memory = bytes > 0 ? aside_.emplace(workspaces_, bytes).data() : nullptr;
  for (std::size_t index = 0; index < from.size(); ++index) {
    if (!from[index].empty()) given_[index] = from[index].gapless_in(memory);
    memory += round_up(bytes_of(from[index]), 64);
  }

  // Threads that meet in one fresh huge page would each clear it.
  const Index chunks = ceil_div(bytes + fresh_bytes, 2 * Index{huge_page_bytes});
  return std::make_shared<HostTask>(
      std::nullopt, Box{}, int(chunks), [from, fresh, to = given_, chunks](int chunk) {
        for (std::size_t index = 0; index < from.size(); ++index) {
          const Block unwritten = fresh[index].by_lines();
          touch_pages(unwritten.columns(part_of(unwritten.cols, chunks, chunk)));
          const bool turns = !from[index].is_col_major();
          const Block lines = from[index].by_lines();
          const Range cols = part_of(lines.cols, chunks, chunk);
          stream_block(lines.columns(cols), (turns ? to[index].transposed() : to[index]).columns(cols));
        }
      });
}

void Transaction::put_back() {
  for (std::size_t index = 0; index < given_.size(); ++index) {
    const Block& matrix = routine_.matrices[index];
    if (given_[index].data == matrix.data || !routine_.sources[index].empty()) continue;
    const Block from = matrix.is_col_major() ? given_[index] : given_[index].transposed();
    const Block to = matrix.by_lines();
    ForColumns tile(to, threads_, [&](Range cols) { stream_block(from.columns(cols), to.columns(cols)); });
    call_.run(tile, threads_);
  }
}

std::optional<Index> Transaction::run() {
  if (!fits_the_link()) return std::nullopt;
  const bool checks = call_.settings().check || is_first_of_its_kind_;
  ReplayRecipe recipe;
  std::optional<DeviceWork> work;
  try {
    recipe = record();
    if (const auto memory = memory_for(*gemm_.device, recipe)) {
      if (checks || !keeps_columns()) recipe.before_merging = copy_aside();
      work = replay(recipe, *memory);
    }
  } catch (const std::bad_alloc&) {
    aside_.reset();
  }
  if (!work) return std::nullopt;

  recording_ = recipe.recording;
  const std::size_t earlier = call_.trace().size();
  WorkerOutcome done =
      call_.run({dense_, place_, pool_threads_, recipe.tile(), *work, recording_->seconds,
                 [&] { return routine_.flops * *recipe.seconds_done / recording_->seconds; }});
  const Block& written = routine_.matrices[routine_.result];
  for (Span& span : call_.trace().subspan(earlier)) {
    span = {span.worker,
            span.activity,
            span.start_seconds,
            span.end_seconds,
            0,
            0,
            written.rows,
            written.cols,
            0};
    if (written.flipped) span = transposed(span);
  }

  if (!done.failure && !take_pivots(*recipe.state)) {
    done.failure = "it gave a pivot that is no row of the matrix";
    dense_.device->note_outcome(dense_, done.failure);
  }
  if (done.failure) {
    if (aside_ && done.work > 0) put_back();
    auto pieces = keeps_columns() && !aside_ ? Index(done.work) : 0;
    for (const Command& command : recording_->commands) {
      const auto* download = std::get_if<command::Download>(&command.what);
      if (download != nullptr && pieces-- > 0) finished_cols_ += download->host.cols;
    }
    aside_.reset();
    book(done, finished_cols_ > 0 ? double(finished_cols_) / double(written.cols) : 0);
    return std::nullopt;
  }

  const Index info = recipe.state->info();
  if (checks) {
    const Misfit found = misfit(info);
    if (!found.is_plausible()) {
      doubt_ = found;
      has_unproved_pivot_ = !can_be_tested(info);
      put_back();
      book(done, 0);
      return std::nullopt;
    }
    if (found.is_evidence) trust();
  }
  book(done, 1, recipe.state->flops_redone());
  return info;
}

bool Transaction::take_pivots(DeviceState& state) const {
  if (routine_.finds == Routine::Finds::nothing) return true;
  const Block& a = routine_.a();
  std::ranges::copy(state.pivots(), routine_.pivots.begin());
  if (routine_.finds == Routine::Finds::ldl_pivots)
    return !LdlPivots{routine_.pivots, a.triangle.side == Triangle::upper}.first_bad();
  return std::ranges::all_of(routine_.pivots, [&](Index pivot) { return pivot >= 1 && pivot <= a.rows; });
}

// A routine that has stopped at a bad pivot leaves nothing to test. The equations of one that goes on hold
// whatever `info` says, so its factors must show that pivot.
bool Transaction::can_be_tested(Index info) const {
  if (info == 0) return true;
  const Block& a = routine_.a();
  if (!routine_.finishes_despite_bad_pivot || info < 0 || info > std::min(a.rows, a.cols)) return false;
  return with_type(a.type, [&]<class T>(T) {
    return !(std::abs(*reinterpret_cast<const T*>(a.at(info - 1, info - 1))) > 0);
  });
}

Misfit Transaction::misfit(Index info) {
  if (!can_be_tested(info)) return {HUGE_VAL};
  return misfit_of(routine_.equations(given_, routine_.matrices), routine_.a().type, routine_.pivots, seed_,
                   threads_, [this](CpuTile& tile) { call_.run(tile, threads_); });
}

void Transaction::trust() {
  dense_.facts.verdict->trust(size_, use_);
  dense_.facts.verdict->save();
}

void Transaction::judge(Index info) {
  if (!doubt_) return;
  const Misfit own = misfit(info);
  // If even the split backend's result looks bad, these data can show nothing.
  constexpr double worst_telling = 64;
  constexpr double far_worse = 8;
  if (own.size > worst_telling) return;
  if (doubt_->size <= far_worse * std::max(own.size, 1.0)) return own.is_evidence ? trust() : void();
  // So near to singular, rounding decides whether a pivot is bad.
  if (has_unproved_pivot_) return;
  WorkerOutcome blamed{.failure = "check=on found a wrong result"};
  if (!call_.settings().check) {
    blamed.failure = "the check of a routine's first result found it wrong";
    dense_.facts.verdict->reject();
    dense_.facts.verdict->save();
  }
  dense_.device->note_outcome(dense_, blamed.failure);
  book(blamed, 0);
}

// The report names the method that did most of the products.
void Transaction::book(WorkerOutcome done, double part, double flops_redone) {
  const Recording& recording = *recording_;
  const bool converted = recording.converted_flops > recording.product_flops / 2;
  done.work = part * routine_.flops;
  call_.add_device_work(
      place_, done,
      converted ? DeviceUse{*gemm_.facts.for_large, done.work * flops_redone / recording.converted_flops}
                : DeviceUse{gemm_.facts});
}

}  // namespace hetero::detail
