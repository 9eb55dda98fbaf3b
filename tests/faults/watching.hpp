// What the fault tests and the soak both watch for.
#pragma once

#include <malloc.h>

#include <chrono>
#include <fstream>
#include <hetero/hetero.hpp>
#include <string>
#include <thread>

namespace hetero::test {

// Waits for what another thread will bring about. The limit only turns a hang into a failure.
template <class Condition>
bool eventually(Condition condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(120);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

// On a busy machine, finding the devices can outlast a short `timeout`.
inline Context context_despite_load(const std::string& options) {
  for (int tries = 1;; ++tries) {
    try {
      return Context(parse_options(options));
    } catch (const Error&) {
      if (tries == 100) throw;
    }
  }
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
