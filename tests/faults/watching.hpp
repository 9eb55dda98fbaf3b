// What the fault tests and the soak both watch for.
#pragma once

#include <malloc.h>

#include <chrono>
#include <fstream>
#include <string>
#include <thread>

namespace hetero::test {

// Waits for what another thread will bring about. The limit only turns a hang into a failure.
template <class Condition>
bool eventually(Condition condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(120);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::yield();
  }
  return true;
}

// Bytes that malloc has handed out and not got back.
inline double heap_bytes() {
  const auto heap = mallinfo2();
  return double(heap.uordblks + heap.hblkhd);
}

// The library that PoCL's ICD file names.
inline std::string pocl_library() {
  std::string name;
  std::ifstream("/etc/OpenCL/vendors/pocl.icd") >> name;
  return name;
}

}  // namespace hetero::test
