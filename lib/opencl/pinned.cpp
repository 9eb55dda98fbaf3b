#include "opencl/pinned.hpp"

#include "core/aligned.hpp"
#include "platform/process.hpp"

namespace hetero::detail {
namespace {

struct PinnedBlock {
  std::shared_ptr<std::byte> memory;
  std::size_t bytes;
  const Device* device;  // only compared; at worst, a later device at this address uploads more slowly
};

struct Registry {
  std::mutex mutex;
  std::map<const std::byte*, PinnedBlock, std::greater<>> blocks;
};

// Never destroyed, since containers may free their memory in exit handlers.
Registry& registry() {
  static Registry& only = *new Registry;
  return only;
}

}  // namespace

void* allocate_pinned(Device* device, std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  auto memory = device != nullptr ? device->pin(bytes) : nullptr;
  if (!memory) return allocate_aligned(bytes).release();
  const std::lock_guard lock(registry().mutex);
  registry().blocks[memory.get()] = {memory, bytes, device};
  return memory.get();
}

void free_pinned(void* memory) noexcept {
  auto* bytes = static_cast<std::byte*>(memory);
  // In a forked child, the lock's holder may be gone. The memory is then left as it is.
  std::unique_lock lock(registry().mutex, std::defer_lock);
  if (!threads_were_lost()) {
    lock.lock();
  } else if (!lock.try_lock()) {
    return;
  }
  const auto block = registry().blocks.extract(bytes);
  lock.unlock();
  if (block.empty()) FreeAligned{}(bytes);
}

std::shared_ptr<const void> pinned_for(const Device& device, const Lines& lines) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().blocks.lower_bound(lines.data);
  if (found == registry().blocks.end()) return nullptr;
  const PinnedBlock& block = found->second;
  const bool inside = std::less_equal{}(lines.data + lines.span_bytes(), found->first + block.bytes);
  return inside && block.device == &device ? block.memory : nullptr;
}

}  // namespace hetero::detail
