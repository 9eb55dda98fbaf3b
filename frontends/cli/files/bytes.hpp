// The contents of an input file.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace hetero::cli {

struct Bytes {
  std::string_view view;
  std::shared_ptr<void> owner{};  // keeps `view` valid
};

// Maps a regular file, and reads anything else, such as a pipe. Throws InputError with the system's reason.
Bytes load_file(const std::string& path);

Bytes owned_bytes(std::string content);

// Text without its byte-order mark, in which ASCII characters are single bytes. UTF-16 and UTF-32 are
// converted. Other encodings differ only in titles and labels, which are skipped anyway.
Bytes decode_text(const Bytes& bytes);

}  // namespace hetero::cli
