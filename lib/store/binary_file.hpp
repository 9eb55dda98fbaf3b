// Built kernels on disk. A key holds all that the binary depends on: device, driver, options and source.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace hetero::detail {

// The same in every process and release, unlike std::hash.
std::string fingerprint(std::string_view text);

// Nothing if the file is absent, cut off, altered, or was made for another key.
std::optional<std::string> load_binary(const std::filesystem::path& cache, std::string_view key);

void save_binary(const std::filesystem::path& cache, std::string_view key, const std::string& binary);

}  // namespace hetero::detail
