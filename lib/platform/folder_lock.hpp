// Taking turns at the files of a cache folder.
#pragma once

#include <functional>

#include "platform/private_file.hpp"

namespace hetero::detail {

// Waits for any number of updates by others, but not for ever for a process that was suspended in one.
class FolderLock {
 public:
  // How often it looks at a holder that shows no sign of life: for three seconds or more. A count, since
  // a pause of this process must not use it up.
  static constexpr int patience = 300;

  explicit FolderLock(const std::filesystem::path& folder,
                      const std::function<void()>& between_looks = sleep_briefly);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  // If not, an update could undo the holder's.
  [[nodiscard]] bool is_held() const { return is_held_; }

 private:
  static void sleep_briefly();

  SystemLock lock_;
  bool is_held_ = false;
};

}  // namespace hetero::detail
