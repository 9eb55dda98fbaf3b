// The fast path for delimited text: cells as programs write them, read in one pass without being split
// first. It accepts a subset of what parse_cell does, with the same values.
#pragma once

#include <charconv>
#include <string_view>

namespace hetero::cli {

// After a false, the position means nothing.
class PlainCells {
 public:
  PlainCells(std::string_view line, char separator)
      : at_(line.data()), end_(line.data() + line.size()), separator_(separator) {}

  // 1.5 or "1.5"
  bool take_real(double& value) {
    const char closer = open_cell();
    return closer != ')' && take_number(value) && close_cell(closer);
  }

  // 1+2j, (1+2j) or "1+2i"
  bool take_complex(double& real, double& imaginary) {
    const char closer = open_cell();
    return take_number(real) && (take('+') || (at_ != end_ && *at_ == '-')) && take_number(imaginary) &&
           (take('j') || take('i')) && close_cell(closer);
  }

  [[nodiscard]] bool at_end() const { return at_ == end_; }

 private:
  bool take(char c) {
    if (at_ == end_ || *at_ != c) return false;
    ++at_;
    return true;
  }

  char open_cell() {
    while (take(' ')) continue;
    return take('"') ? '"' : take('(') ? ')' : '\0';
  }

  bool close_cell(char closer) { return (closer == '\0' || take(closer)) && (at_end() || take(separator_)); }

  bool take_number(double& value) {
    const auto [stop, error] = std::from_chars(at_, end_, value);
    at_ = stop;
    return error == std::errc();
  }

  const char* at_;
  const char* end_;
  char separator_;
};

}  // namespace hetero::cli
