// Owns a POSIX file descriptor.
#pragma once

#include <unistd.h>

#include <utility>

namespace hetero::cli {

class Descriptor {
 public:
  explicit Descriptor(int descriptor = -1) : descriptor_(descriptor) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return descriptor_; }

  // False, with errno set, if closing the old one failed.
  bool reset(int descriptor = -1) {
    const int old = std::exchange(descriptor_, descriptor);
    return old < 0 || close(old) == 0;
  }

 private:
  int descriptor_;
};

}  // namespace hetero::cli
