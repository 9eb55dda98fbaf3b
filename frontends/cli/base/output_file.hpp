// A file that replaces an older one only once it is complete.
#pragma once

#include <cerrno>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/interrupt.hpp"
#include "platform/file.hpp"

namespace hetero::cli {

// Writes beside the target and renames on commit. A device or a pipe is written directly.
// Failures throw RunError.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void open(const std::string& path, const char* mode);
  void write_through(std::string_view bytes);
  [[noreturn]] void fail(std::error_code cause = {errno, std::generic_category()}) const;

  std::string path_;
  std::filesystem::path target_;      // path_, past any symbolic links
  std::filesystem::path unfinished_;  // empty when there is nothing to rename or remove
  std::optional<CleanupPending> cleanup_;
  detail::File file_;
  std::string buffer_;
};

void write_file(const std::string& path, std::string_view content);

// Throws InputError if the path cannot be written, so that this is known before a long run.
void require_writable(const std::string& path);

}  // namespace hetero::cli
