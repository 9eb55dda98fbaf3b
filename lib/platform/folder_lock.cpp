#include "platform/folder_lock.hpp"

#include <atomic>
#include <thread>

#include "platform/process.hpp"

namespace hetero::detail {
namespace {

// Set while a thread of this process holds a lock. It cannot be suspended without the others, but a fork
// leaves it behind.
constexpr int no_holder = -1;
std::atomic<int> generation_of_holder{no_holder};

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder, const std::function<void()>& between_looks)
    : lock_(folder) {
  std::filesystem::file_time_type last_change;
  for (int looks = 0; !lock_.try_lock(); between_looks()) {
    // Each update replaces a file, and so changes the folder.
    std::error_code ignored;
    const auto change = std::filesystem::last_write_time(folder, ignored);
    if (change != last_change || generation_of_holder == fork_generation()) looks = 0;
    last_change = change;
    if (++looks > patience) return;
  }
  is_held_ = true;
  generation_of_holder = fork_generation();
}

FolderLock::~FolderLock() {
  if (is_held_) generation_of_holder = no_holder;
}

// Windows would stretch a shorter sleep to its tick, and with it the patience.
void FolderLock::sleep_briefly() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

}  // namespace hetero::detail
