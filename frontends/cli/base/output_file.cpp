#include "base/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <random>

#include "base/errors.hpp"

namespace hetero::cli {
namespace {

// Large enough to make system calls rare, small enough to notice Ctrl-C at once.
constexpr std::size_t write_step = 1 << 20;

bool is_device_or_pipe(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_other(path, ignored);
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (is_device_or_pipe(path_)) {
    file_.reset(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    if (file_.get() < 0) fail();
    return;
  }
  struct stat older {};
  const bool replaces = stat(path_.c_str(), &older) == 0;
  if (replaces && S_ISDIR(older.st_mode))
    throw RunError(fmt::format("cannot write {}: it is a folder", path_));
  if (replaces ? access(path_.c_str(), W_OK) != 0 : errno != ENOENT) fail();
  target_ = replaces ? std::filesystem::canonical(path_) : std::filesystem::path(path_);

  cleanup_.emplace();
  const std::string unfinished =
      target_.parent_path() / fmt::format(".hetero_gemm.{:08x}", std::random_device()());
  file_.reset(open(unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file_.get() < 0) fail();
  unfinished_ = unfinished;
  if (replaces) fchmod(file_.get(), older.st_mode & 0777);  // some file systems have no modes to keep
}

OutputFile::~OutputFile() {
  if (!unfinished_.empty()) unlink(unfinished_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() < write_step) {
    buffer_ += bytes;
    return;
  }
  write_through(buffer_);
  buffer_.clear();
  write_through(bytes);
}

void OutputFile::commit() {
  write_through(buffer_);
  if (unfinished_.empty()) return;
  // Some file systems report a full disk only when asked to sync or close.
  if ((fsync(file_.get()) != 0 && errno != EINVAL) || !file_.reset()) fail();
  throw_if_interrupted();
  if (rename(unfinished_.c_str(), target_.c_str()) != 0) fail();
  unfinished_.clear();
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    throw_if_interrupted();
    const ssize_t count = ::write(file_.get(), bytes.data(), std::min(bytes.size(), write_step));
    if (count < 0) fail();
    bytes.remove_prefix(count);
  }
}

void OutputFile::fail() const {
  throw RunError(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
}

void write_file(const std::string& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

void require_writable(const std::string& path) {
  if (is_device_or_pipe(path)) return;  // opening and closing a pipe would end its reader
  try {
    const OutputFile trial(path);
  } catch (const RunError& error) {
    throw InputError(error.what());
  }
}

}  // namespace hetero::cli
