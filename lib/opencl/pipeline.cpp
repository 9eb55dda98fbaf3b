#include "opencl/pipeline.hpp"

#include <utility>

#include "core/clock.hpp"
#include "core/copy.hpp"
#include "opencl/slots.hpp"

namespace hetero::detail {
namespace {

// Enough to hide the delay of polling, and few enough that a stopped call ends promptly.
constexpr std::size_t most_passes_launched = 4;
constexpr std::size_t most_direct_uploads = 3;

bool has_completed(const cl::Event& event) {
  const cl_int status = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  if (status < 0) throw cl::Error(status, "a command on the device");
  return status == CL_COMPLETE;
}

bool have_completed(const std::vector<cl::Event>& events) {
  return std::all_of(events.rbegin(), events.rend(), has_completed);
}

double seconds_between(cl_ulong start, cl_ulong end) { return end > start ? double(end - start) * 1e-9 : 0; }

}  // namespace

Pipeline::Pipeline(Connection& connection, PassBuilder& builder, Assignment& assignment)
    : connection_(connection), builder_(builder), assignment_(assignment), slot_bytes_(builder.slot_bytes()) {
  connection.buffers.begin_call();
  connection.upload_slots.begin_call(slot_bytes_);
  connection.download_slots.begin_call(slot_bytes_);
}

void Pipeline::run() {
  constexpr std::array stations{&Pipeline::finish_upload, &Pipeline::upload,     &Pipeline::launch,
                                &Pipeline::feed,          &Pipeline::stage,      &Pipeline::finish_launch,
                                &Pipeline::download,      &Pipeline::run_errand, &Pipeline::merge,
                                &Pipeline::finish_merge,  &Pipeline::retire};
  for (double last_moved = now(); assignment_.wanted();) {
    bool moved = false;
    for (const auto station : stations) moved |= (this->*station)();
    if (moved || !waits_for_driver()) assignment_.show_life();
    if (moved) {
      last_moved = now();
    } else {
      assignment_.idle(now() - last_moved);
    }
  }
}

bool Pipeline::waits_for_driver() const {
  return written_ > 0 || computed_ < launched_ ||
         (merging_ < inbound_.size() && !have_completed(inbound_[merging_].reads.events));
}

bool Pipeline::feed() {
  // A tile is taken only when staging is about to run dry, so that the split stays open as long as it can.
  if (passes_.size() > staged_ + 1 || !builder_.has_room()) return false;
  if (!in_tile_) {
    const auto tile = assignment_.next_tile();
    if (!tile) return false;
    in_tile_ = true;
    builder_.begin(*tile);
  }
  Active& active = passes_.emplace_back(Active{builder_.next_pass()});
  in_tile_ = active.pass.pieces.empty();
  errands_.insert(errands_.end(), active.pass.before_merging.begin(), active.pass.before_merging.end());
  active.errands_needed = errands_.size();
  return true;
}

bool Pipeline::stage() {
  if (staged_ == passes_.size()) return false;
  Active& active = passes_[staged_];
  if (next_upload_ == active.pass.uploads.size()) {
    ++staged_;
    next_upload_ = 0;
    return true;
  }
  const Upload& next = active.pass.uploads[next_upload_];
  Outbound out{&active, &next, {next_byte_, next.source.total_bytes()}};
  if (next.path == Upload::Path::staged) {
    if (!connection_.upload_slots.available()) return false;
    out.bytes.end = std::min(out.bytes.end, out.bytes.begin + slot_bytes_);
    out.slot = connection_.upload_slots.take();
    const Index chunk = slot_bytes_ / chunks_per_slot;
    out.staging = std::make_shared<HostTask>(
        Activity::stage, active.pass.box, int(ceil_div(out.bytes.size(), chunk)),
        [source = next.source, bytes = out.bytes, slot = out.slot, chunk](int index) {
          const Index begin = bytes.begin + index * chunk;
          stream_part(source, bytes.clipped_to({begin, begin + chunk}), slot + index * chunk);
        });
    assignment_.post(out.staging);
  } else if (next.path == Upload::Path::direct) {
    // In pieces too, and few at a time: NVIDIA lets nothing else start while a transfer is queued ahead of
    // it.
    if (outbound_.size() >= most_direct_uploads) return false;
    const Index line = next.source.pitch == next.source.bytes ? 1 : next.source.bytes;
    out.bytes.end = std::min(out.bytes.end, out.bytes.begin + std::max(line, round_down(slot_bytes_, line)));
  }
  active.cost.upload_bytes += double(out.bytes.size());
  next_byte_ = out.bytes.end < next.source.total_bytes() ? out.bytes.end : 0;
  if (next_byte_ == 0) ++next_upload_;
  if (next.path != Upload::Path::in_place) {
    outbound_.push_back(std::move(out));
    ++active.uploads_in_flight;
  }
  return true;
}

bool Pipeline::upload() {
  if (written_ == outbound_.size()) return false;
  Outbound& out = outbound_[written_];
  if (out.staging && !out.staging->done()) return false;
  const cl::CommandQueue& queue = connection_.upload_queue;
  const Lines& source = out.upload->source;
  cl::Event& event = out.writes.events.emplace_back();
  out.writes.enqueued_at = now();
  if (out.slot != nullptr || source.pitch == source.bytes) {
    queue.enqueueWriteBuffer(*out.upload->target, CL_FALSE, out.bytes.begin, out.bytes.size(),
                             out.slot != nullptr ? out.slot : source.data + out.bytes.begin, nullptr, &event);
  } else {
    const Index first = out.bytes.begin / source.bytes;
    queue.enqueueWriteBufferRect(*out.upload->target, CL_FALSE, {0, std::size_t(first), 0}, {0, 0, 0},
                                 {std::size_t(source.bytes), std::size_t(out.bytes.size() / source.bytes), 1},
                                 source.bytes, 0, source.pitch, 0, source.data + first * source.pitch,
                                 nullptr, &event);
  }
  queue.flush();
  ++written_;
  return true;
}

bool Pipeline::finish_upload() {
  if (written_ == 0) return false;
  Outbound& out = outbound_.front();
  const auto seconds = completed(out.writes, Activity::upload, out.owner->pass.box);
  if (!seconds) return false;
  out.owner->cost.upload_seconds += *seconds;
  if (out.staging) {
    out.owner->cost.host_seconds += out.staging->busy_seconds;
    connection_.upload_slots.give_back(out.slot);
  }
  --out.owner->uploads_in_flight;
  outbound_.pop_front();
  --written_;
  return true;
}

bool Pipeline::launch() {
  if (launched_ == staged_ || launched_ >= computed_ + most_passes_launched) return false;
  Active& active = passes_[launched_];
  if (active.uploads_in_flight > 0) return false;
  const cl::CommandQueue& queue = connection_.compute_queue;
  active.kernels.enqueued_at = now();
  active.pass.launch({queue, active.kernels.events});
  if (connection_.traits.reads_host_memory) {
    // On the same queue: such a device's threads would get to another only after the next kernel.
    for (const Piece& piece : active.pass.pieces) {
      for (const Slice& slice : piece.slices) {
        active.mappings.push_back(std::make_unique<Mapping>(queue, *slice.buffer, CL_MAP_READ, slice.offset,
                                                            slice.bytes, &active.mapped.emplace_back()));
      }
    }
  }
  queue.flush();
  ++launched_;
  return true;
}

bool Pipeline::finish_launch() {
  if (computed_ == launched_) return false;
  Active& active = passes_[computed_];
  if (!have_completed(active.mapped)) return false;
  const auto seconds = completed(active.kernels, Activity::multiply, active.pass.box);
  if (!seconds) return false;
  active.cost.compute_seconds = *seconds;
  active.kernels = {};
  active.pass.uploads.clear();
  active.pass.launch = {};
  ++computed_;
  return true;
}

bool Pipeline::download() {
  if (downloaded_ == computed_) return false;
  Active& active = passes_[downloaded_];
  if (next_piece_ == active.pass.pieces.size()) {
    ++downloaded_;
    next_piece_ = 0;
    return true;
  }
  const bool in_place = connection_.traits.reads_host_memory;
  if (!in_place && !connection_.download_slots.available()) return false;
  const Piece& piece = active.pass.pieces[next_piece_];
  Inbound& in =
      inbound_.emplace_back(Inbound{&active, &piece, in_place ? nullptr : connection_.download_slots.take()});
  in.reads.enqueued_at = now();
  Index filled = 0;
  for (const Slice& slice : piece.slices) {
    active.cost.download_bytes += double(slice.bytes);
    if (in_place) {
      in.slices.push_back(active.mappings[next_piece_ * piece.slices.size() + in.slices.size()]->data());
      continue;
    }
    connection_.download_queue.enqueueReadBuffer(*slice.buffer, CL_FALSE, slice.offset, slice.bytes,
                                                 in.slot + filled, nullptr, &in.reads.events.emplace_back());
    in.slices.push_back(in.slot + filled);
    filled += round_up(slice.bytes, PassBuilder::slice_alignment);
  }
  if (!in_place) connection_.download_queue.flush();
  ++next_piece_;
  return true;
}

bool Pipeline::run_errand() {
  if (errands_posted_ == errands_.size() || (errands_posted_ > 0 && !errands_[errands_posted_ - 1]->done()))
    return false;
  assignment_.post(errands_[errands_posted_++]);
  return true;
}

bool Pipeline::merge() {
  if (merging_ == inbound_.size()) return false;
  Inbound& in = inbound_[merging_];
  if (builder_.tiles_overlap() && inbound_.front().owner != in.owner) return false;
  if (const auto needed = in.owner->errands_needed; needed > 0 && !errands_[needed - 1]->done()) return false;
  const auto seconds = completed(in.reads, Activity::download, in.piece->box);
  if (!seconds) return false;
  in.owner->cost.download_seconds += *seconds;
  in.merging = std::make_shared<HostTask>(
      Activity::merge, in.piece->box, in.piece->chunks,
      [merge_chunk = in.piece->merge, slices = in.slices](int chunk) { merge_chunk(chunk, slices); });
  assignment_.post(in.merging);
  ++merging_;
  return true;
}

bool Pipeline::finish_merge() {
  if (merging_ == 0 || !inbound_.front().merging->done()) return false;
  const Inbound& in = inbound_.front();
  builder_.confirm(in.piece->box);
  in.owner->cost.host_seconds += in.merging->busy_seconds;
  if (in.slot != nullptr) connection_.download_slots.give_back(in.slot);
  inbound_.pop_front();
  --merging_;
  return true;
}

bool Pipeline::retire() {
  if (downloaded_ == 0 || (!inbound_.empty() && inbound_.front().owner == &passes_.front())) return false;
  const bool ends_tile = !passes_.front().pass.pieces.empty();
  tile_cost_ += passes_.front().cost;
  passes_.pop_front();
  for (std::size_t* count : {&staged_, &launched_, &computed_, &downloaded_}) --*count;
  if (ends_tile) assignment_.finish_tile(std::exchange(tile_cost_, {}));
  return true;
}

std::optional<double> Pipeline::completed(const Commands& commands, Activity activity, const Box& box) {
  if (!have_completed(commands.events)) return std::nullopt;
  double seconds = 0;
  cl_ulong end = 0;
  for (const cl::Event& event : commands.events) {
    end = event.getProfilingInfo<CL_PROFILING_COMMAND_END>();
    seconds += seconds_between(event.getProfilingInfo<CL_PROFILING_COMMAND_START>(), end);
  }
  if (!commands.events.empty()) {
    // The device has a clock of its own. The moment of enqueueing is known on both.
    const cl_ulong queued = commands.events.front().getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>();
    const double ended = std::min(now(), commands.enqueued_at + seconds_between(queued, end));
    assignment_.record(activity, box, std::max(commands.enqueued_at, ended - seconds), ended);
  }
  return seconds;
}

}  // namespace hetero::detail
