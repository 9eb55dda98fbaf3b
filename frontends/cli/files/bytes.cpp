#include "files/bytes.hpp"

#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <zlib.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "base/words.hpp"
#include "platform/file.hpp"

namespace hetero::cli {
namespace {

Bytes read_to_end(gzFile file, double& memory_bytes) {
  constexpr std::size_t step = 1 << 16;
  std::unique_ptr<char, decltype(&std::free)> memory(nullptr, std::free);
  std::size_t size = 0;
  for (std::size_t capacity = 0; gzeof(file) == 0;) {
    if (size + step > capacity) {
      // realloc moves a large block without a second copy, and pages not yet written take no memory.
      capacity = size + size / 4 + step;
      memory.reset(static_cast<char*>(std::realloc(memory.release(), capacity)));
      if (!memory) throw std::bad_alloc();
    }
    size += gzfread(memory.get() + size, 1, step, file);
    int status = Z_OK;
    const std::string_view reason = gzerror(file, &status);
    if (status == Z_ERRNO) throw InputError(std::strerror(errno));
    if (status != Z_OK)
      throw InputError(fmt::format("its gzip data is damaged{}", reason.substr(reason.rfind(':'))));
    require_memory("the start of its contents", static_cast<double>(size), memory_bytes);
  }
  memory_bytes -= static_cast<double>(size);
  char* const start = memory.release();
  return {{start, size}, {start, std::free}};
}

}  // namespace

Bytes load_file(const std::string& path, double& memory_bytes) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzdopen(detail::open_for_reading(path), "rb"),
                                                           gzclose);
  if (!file) throw InputError(std::strerror(errno));
  if (!std::filesystem::is_regular_file(path) || gzdirect(file.get()) == 0)
    return read_to_end(file.get(), memory_bytes);
  const std::size_t size = std::filesystem::file_size(path);
  const std::shared_ptr<void> mapping = detail::map_file(path, size);
  if (!mapping) return read_to_end(file.get(), memory_bytes);
  return {{static_cast<const char*>(mapping.get()), size}, mapping};
}

Bytes decode_text(const Bytes& bytes, double& memory_bytes) {
  UErrorCode status = U_ZERO_ERROR;
  int mark = 0;
  const int size = static_cast<int>(std::min<std::size_t>(bytes.view.size(), INT_MAX));
  const char* const encoding = ucnv_detectUnicodeSignature(bytes.view.data(), size, &mark, &status);
  const std::string_view text = bytes.view.substr(mark);
  if (encoding == nullptr || contains(encoding, "UTF-8")) return {text, bytes.owner};
  // UTF-8 takes at most three bytes for each two of UTF-16.
  const double most = 1.5 * static_cast<double>(text.size());
  require_memory(fmt::format("its {} text", encoding), most, memory_bytes);
  if (most > INT_MAX) throw InputError(fmt::format("it is too large for {}; save it as UTF-8", encoding));
  memory_bytes -= most;
  const auto utf8 = std::make_shared<std::string>(static_cast<std::size_t>(most), '\0');
  const icu::LocalUConverterPointer converter(ucnv_open(encoding, &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  utf8->resize(ucnv_toAlgorithmic(UCNV_UTF8, converter.getAlias(), utf8->data(), static_cast<int>(most),
                                  text.data(), size - mark, &status));
  if (U_FAILURE(status)) throw InputError(fmt::format("its {} text is damaged", encoding));
  return {*utf8, utf8};
}

}  // namespace hetero::cli
