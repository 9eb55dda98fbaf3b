// Walks through text line by line, whether lines end in LF, CRLF or CR.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace hetero::cli {

// A copy remembers the position.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {
    if (rest_.ends_with('\x1A')) rest_.remove_suffix(1);  // DOS's end-of-file mark
  }

  // False at the end.
  bool next() {
    if (rest_.empty()) return false;
    // A CR is looked for only up to the next LF. That LF is remembered, or a file of CRs would take O(n^2).
    if (to_line_feed_ == unknown) to_line_feed_ = std::min(rest_.find('\n'), rest_.size());
    line_ = rest_.substr(0, to_line_feed_);
    line_ = line_.substr(0, line_.find('\r'));
    const bool reaches_line_feed = line_.size() + 1 >= to_line_feed_;
    const std::size_t step = (reaches_line_feed ? to_line_feed_ : line_.size()) + 1;
    to_line_feed_ = reaches_line_feed ? unknown : to_line_feed_ - step;
    rest_.remove_prefix(std::min(step, rest_.size()));
    ++number_;
    return true;
  }

  void skip_to(std::int64_t number) {
    while (number_ < number && next()) continue;
  }

  // Adds the next line, if there is one, to this one.
  void extend() {
    const char* const start = line_.data();
    if (next()) line_ = {start, line_.data() + line_.size()};
  }

  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] std::int64_t number() const { return number_; }  // from 1
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  static constexpr std::size_t unknown = std::string_view::npos;

  std::string_view rest_;
  std::string_view line_;
  std::size_t to_line_feed_ = unknown;
  std::int64_t number_ = 0;
};

}  // namespace hetero::cli
