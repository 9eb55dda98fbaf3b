// What a program needs of files beyond the standard library. Failures set errno.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

namespace hetero::detail {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

// A descriptor for reading its bytes, or -1. /dev/stdin is standard input on every system.
int open_for_reading(const std::string& path);

// Takes over the descriptor. Null on failure.
File adopt_descriptor(int descriptor, const char* mode);

// The first `bytes` of a file, for reading. Null if it must be read instead.
std::shared_ptr<void> map_file(const std::filesystem::path& path, std::size_t bytes);

// Waits until what has been flushed is on the disk. False on failure.
bool sync_file(std::FILE* file);

}  // namespace hetero::detail
