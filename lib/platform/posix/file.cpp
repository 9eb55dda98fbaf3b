#include "platform/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace hetero::detail {

int open_for_reading(const std::string& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }

File adopt_descriptor(int descriptor, const char* mode) {
  File file(descriptor < 0 ? nullptr : fdopen(descriptor, mode));
  if (descriptor >= 0 && !file) close(descriptor);
  return file;
}

std::shared_ptr<void> map_file(const std::filesystem::path& path, std::size_t bytes) {
  const File file = adopt_descriptor(open_for_reading(path), "rb");
  void* const start = file ? mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0) : MAP_FAILED;
  if (start == MAP_FAILED) return nullptr;
  return {start, [bytes](void* mapping) { munmap(mapping, bytes); }};
}

// EINVAL comes from a file system that has nothing to wait for.
bool sync_file(std::FILE* file) { return fsync(fileno(file)) == 0 || errno == EINVAL; }

}  // namespace hetero::detail
