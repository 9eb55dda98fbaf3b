// What the tests of hetero_gemm share: scratch folders, and matrices written as lists.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "base/errors.hpp"
#include "files/matrix_file.hpp"
#include "support/temporary_folder.hpp"

namespace hetero::cli {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Table = std::vector<std::vector<Scalar>>;

inline Table table_of(const Matrix& matrix) {
  Table table(matrix.rows, std::vector<Scalar>(matrix.cols));
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t col = 0; col < matrix.cols; ++col) table[row][col] = matrix.at(row, col);
  }
  return table;
}

inline Reading read_string(const std::string& content, const ReadOptions& options = {}) {
  const auto owner = std::make_shared<std::string>(content);
  return read_matrix({*owner, owner}, options);
}

inline Table values_in(const std::string& content, const ReadOptions& options = {}) {
  return table_of(read_string(content, options).matrix);
}

inline std::string notes_on(const std::string& content) {
  std::string notes;
  for (const std::string& note : read_string(content).notes) notes += note + '\n';
  return notes;
}

inline std::string refusal_of(const std::string& content, const ReadOptions& options = {}) {
  try {
    return "accepted as " + read_string(content, options).matrix.shape();
  } catch (const InputError& error) {
    return error.what();
  }
}

class ScratchFolder {
 public:
  [[nodiscard]] std::string path(const std::string& name = "") const {
    return folder_.path().string() + "/" + name;
  }

  void write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream content;
    content << std::ifstream(path(name), std::ios::binary).rdbuf();
    return content.str();
  }

  [[nodiscard]] std::vector<std::string> names(const std::string& folder = "") const {
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(path(folder)))
      found.push_back(entry.path().filename().string());
    return found;
  }

 private:
  test::TemporaryFolder folder_;
};

}  // namespace hetero::cli
