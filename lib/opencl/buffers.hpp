// Device memory, kept between calls because allocating it takes longer than a medium product.
#pragma once

#include "core/box.hpp"
#include "opencl/api.hpp"

namespace hetero::detail {

// The buffer is free again when the last copy of its lease is gone.
using SharedBuffer = std::shared_ptr<const cl::Buffer>;

class BufferPool {
 public:
  BufferPool(cl::Context context, Index budget) : context_(std::move(context)), budget_(budget) {}

  // Callers plan within the budget; the pool keeps to it by freeing idle buffers of other sizes.
  SharedBuffer take(Index bytes) {
    Index total = bytes;
    for (Entry& entry : entries_) {
      if (entry.bytes == bytes && entry.idle()) {
        entry.last_call = calls_;
        return entry.buffer;
      }
      total += entry.bytes;
    }
    for (auto entry = entries_.begin(); total > budget_ && entry != entries_.end();) {
      total -= entry->idle() ? entry->bytes : 0;
      entry = entry->idle() ? entries_.erase(entry) : entry + 1;
    }
    entries_.push_back({std::make_shared<cl::Buffer>(context_, CL_MEM_READ_WRITE, bytes), bytes, calls_});
    return entries_.back().buffer;
  }

  // Frees what the last few calls have had no use for.
  void begin_call() {
    constexpr Index calls_kept = 32;
    ++calls_;
    std::erase_if(entries_,
                  [&](const Entry& entry) { return entry.idle() && entry.last_call < calls_ - calls_kept; });
  }

 private:
  struct Entry {
    SharedBuffer buffer;
    Index bytes;
    Index last_call;

    [[nodiscard]] bool idle() const { return buffer.use_count() == 1; }
  };

  cl::Context context_;
  Index budget_;
  Index calls_ = 0;
  std::vector<Entry> entries_;
};

// Up to `count` buffers of one size, which one call uses over and over.
class Quota {
 public:
  Quota(BufferPool& pool, Index bytes, int count) : pool_(pool), bytes_(bytes), count_(count) {}

  [[nodiscard]] Index available() const { return count_ - std::ranges::count_if(leases_, in_use); }

  SharedBuffer take() {
    const auto idle = std::ranges::find_if_not(leases_, in_use);
    return idle != leases_.end() ? *idle : leases_.emplace_back(pool_.take(bytes_));
  }

 private:
  // The pool holds one copy, and this quota another.
  static bool in_use(const SharedBuffer& lease) { return lease.use_count() > 2; }

  BufferPool& pool_;
  Index bytes_;
  int count_;
  std::vector<SharedBuffer> leases_;
};

// Part of a buffer, as host memory. It may be read once `ready` has completed.
class Mapping {
 public:
  Mapping(cl::CommandQueue queue, cl::Buffer buffer, cl_map_flags flags, Index offset, Index bytes,
          cl::Event* ready)
      : queue_(std::move(queue)),
        buffer_(std::move(buffer)),
        data_(static_cast<std::byte*>(queue_.enqueueMapBuffer(buffer_, ready == nullptr ? CL_TRUE : CL_FALSE,
                                                              flags, offset, bytes, nullptr, ready))) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  ~Mapping() {
    try {
      queue_.enqueueUnmapMemObject(buffer_, data_);
      queue_.flush();
    } catch (const cl::Error&) {
      // The buffer's release takes the mapping with it.
    }
  }

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  cl::CommandQueue queue_;
  cl::Buffer buffer_;
  std::byte* data_;
};

// Host memory that the device reaches at the link's full speed.
inline std::unique_ptr<Mapping> pin_memory(const cl::Context& context, const cl::CommandQueue& queue,
                                           Index bytes) {
  return std::make_unique<Mapping>(queue,
                                   cl::Buffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes),
                                   CL_MAP_READ | CL_MAP_WRITE, 0, bytes, nullptr);
}

// Pinned slots that data passes through on its way to or from the device. Each is made when first needed.
class StagingSlots {
 public:
  StagingSlots(cl::Context context, cl::CommandQueue queue)
      : context_(std::move(context)), queue_(std::move(queue)) {}

  void begin_call(Index slot_bytes) {
    if (slot_bytes > slot_bytes_) slots_.clear();
    slot_bytes_ = std::max(slot_bytes_, slot_bytes);
    idle_.clear();
    for (const auto& slot : slots_) idle_.push_back(slot->data());
  }

  [[nodiscard]] bool available() const { return !idle_.empty() || slots_.size() < most_slots; }

  std::byte* take() {
    if (idle_.empty()) return slots_.emplace_back(pin_memory(context_, queue_, slot_bytes_))->data();
    std::byte* slot = idle_.back();
    idle_.pop_back();
    return slot;
  }

  void give_back(std::byte* slot) { idle_.push_back(slot); }

  // Enough that the threads fill some while others cross the link.
  static constexpr std::size_t most_slots = 8;

 private:
  cl::Context context_;
  cl::CommandQueue queue_;
  Index slot_bytes_ = 0;
  std::vector<std::unique_ptr<Mapping>> slots_;
  std::vector<std::byte*> idle_;
};

}  // namespace hetero::detail
