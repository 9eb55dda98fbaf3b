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

// Maps a plain file where it can. Any other is read into memory, which is taken off `memory_bytes`.
Bytes load_file(const std::string& path, double& memory_bytes);

// As UTF-8, which is what no byte-order mark means. Other encodings differ from it only in titles and labels.
Bytes decode_text(const Bytes& bytes, double& memory_bytes);

}  // namespace hetero::cli
