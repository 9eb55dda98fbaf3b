// How a kind of work tells the pipeline what to do on a device. A builder turns each tile into passes; a pass
// uploads, then launches kernels, and then may download and merge pieces of the tile. The last pass of a tile
// does.
#pragma once

#include <span>

#include "core/assignment.hpp"
#include "opencl/connection.hpp"
#include "opencl/device_block.hpp"

namespace hetero::detail {

struct Upload {
  enum class Path {
    staged,    // the CPU's threads fill pinned slots, or the mapped target itself
    direct,    // the source is pinned already
    in_place,  // the target is the source itself
  };

  // Part of a copy that later steps may use.
  struct Kept {
    Contents contents;
    Box rectangle;
  };

  Stack source;
  Path path = Path::staged;
  SharedBuffer target;
  Index offset = 0;        // in the target, in bytes
  Index target_pitch = 0;  // from one of the source's lines to the next; 0 if they lie end to end
  std::optional<Kept> kept{};
  // If set, it stages these bytes in place of a plain copy, and the source gives only their number.
  std::function<void(Range bytes, std::byte* to)> fill{};

  // Kernels may be reading the blocks that came before, and OpenCL forbids that in a buffer mapped for
  // writing.
  [[nodiscard]] bool adds_a_block() const { return kept && kept->contents.is_for_one_call; }

  // Where the first matrix of the source will lie.
  [[nodiscard]] DeviceBlock copy_of(const Block& host) const {
    return path == Path::in_place ? DeviceBlock::copy_of(host, target, offset, host.lines().pitch)
                                  : DeviceBlock::copy_of(host, target);
  }

  // A copy without gaps.
  static Upload into(SharedBuffer target, const Stack& source, bool pinned) {
    const Stack flat = source.flattened();
    const bool direct = pinned && flat.count == 1 && flat.lines.pitch >= flat.lines.bytes;
    return {flat, direct ? Path::direct : Path::staged, std::move(target)};
  }

  // Takes a buffer from `quota` unless the source lies in `host`.
  static Upload of(const Stack& source, const HostBuffer& host, bool pinned, Quota& quota) {
    if (host.buffer) return {source, Path::in_place, host.buffer, source.lines.data - host.data};
    return into(quota.take(), source, pinned);
  }
};

struct Slice {
  SharedBuffer buffer;
  Index offset = 0;
  Index bytes = 0;
};

// Part of a tile's result, small enough for one staging slot. It is merged whole or not at all.
struct Piece {
  using Merge = std::function<void(int chunk, std::span<const std::byte* const> slices)>;

  Box box;
  std::vector<Slice> slices;
  int chunks = 1;
  Merge merge;  // runs on the CPU's threads, so it must hold no OpenCL object
};

template <class... Values>
void set_arguments(cl::Kernel& kernel, const Values&... values) {
  cl_uint index = 0;
  (kernel.setArg(index++, values), ...);
}

// Enqueues kernels, and keeps their events.
struct Launcher {
  const cl::CommandQueue& queue;
  std::vector<cl::Event>& events;
  const std::vector<cl::Event>* after = nullptr;  // the first waits for these
  bool times_each = true;                         // or only the first: an event adds to a launch's cost

  void operator()(const cl::Kernel& kernel, const cl::NDRange& global, const cl::NDRange& local,
                  const cl::NDRange& offset = cl::NullRange) const {
    if (!times_each && !events.empty())
      return void(queue.enqueueNDRangeKernel(kernel, offset, global, local));
    cl::Event event;
    queue.enqueueNDRangeKernel(kernel, offset, global, local, events.empty() ? after : nullptr, &event);
    events.push_back(std::move(event));
  }
};

struct Pass {
  Box box;
  std::vector<Upload> uploads;
  std::function<void(const Launcher&)> launch;
  std::vector<Piece> pieces;                              // in order
  std::vector<std::shared_ptr<HostTask>> before_merging;  // run one after another
  bool has_more_pieces = false;                           // later passes have the rest of its tile
  // Set for a long run of launches, of which only the first and the last have events. It hears that they have
  // ended.
  std::function<void()> run_ended{};

  [[nodiscard]] bool ends_tile() const { return !pieces.empty() && !has_more_pieces; }
};

class PassBuilder {
 public:
  virtual ~PassBuilder() = default;

  // The size of a staging slot. A piece's slices, each rounded up to slice_alignment, must fit in one.
  [[nodiscard]] virtual Index slot_bytes() const = 0;
  static constexpr Index slice_alignment = 128;

  // Whether two tiles may merge into the same memory, and so must take turns.
  [[nodiscard]] virtual bool tiles_overlap() const = 0;

  // Whether there are buffers for another pass, which may be the first of a tile.
  [[nodiscard]] virtual bool has_room() const = 0;
  virtual void begin(const Box& tile) = 0;
  virtual Pass next_pass() = 0;

  // Called when a piece has been merged. Throws if the merge found the device's result wrong.
  virtual void confirm(const Box& /*piece*/) {}
};

}  // namespace hetero::detail
