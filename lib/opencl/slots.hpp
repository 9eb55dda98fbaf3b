// Pinned host memory, and the slots of it that data passes through on its way to or from a device.
#pragma once

#include <bit>
#include <functional>
#include <utility>

#include "core/box.hpp"
#include "opencl/api.hpp"
#include "opencl/discovery.hpp"

namespace hetero::detail {

// Part of a buffer, as host memory. It may be read once `ready` has completed. With no `ready`, both mapping
// and unmapping wait.
class Mapping {
 public:
  Mapping(cl::CommandQueue queue, cl::Buffer buffer, cl_map_flags flags, Index offset, Index bytes,
          cl::Event* ready)
      : queue_(std::move(queue)),
        buffer_(std::move(buffer)),
        waits_(ready == nullptr),
        data_(static_cast<std::byte*>(queue_.enqueueMapBuffer(buffer_, waits_ ? CL_TRUE : CL_FALSE, flags,
                                                              offset, bytes, nullptr, ready))) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  ~Mapping() {
    if (data_ == nullptr) return;
    try {
      queue_.enqueueUnmapMemObject(buffer_, data_);
      // Nothing drains the queue after its slots have gone, and a driver may crash on a command at exit.
      waits_ ? queue_.finish() : queue_.flush();
    } catch (const cl::Error&) {
      // The buffer's release takes the mapping with it.
    }
  }

  [[nodiscard]] std::byte* data() const { return data_; }

  // Ends it early. Commands on other queues may use the buffer once the event has completed.
  cl::Event unmap() {
    cl::Event event;
    queue_.enqueueUnmapMemObject(buffer_, std::exchange(data_, nullptr), nullptr, &event);
    queue_.flush();
    return event;
  }

 private:
  cl::CommandQueue queue_;
  cl::Buffer buffer_;
  bool waits_;
  std::byte* data_;
};

// Host memory that the device reaches at the link's full speed.
inline std::unique_ptr<Mapping> pin_memory(const cl::Context& context, const cl::CommandQueue& queue,
                                           Index bytes) {
  return std::make_unique<Mapping>(queue,
                                   cl::Buffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes),
                                   CL_MAP_READ | CL_MAP_WRITE, 0, bytes, nullptr);
}

// A slot is in use while anything but its StagingSlots holds it.
using Slot = std::shared_ptr<const Mapping>;

// Those of one direction, for all the device's steps.
class StagingSlots {
 public:
  StagingSlots(cl::Context context, cl::CommandQueue queue)
      : context_(std::move(context)), queue_(std::move(queue)) {}

  // Null if all are in use. A transfer takes twice as long while the cores' caches hold the slot, so this is
  // the one that has rested longest.
  Slot try_take(Index bytes) {
    // Pinning takes longer than a medium product, so it is all done at once, and later steps run undisturbed.
    std::erase_if(entries_, [&](const Entry& entry) { return entry.is_idle() && entry.bytes < bytes; });
    while (entries_.size() < most_slots) entries_.push_back({pin_memory(context_, queue_, bytes), bytes});
    const auto found = std::ranges::find_if(entries_, &Entry::is_idle);
    if (found == entries_.end()) return nullptr;
    std::rotate(found, found + 1, entries_.end());
    return entries_.back().slot;
  }

  void trim() { std::erase_if(entries_, std::mem_fn(&Entry::is_idle)); }

 private:
  // Enough that the threads fill some while others cross the link.
  static constexpr std::size_t most_slots = 8;

  struct Entry {
    Slot slot;
    Index bytes = 0;

    [[nodiscard]] bool is_idle() const { return slot.use_count() == 1; }
  };

  cl::Context context_;
  cl::CommandQueue queue_;
  std::vector<Entry> entries_;  // in the order of their last use
};

// Each transfer costs the device's thread some 30 microseconds, so slots grow with the step. But a small one
// must not pin much, and many devices together no more than three do.
inline Index slot_bytes_for(const Traits& device, double total_bytes, int devices, int least_transfers = 12) {
  constexpr double smallest = 512 << 10;
  const double largest = std::max(smallest, double(8 << 20) * std::min(1.0, 3.0 / devices));
  const double wanted = std::max(total_bytes / least_transfers, std::min(total_bytes / 1.5, double(2 << 20)));
  return std::min(Index(std::bit_floor(std::uint64_t(std::clamp(wanted, smallest, largest)))),
                  device.largest_buffer);
}

// A slot is staged or merged in this many chunks, so that every thread gets some.
inline constexpr Index chunks_per_slot = 32;

}  // namespace hetero::detail
