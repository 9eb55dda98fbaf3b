// Sees this program's own allocations and locks, the library's included but not the drivers'. The linker
// sends them here with --wrap.
#pragma once

namespace hetero::test {

// Made by this thread.
long allocations_so_far();
long locks_so_far();

// While this lives, allocations on any thread throw std::bad_alloc: `times` of them, once `after` have
// passed.
class MemoryShortage {
 public:
  MemoryShortage(long after, long times);
  MemoryShortage(const MemoryShortage&) = delete;
  MemoryShortage& operator=(const MemoryShortage&) = delete;
  ~MemoryShortage();

  // Whether the latest one refused an allocation.
  static bool struck();
};

}  // namespace hetero::test
