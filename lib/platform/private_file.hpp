// Files in the cache folder. Some hold machine code, so only the user's own are trusted. A cache is never
// worth an error: what cannot be read is absent, and what cannot be written is skipped.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace hetero::detail {

// Nothing unless it is a plain file that belongs to this user and that nobody else may write.
std::optional<std::string> read_private_file(const std::filesystem::path& path);

// Replaces the file in one step, so that readers see the old one or the new. Makes its folders, for this
// user alone. False on failure.
bool write_private_file(const std::filesystem::path& path, std::string_view contents);

// Keeps other threads and processes from updating the folder's files meanwhile. If it cannot be had within a
// few seconds, or the file system has no locks, the update goes ahead: at worst an entry is lost.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  std::intptr_t handle_;  // the system's own, or -1
};

}  // namespace hetero::detail
