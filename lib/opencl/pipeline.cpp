#include "opencl/pipeline.hpp"

#include <utility>

#include "core/clock.hpp"
#include "core/copy.hpp"
#include "opencl/slots.hpp"

namespace hetero::detail {
namespace {

// Enough to hide the delay of polling, and few enough that a stopped call ends promptly.
constexpr std::size_t most_passes_launched = 4;
constexpr Index smallest_chunk = 16 << 10;
constexpr std::size_t most_direct_uploads = 3;
// As with slots, staging runs only so far ahead.
constexpr std::size_t most_mapped_uploads = 8;

bool has_completed(const cl::Event& event) {
  const cl_int status = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
  if (status < 0) throw cl::Error(status, "a command on the device");
  return status == CL_COMPLETE;
}

bool have_completed(const std::vector<cl::Event>& events) {
  return std::all_of(events.rbegin(), events.rend(), has_completed);
}

double seconds_between(cl_ulong start, cl_ulong end) { return end > start ? double(end - start) * 1e-9 : 0; }

// Whether its lines have gaps between them as they cross the link.
bool has_gaps(const Upload& upload) {
  const Lines& lines = upload.source.lines;
  return upload.target_pitch != 0 || (upload.path == Upload::Path::direct && lines.pitch != lines.bytes);
}

// An upload goes in pieces that fit a slot. With gaps, a piece is whole lines, or lies within one.
Index piece_end(const Upload& upload, Index begin, Index slot_bytes) {
  const Index all = upload.source.total_bytes();
  if (upload.path == Upload::Path::in_place) return all;
  const Index line = has_gaps(upload) ? upload.source.lines.bytes : 1;
  return std::min(all, line <= slot_bytes ? begin + round_down(slot_bytes, line)
                                          : std::min(begin + slot_bytes, round_down(begin, line) + line));
}

// `staged` is null if the piece goes straight from its source.
cl::Event write_piece(const cl::CommandQueue& queue, const Upload& upload, Range bytes,
                      const std::byte* staged) {
  const Lines& source = upload.source.lines;
  const Index line = has_gaps(upload) ? bytes.begin / source.bytes : 0;
  const Index within = bytes.begin - line * source.bytes;
  const Index pitch = std::max(upload.target_pitch, source.bytes);
  const std::byte* from = staged != nullptr ? staged : source.data + line * source.pitch + within;
  const Index to = upload.offset + line * pitch + within;
  cl::Event event;
  if (!has_gaps(upload) || bytes.size() <= source.bytes) {
    queue.enqueueWriteBuffer(*upload.target, CL_FALSE, to, bytes.size(), from, nullptr, &event);
  } else {
    queue.enqueueWriteBufferRect(
        *upload.target, CL_FALSE, {std::size_t(to % pitch), std::size_t(to / pitch), 0}, {0, 0, 0},
        {std::size_t(source.bytes), std::size_t(bytes.size() / source.bytes), 1}, pitch, 0,
        staged != nullptr ? source.bytes : source.pitch, 0, from, nullptr, &event);
  }
  return event;
}

}  // namespace

Pipeline::Pipeline(Connection& connection, std::unique_ptr<PassBuilder> builder, Assignment& assignment)
    : connection_(connection),
      builder_(std::move(builder)),
      assignment_(assignment),
      slot_bytes_(builder_->slot_bytes()) {}

Pipeline::~Pipeline() {
  connection_.passes_launched -= launched_ - computed_;
  await_tasks();
}

void Pipeline::await_tasks() const {
  for (const auto& task : posted_) {
    while (task->state == HostTask::State::queued) std::this_thread::sleep_for(as_duration(50e-6));
  }
}

void Pipeline::unmap_all() {
  await_tasks();
  for (Outbound& out : outbound_) {
    if (out.mapping) std::exchange(out.mapping, nullptr)->unmap();
  }
  for (Inbound& in : inbound_) {
    for (const auto& mapping : std::exchange(in.mappings, {})) mapping->unmap();
  }
}

bool Pipeline::waits_for_driver() const {
  return mapping_ || written_ > 0 || computed_ < launched_ || reading_ || unmapping_;
}

Pipeline::Round Pipeline::advance() {
  // What keeps the device and the pool busy comes before the bookkeeping.
  constexpr std::array stations{&Pipeline::upload,        &Pipeline::feed,          &Pipeline::stage,
                                &Pipeline::stage_mapped,  &Pipeline::launch,        &Pipeline::download,
                                &Pipeline::finish_upload, &Pipeline::finish_launch, &Pipeline::run_check,
                                &Pipeline::merge,         &Pipeline::finish_merge,  &Pipeline::retire};
  was_moving_data_ = round_.moved;
  round_ = {};
  for (const auto station : stations) round_.moved |= (this->*station)();
  return round_;
}

void Pipeline::post(const std::shared_ptr<HostTask>& task) {
  std::erase_if(posted_, [](const auto& earlier) { return earlier->done(); });
  posted_.push_back(task);
  assignment_.post(task);
}

void Pipeline::post_staging(Outbound& out, std::byte* to) {
  const Index chunk = round_up(ceil_div(out.bytes.size(), chunks_per_slot), smallest_chunk);
  out.staging = std::make_shared<HostTask>(
      Activity::stage, out.owner->pass.box, int(ceil_div(out.bytes.size(), chunk)),
      [source = out.upload->source, fill = out.upload->fill, bytes = out.bytes, to, chunk](int index) {
        const Index begin = bytes.begin + index * chunk;
        const Range part = bytes.clipped_to({begin, begin + chunk});
        fill ? fill(part, to + index * chunk) : stream_part(source, part, to + index * chunk);
      });
  post(out.staging);
}

bool Pipeline::feed() {
  // A tile is taken only when staging is about to run dry, so that the split stays open as long as it can.
  if (passes_.size() > staged_ + 1 || !builder_->has_room()) return false;
  if (!in_tile_) {
    const auto tile = assignment_.next_tile();
    refused_ = !tile;
    if (!tile) return false;
    in_tile_ = true;
    builder_->begin(*tile);
  }
  Active& active = passes_.emplace_back(Active{builder_->next_pass()});
  in_tile_ = !active.pass.ends_tile();
  checks_.insert(checks_.end(), active.pass.before_merging.begin(), active.pass.before_merging.end());
  active.checks_needed = checks_.size();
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
  Outbound out{&active, &next, {next_byte_, piece_end(next, next_byte_, slot_bytes_)}};
  if (next.path == Upload::Path::staged && connection_.maps_buffers && !next.adds_a_block()) {
    if (outbound_.size() >= most_mapped_uploads) return false;
    out.mapping =
        std::make_unique<Mapping>(connection_.upload_queue, *next.target, CL_MAP_WRITE_INVALIDATE_REGION,
                                  next.offset + out.bytes.begin, out.bytes.size(), &out.mapped);
    connection_.upload_queue.flush();
  } else if (next.path == Upload::Path::staged) {
    out.slot = connection_.upload_slots.try_take(slot_bytes_);
    if (!out.slot) return false;
    post_staging(out, out.slot->data());
  }
  // Few at a time: NVIDIA lets nothing else start while a transfer is queued ahead of it.
  if (next.path == Upload::Path::direct && outbound_.size() >= most_direct_uploads) return false;
  active.cost.upload_bytes += double(out.bytes.size());
  next_byte_ = out.bytes.end < next.source.total_bytes() ? out.bytes.end : 0;
  if (next_byte_ == 0) ++next_upload_;
  if (next.path != Upload::Path::in_place) {
    outbound_.push_back(std::move(out));
    ++active.uploads_unsent;
    ++active.uploads_unfinished;
  }
  return true;
}

bool Pipeline::stage_mapped() {
  const auto out =
      std::ranges::find_if(outbound_, [](const Outbound& each) { return each.mapping && !each.staging; });
  mapping_ = out != outbound_.end();
  if (!mapping_ || !has_completed(out->mapped)) return false;
  mapping_ = false;
  round_.completed = true;
  post_staging(*out, out->mapping->data());
  return true;
}

bool Pipeline::upload() {
  if (written_ == outbound_.size()) return false;
  Outbound& out = outbound_[written_];
  if (out.upload->path == Upload::Path::staged && !(out.staging && out.staging->done())) return false;
  const cl::CommandQueue& queue = connection_.upload_queue;
  out.writes.enqueued_at = now();
  if (out.mapping) {
    out.writes.events.push_back(std::exchange(out.mapping, nullptr)->unmap());
  } else {
    out.writes.events.push_back(
        write_piece(queue, *out.upload, out.bytes, out.slot ? out.slot->data() : nullptr));
    queue.flush();
  }
  --out.owner->uploads_unsent;
  ++written_;
  return true;
}

bool Pipeline::finish_upload() {
  if (written_ == 0) return false;
  Outbound& out = outbound_.front();
  const auto seconds = completed(out.writes, Activity::upload, out.owner->pass.box);
  if (!seconds) return false;
  out.owner->cost.upload_seconds += *seconds;
  if (out.staging) out.owner->cost.host_seconds += out.staging->busy_seconds;
  if (const auto& kept = out.upload->kept; kept && out.bytes.end == out.upload->source.total_bytes())
    connection_.buffers.publish(out.upload->target, kept->contents, kept->rectangle);
  --out.owner->uploads_unfinished;
  outbound_.pop_front();
  --written_;
  return true;
}

bool Pipeline::launch() {
  if (launched_ == staged_ || connection_.passes_launched >= most_passes_launched) return false;
  Active& active = passes_[launched_];
  // Enqueueing a run takes as long as several transfers, so those go first.
  if (active.uploads_unsent > 0 || (active.pass.run_ended && was_moving_data_)) return false;
  active.kernels.is_run = bool(active.pass.run_ended);
  const cl::CommandQueue& queue = active.kernels.is_run ? connection_.run_queue : connection_.compute_queue;
  active.kernels.enqueued_at = now();
  const auto last_upload = std::find_if(outbound_.rbegin(), outbound_.rend(),
                                        [&](const Outbound& out) { return out.owner == &active; });
  active.pass.launch({queue, active.kernels.events,
                      last_upload != outbound_.rend() ? &last_upload->writes.events : nullptr});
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
  ++connection_.passes_launched;
  round_.launched = true;
  return true;
}

bool Pipeline::finish_launch() {
  if (computed_ == launched_) return false;
  Active& active = passes_[computed_];
  if (active.uploads_unfinished > 0 || !have_completed(active.mapped)) return false;
  const auto seconds = completed(active.kernels, Activity::multiply, active.pass.box);
  if (!seconds) return false;
  active.cost.compute_seconds = *seconds;
  active.computed = true;
  active.kernels = {};
  active.pass.uploads.clear();
  active.pass.launch = {};
  if (active.pass.run_ended) active.pass.run_ended();
  ++computed_;
  --connection_.passes_launched;
  return true;
}

bool Pipeline::download() {
  const bool in_place = connection_.traits.reads_host_memory;
  const bool copies = !in_place && !connection_.maps_buffers;
  // Only the next pass to end takes slots before it has. A map does not wait on the queue for its kernel,
  // where it would hold up the unmapping of earlier passes.
  if (downloaded_ >= std::min(launched_, computed_ + (copies ? 1 : 0))) return false;
  Active& active = passes_[downloaded_];
  if (next_piece_ == active.pass.pieces.size()) {
    ++downloaded_;
    next_piece_ = 0;
    return true;
  }
  Slot slot = copies ? connection_.download_slots.try_take(slot_bytes_) : nullptr;
  if (copies && !slot) return false;
  const Piece& piece = active.pass.pieces[next_piece_];
  Inbound& in = inbound_.emplace_back(Inbound{&active, &piece, std::move(slot)});
  in.reads.enqueued_at = now();
  Index filled = 0;
  for (const Slice& slice : piece.slices) {
    active.cost.download_bytes += double(slice.bytes);
    if (in_place) {
      in.slices.push_back(active.mappings[active.mappings_read++]->data());
    } else if (copies) {
      connection_.download_queue.enqueueReadBuffer(*slice.buffer, CL_FALSE, slice.offset, slice.bytes,
                                                   in.slot->data() + filled, &active.kernels.events,
                                                   &in.reads.events.emplace_back());
      in.slices.push_back(in.slot->data() + filled);
      filled += round_up(slice.bytes, PassBuilder::slice_alignment);
    } else {
      in.mappings.push_back(std::make_unique<Mapping>(connection_.download_queue, *slice.buffer, CL_MAP_READ,
                                                      slice.offset, slice.bytes,
                                                      &in.reads.events.emplace_back()));
      in.slices.push_back(in.mappings.back()->data());
    }
  }
  if (!in_place) connection_.download_queue.flush();
  ++next_piece_;
  return true;
}

bool Pipeline::run_check() {
  if (checks_posted_ == checks_.size() || (checks_posted_ > 0 && !checks_[checks_posted_ - 1]->done()))
    return false;
  post(checks_[checks_posted_++]);
  return true;
}

bool Pipeline::merge() {
  reading_ = false;
  if (merging_ == inbound_.size()) return false;
  Inbound& in = inbound_[merging_];
  if (!in.owner->computed) return false;
  if (builder_->tiles_overlap() && inbound_.front().owner != in.owner) return false;
  if (const auto needed = in.owner->checks_needed; needed > 0 && !checks_[needed - 1]->done()) return false;
  const auto seconds = completed(in.reads, Activity::download, in.piece->box);
  reading_ = !seconds;
  if (!seconds) return false;
  in.owner->cost.download_seconds += *seconds;
  in.merging = std::make_shared<HostTask>(
      Activity::merge, in.piece->box, in.piece->chunks,
      [merge_chunk = in.piece->merge, slices = in.slices](int chunk) { merge_chunk(chunk, slices); });
  post(in.merging);
  ++merging_;
  return true;
}

bool Pipeline::finish_merge() {
  if (merging_ == 0 || !inbound_.front().merging->done()) return false;
  const Inbound& in = inbound_.front();
  builder_->confirm(in.piece->box);
  in.owner->cost.host_seconds += in.merging->busy_seconds;
  for (const auto& mapping : in.mappings) in.owner->unmapped.push_back(mapping->unmap());
  inbound_.pop_front();
  --merging_;
  return true;
}

bool Pipeline::retire() {
  unmapping_ = false;
  if (downloaded_ == 0 || computed_ == 0 || (!inbound_.empty() && inbound_.front().owner == &passes_.front()))
    return false;
  // Its buffers are about to serve other queues.
  unmapping_ = !have_completed(passes_.front().unmapped);
  if (unmapping_) return false;
  const bool ends_tile = passes_.front().pass.ends_tile();
  tile_cost_ += passes_.front().cost;
  passes_.pop_front();
  for (std::size_t* count : {&staged_, &launched_, &computed_, &downloaded_}) --*count;
  if (ends_tile) assignment_.finish_tile(std::exchange(tile_cost_, {}));
  return true;
}

std::optional<double> Pipeline::completed(const Commands& commands, Activity activity, const Box& box) {
  if (!have_completed(commands.events)) return std::nullopt;
  round_.completed = true;
  if (commands.is_run) {
    const double began = std::max(commands.enqueued_at, std::exchange(last_run_ended_, now()));
    assignment_.record(activity, box, began, last_run_ended_);
    return last_run_ended_ - began;
  }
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
