#include "platform/private_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "platform/file.hpp"

namespace hetero::detail {
namespace {

void make_private_folders(const std::filesystem::path& folder) {
  if (folder == folder.parent_path() || access(folder.c_str(), F_OK) == 0) return;
  make_private_folders(folder.parent_path());
  mkdir(folder.c_str(), S_IRWXU);
}

}  // namespace

std::optional<std::string> read_private_file(const std::filesystem::path& path) {
  constexpr off_t largest = 256 << 20;
  const File file =
      adopt_descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), "rb");
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 || status.st_size > largest) {
    return std::nullopt;
  }
  std::string contents(status.st_size, '\0');
  if (std::fread(contents.data(), 1, contents.size(), file.get()) != contents.size()) return std::nullopt;
  return contents;
}

bool write_private_file(const std::filesystem::path& path, std::string_view contents) {
  // Writing past this limit raises SIGXFSZ, which kills the process.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && contents.size() > limit.rlim_cur) return false;
  make_private_folders(path.parent_path());
  std::string draft = path.string() + ".XXXXXX";
  const File file = adopt_descriptor(mkostemp(draft.data(), O_CLOEXEC), "wb");
  if (!file) return false;
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
                       std::fflush(file.get()) == 0 && std::rename(draft.c_str(), path.c_str()) == 0;
  if (!written) unlink(draft.c_str());
  return written;
}

bool SystemLock::try_lock() {
  if (handle_ < 0) {
    make_private_folders(folder_);
    handle_ = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  }
  return flock(int(handle_), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

SystemLock::~SystemLock() {
  if (handle_ < 0) return;
  flock(int(handle_), LOCK_UN);  // closing would not do if a forked child has the descriptor too
  close(int(handle_));
}

}  // namespace hetero::detail
