// The fast path for delimited text: cells as programs write them, read in one pass without being split
// first. It accepts a subset of what parse_cell does, with the same values.
#pragma once

#include <charconv>
#include <string_view>
#include <vector>

namespace hetero::cli {

class PlainCells {
 public:
  PlainCells(std::string_view line, char separator)
      : at_(line.data()), end_(line.data() + line.size()), separator_(separator) {}

  // Reads 1.5 and "1.5", or else 1+2j, (1+2j) and "1+2i". False, perhaps after appending some, if the line is
  // not `count` such cells.
  bool append_to(std::vector<double>& numbers, std::int64_t count, bool are_complex) {
    for (; count > 0; --count) {
      while (take(' ')) continue;
      const char closer = take('"') ? '"' : are_complex && take('(') ? ')' : '\0';
      if (!take_number(numbers)) return false;
      if (are_complex && !(is_at_sign() && take_number(numbers) && (take('j') || take('i')))) return false;
      if ((closer != '\0' && !take(closer)) || (at_ != end_ && !take(separator_))) return false;
    }
    return at_ == end_;
  }

 private:
  bool take(char c) {
    if (at_ == end_ || *at_ != c) return false;
    ++at_;
    return true;
  }

  [[nodiscard]] bool is_at_sign() const { return at_ != end_ && (*at_ == '+' || *at_ == '-'); }

  bool take_number(std::vector<double>& numbers) {
    if (take('+') && is_at_sign()) return false;
    const auto [stop, error] = std::from_chars(at_, end_, numbers.emplace_back());
    at_ = stop;
    return error == std::errc();
  }

  const char* at_;
  const char* end_;
  char separator_;
};

}  // namespace hetero::cli
