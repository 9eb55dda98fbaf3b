#include "store/binary_file.hpp"

#include <fmt/format.h>

#include "platform/private_file.hpp"

namespace hetero::detail {
namespace {

std::filesystem::path binary_path(const std::filesystem::path& cache, std::string_view key) {
  return cache / "kernels" / (fingerprint(key) + ".bin");
}

// The first line of the file; the binary follows it.
std::string header_for(std::string_view key, std::string_view binary) {
  return fmt::format("hetero kernel 1 {} {} {}\n", fingerprint(key), key.size(), fingerprint(binary));
}

}  // namespace

// 64-bit FNV-1a.
std::string fingerprint(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

std::optional<std::string> load_binary(const std::filesystem::path& cache, std::string_view key) {
  const auto file = cache.empty() ? std::nullopt : read_private_file(binary_path(cache, key));
  if (!file) return std::nullopt;
  const std::size_t header_size = file->find('\n') + 1;
  std::string binary = file->substr(header_size);
  if (file->substr(0, header_size) != header_for(key, binary)) return std::nullopt;
  return binary;
}

void save_binary(const std::filesystem::path& cache, std::string_view key, const std::string& binary) {
  if (!cache.empty() && !binary.empty())
    write_private_file(binary_path(cache, key), header_for(key, binary) + binary);
}

}  // namespace hetero::detail
