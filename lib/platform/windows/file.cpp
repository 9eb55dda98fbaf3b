#include "platform/file.hpp"

#include <fcntl.h>
#include <io.h>

#include <cerrno>

#include "platform/windows/win32.hpp"

namespace hetero::detail {

int open_for_reading(const std::string& path) {
  if (path == "/dev/stdin") return _dup(_fileno(stdin));
  const std::wstring wide = to_utf16(path);
  const int descriptor = _wopen(wide.c_str(), _O_RDONLY | _O_BINARY | _O_NOINHERIT);
  // Windows says that permission is denied.
  if (std::error_code ignored; descriptor < 0 && errno == EACCES)
    errno = std::filesystem::is_directory(wide, ignored) ? EISDIR : EACCES;
  return descriptor;
}

File adopt_descriptor(int descriptor, const char* mode) {
  File file(descriptor < 0 ? nullptr : _fdopen(descriptor, mode));
  if (descriptor >= 0 && !file) _close(descriptor);
  return file;
}

// Windows would not let a program's result replace the file while it is mapped.
std::shared_ptr<void> map_file(const std::filesystem::path& /*path*/, std::size_t /*bytes*/) {
  return nullptr;
}

bool sync_file(std::FILE* file) { return _commit(_fileno(file)) == 0; }

}  // namespace hetero::detail
