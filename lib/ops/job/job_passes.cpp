#include "ops/job/job_passes.hpp"

#include "core/copy.hpp"
#include "opencl/slots.hpp"
#include "ops/job/job_kernel.hpp"

namespace hetero::detail {
namespace {

class JobPasses final : public PassBuilder {
 public:
  JobPasses(JobRecipe recipe, Connection& connection, JobKernel& kernel)
      : recipe_(std::move(recipe)),
        connection_(connection),
        kernel_(kernel),
        whole_(recipe_.parameters.size()) {
    for (const Parameter& parameter : recipe_.parameters) {
      const bool is_whole = parameter.kind == ArgumentKind::whole;
      // OpenCL has no empty buffers.
      const Index size = std::max<Index>(
          1,
          is_whole ? parameter.bytes : recipe_.largest_tile * parameter.row_bytes + 2 * parameter.halo_bytes);
      quotas_.emplace_back(connection.buffers, size, job_tiles_in_flight);
    }
  }

  [[nodiscard]] Index slot_bytes() const override { return recipe_.slot_bytes; }
  [[nodiscard]] bool tiles_overlap() const override { return false; }

  [[nodiscard]] bool has_room() const override {
    return std::ranges::all_of(quotas_, [](const Quota& quota) { return quota.available() > 0; });
  }

  void confirm(const Box& /*piece*/) override {
    if (!disagreed_) return;
    throw std::runtime_error(
        "check=on found that the kernel and the function disagree; a kernel that reads beyond its own "
        "indexes "
        "needs in(array, per_index, halo)");
  }

  void begin(const Box& tile) override { tile_ = tile; }

  Pass next_pass() override {
    Pass pass;
    pass.box = tile_;
    std::vector<SharedBuffer> buffers(recipe_.parameters.size());
    for (std::size_t index = 0; index < buffers.size(); ++index) buffers[index] = buffer_for(index, pass);
    pass.launch = [this, buffers, rows = tile_.rows](const Launcher& launch) {
      kernel_.launch(launch, recipe_.parameters, buffers, rows);
    };
    Index row_bytes = 0;
    for (const Parameter& parameter : recipe_.parameters)
      row_bytes += parameter.is_downloaded() ? parameter.row_bytes : 0;
    const Index rows_per_piece = (slot_bytes() - slice_alignment * std::ssize(buffers)) / row_bytes;
    for (Index row = tile_.rows.begin; row < tile_.rows.end; row += rows_per_piece) {
      pass.pieces.push_back(piece_of(tile_.rows.clipped_to({row, row + rows_per_piece}),
                                     ceil_div(rows_per_piece, chunks_per_slot), buffers));
    }
    return pass;
  }

 private:
  SharedBuffer buffer_for(std::size_t index, Pass& pass) {
    const Parameter& parameter = recipe_.parameters[index];
    if (parameter.kind == ArgumentKind::scalar || whole_[index]) return whole_[index];
    const Lines source = parameter.lines(tile_.rows);
    SharedBuffer buffer;
    if (!parameter.is_uploaded() || source.bytes == 0) {
      buffer = quotas_[index].take();
    } else {
      // What a kernel writes must not be the caller's own memory, or a lost tile could not be done again.
      // A check needs a copy too, so that reading past a slice goes wrong here as it would on a GPU.
      const bool may_share = !parameter.is_downloaded() && !recipe_.redo &&
                             reinterpret_cast<std::uintptr_t>(source.data) % kernel_.alignment(index) == 0;
      HostBuffer host = may_share ? connection_.in_place(source, 1) : HostBuffer{};
      if (host.data != source.data) host = {};
      pass.uploads.push_back(Upload::of({source}, host, recipe_.pinned[index] != nullptr, quotas_[index]));
      buffer = pass.uploads.back().target;
    }
    if (parameter.kind == ArgumentKind::whole) whole_[index] = buffer;
    return buffer;
  }

  // All the results of these rows, so that an in_out() array is never left half updated by a failure.
  [[nodiscard]] Piece piece_of(Range rows, Index rows_per_chunk, std::span<const SharedBuffer> buffers) {
    struct Destination {
      std::size_t argument;
      std::byte* array;  // null for a reduction
      Index row_bytes;
    };
    Piece piece{{rows, tile_.cols, tile_.depth}, {}, int(ceil_div(rows.size(), rows_per_chunk)), {}};
    std::vector<Destination> destinations;
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      const Parameter& parameter = recipe_.parameters[index];
      if (!parameter.is_downloaded()) continue;
      piece.slices.push_back({buffers[index], (rows.begin - tile_.rows.begin) * parameter.row_bytes,
                              rows.size() * parameter.row_bytes});
      destinations.push_back({index, parameter.is_slice() ? parameter.data : nullptr, parameter.row_bytes});
    }
    piece.merge = [=, this](int chunk, std::span<const std::byte* const> slices) {
      const Range part =
          rows.clipped_to({rows.begin + chunk * rows_per_chunk, rows.begin + (chunk + 1) * rows_per_chunk});
      std::vector results(slices.begin(), slices.end());
      for (std::size_t i = 0; i < results.size(); ++i)
        results[i] += (part.begin - rows.begin) * destinations[i].row_bytes;
      if (recipe_.redo) {
        if (!recipe_.redo(part, results)) disagreed_ = true;
        return;
      }
      for (std::size_t i = 0; i < results.size(); ++i) {
        const auto [argument, array, row_bytes] = destinations[i];
        const std::byte* from = results[i];
        const Index bytes = part.size() * row_bytes;
        if (array == nullptr) {
          recipe_.reductions->add(argument, part.begin, from, part.size());
        } else {
          stream_lines({from, bytes, 1, bytes}, array + part.begin * row_bytes, bytes);
        }
      }
    };
    return piece;
  }

  const JobRecipe recipe_;
  Connection& connection_;
  JobKernel& kernel_;
  std::vector<Quota> quotas_;
  std::vector<SharedBuffer> whole_;  // uploaded with the first tile
  Box tile_;
  std::atomic<bool> disagreed_{false};
};

}  // namespace

PassBuilderFactory job_passes(JobRecipe recipe) {
  return [recipe = std::move(recipe)](Connection& connection, Program& program) {
    return std::make_unique<JobPasses>(recipe, connection, static_cast<JobKernel&>(program));
  };
}

}  // namespace hetero::detail
