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

// The system's lock on a folder, which keeps out other threads and processes alike. It never waits.
class SystemLock {
 public:
  explicit SystemLock(std::filesystem::path folder) : folder_(std::move(folder)) {}
  SystemLock(const SystemLock&) = delete;
  SystemLock& operator=(const SystemLock&) = delete;
  ~SystemLock();

  // False while another has it. Where the file system has no locks, nobody is kept out.
  bool try_lock();

 private:
  std::filesystem::path folder_;
  std::intptr_t handle_ = -1;  // the system's own
};

}  // namespace hetero::detail
