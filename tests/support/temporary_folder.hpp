#pragma once

#include <filesystem>
#include <random>
#include <string>

namespace hetero::test {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    do {
      path_ =
          std::filesystem::temp_directory_path() / ("hetero-test-" + std::to_string(std::random_device()()));
    } while (!std::filesystem::create_directory(path_));
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string as_cache() const { return " cache=\"" + path_.string() + "\" "; }

 private:
  std::filesystem::path path_;
};

}  // namespace hetero::test
