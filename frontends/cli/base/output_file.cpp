#include "base/output_file.hpp"

#include <fmt/core.h>

#include <random>

#include "base/errors.hpp"

namespace hetero::cli {
namespace {

namespace fs = std::filesystem;

// Large enough to make system calls rare, small enough to notice Ctrl-C at once.
constexpr std::size_t write_step = 1 << 20;

bool is_device_or_pipe(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (is_device_or_pipe(path_)) {
    open(path_, "wb");
    return;
  }
  std::error_code error;
  const fs::file_status older = fs::status(path_, error);
  const bool replaces = fs::exists(older);
  if (fs::is_directory(older)) throw RunError(fmt::format("cannot write {}: it is a folder", path_));
  if (!fs::status_known(older)) fail(error);
  if (replaces) open(path_, "ab");  // renaming would replace even a file that may not be written
  target_ = replaces ? fs::canonical(path_) : fs::path(path_);

  cleanup_.emplace();
  fs::path unfinished = target_.parent_path() / fmt::format(".hetero_gemm.{:08x}", std::random_device()());
  open(unfinished.string(), "wbx");
  unfinished_ = std::move(unfinished);
  // Some file systems have no modes to keep.
  if (replaces) fs::permissions(unfinished_, older.permissions() & fs::perms::all, error);
}

OutputFile::~OutputFile() {
  file_.reset();  // Windows removes no open file
  if (std::error_code ignored; !unfinished_.empty()) fs::remove(unfinished_, ignored);
}

void OutputFile::open(const std::string& path, const char* mode) {
  detail::File file(std::fopen(path.c_str(), mode));
  if (!file) fail();
  std::setvbuf(file.get(), nullptr, _IONBF, 0);
  file_ = std::move(file);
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
  if (!detail::sync_file(file_.get()) || std::fclose(file_.release()) != 0) fail();
  throw_if_interrupted();
  std::error_code error;
  fs::rename(unfinished_, target_, error);
  if (error) fail(error);
  unfinished_.clear();
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    throw_if_interrupted();
    const std::size_t count = std::min(bytes.size(), write_step);
    if (std::fwrite(bytes.data(), 1, count, file_.get()) != count) fail();
    bytes.remove_prefix(count);
  }
}

void OutputFile::fail(std::error_code cause) const {
  throw RunError(fmt::format("cannot write {}: {}", path_, cause.message()));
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
