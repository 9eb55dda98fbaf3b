#include "faults/probes.hpp"

#include <pthread.h>

#include <atomic>
#include <new>

namespace hetero::test {
namespace {

thread_local long allocation_count = 0;
thread_local long lock_count = 0;
std::atomic<long> allocations_to_pass{0};
std::atomic<long> allocations_to_refuse{0};
std::atomic<bool> allocation_refused{false};

void note_allocation() {
  ++allocation_count;
  if (allocations_to_refuse <= 0 || allocations_to_pass-- > 0 || allocations_to_refuse-- <= 0) return;
  allocation_refused = true;
  throw std::bad_alloc();
}

}  // namespace

long allocations_so_far() { return allocation_count; }
long locks_so_far() { return lock_count; }

MemoryShortage::MemoryShortage(long after, long times) {
  allocation_refused = false;
  allocations_to_pass = after;
  allocations_to_refuse = times;
}

MemoryShortage::~MemoryShortage() { allocations_to_refuse = 0; }
bool MemoryShortage::struck() { return allocation_refused; }

// The first two are operator new, plain and aligned. The linker refuses hidden wrappers beside a sanitizer.
#pragma GCC visibility push(default)
extern "C" {
void* __real__Znwm(std::size_t bytes);
void* __real__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment);
int __real_pthread_mutex_lock(pthread_mutex_t* mutex);

void* __wrap__Znwm(std::size_t bytes) {
  note_allocation();
  return __real__Znwm(bytes);
}

void* __wrap__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment) {
  note_allocation();
  return __real__ZnwmSt11align_val_t(bytes, alignment);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  ++lock_count;
  return __real_pthread_mutex_lock(mutex);
}
}
#pragma GCC visibility pop

}  // namespace hetero::test
