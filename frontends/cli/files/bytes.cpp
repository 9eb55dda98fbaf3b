#include "files/bytes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/errors.hpp"
#include "base/memory.hpp"

namespace hetero::cli {
namespace {

Bytes read_to_end(int descriptor) {
  constexpr std::size_t step = 1 << 16;
  std::string content;
  for (std::size_t size = 0;;) {
    if (size + step > content.size()) {
      require_memory("its contents", 2.0 * static_cast<double>(size));
      content.resize(2 * size + step);
    }
    const ssize_t count = read(descriptor, content.data() + size, content.size() - size);
    if (count < 0) throw InputError(std::strerror(errno));
    if (count == 0) {
      content.resize(size);
      return owned_bytes(std::move(content));
    }
    size += count;
  }
}

Bytes to_utf8(std::string_view text, const char* encoding) {
  const auto converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    throw InputError(fmt::format("this system cannot convert {}; save the file as UTF-8", encoding));
  }
  const std::shared_ptr<void> closer(converter, iconv_close);
  std::string result(text.size() / 2 * 3, '\0');  // two bytes become three at most
  char* in = const_cast<char*>(text.data());
  char* out = result.data();
  std::size_t in_left = text.size();
  std::size_t out_left = result.size();
  if (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1)) {
    throw InputError(fmt::format("the {} text is damaged at byte {}", encoding, text.size() - in_left));
  }
  result.resize(result.size() - out_left);
  return owned_bytes(std::move(result));
}

}  // namespace

Bytes owned_bytes(std::string content) {
  auto owner = std::make_shared<std::string>(std::move(content));
  return {*owner, owner};
}

Bytes load_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) throw InputError(std::strerror(errno));
  const auto size = static_cast<std::size_t>(status.st_size);
  if (!S_ISREG(status.st_mode) || size == 0) return read_to_end(file.get());
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return read_to_end(file.get());
  return {{static_cast<const char*>(start), size}, {start, [size](void* mapping) { munmap(mapping, size); }}};
}

Bytes decode_text(const Bytes& bytes) {
  using namespace std::string_view_literals;
  const std::string_view text = bytes.view;
  if (text.starts_with("\xEF\xBB\xBF"sv)) return {text.substr(3), bytes.owner};
  if (text.starts_with("\xFF\xFE\0\0"sv)) return to_utf8(text.substr(4), "UTF-32LE");
  if (text.starts_with("\0\0\xFE\xFF"sv)) return to_utf8(text.substr(4), "UTF-32BE");
  if (text.starts_with("\xFF\xFE"sv)) return to_utf8(text.substr(2), "UTF-16LE");
  if (text.starts_with("\xFE\xFF"sv)) return to_utf8(text.substr(2), "UTF-16BE");
  return bytes;
}

}  // namespace hetero::cli
