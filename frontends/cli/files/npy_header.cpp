#include "files/npy_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "files/numbers.hpp"

namespace hetero::cli {
namespace {

class DictionaryParser {
 public:
  explicit DictionaryParser(std::string_view text) : rest_(trimmed(text)) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> keys;
    expect("{");
    while (!take("}")) {
      const std::string_view key = take_string();
      expect(":");
      if (key == "descr") {
        if (take("[")) throw InputError("it holds records with named fields, not a matrix of numbers");
        header.descr = take_string();
      } else if (key == "fortran_order") {
        header.fortran_order = take("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape") {
        header.shape = take_shape();
      } else {
        throw InputError(fmt::format("its .npy header has the unknown key {}", excerpt(key)));
      }
      keys.insert(key);
      if (!take(",") && !rest_.starts_with('}')) fail();
    }
    if (keys.size() != 3) throw InputError("its .npy header lacks one of descr, fortran_order and shape");
    return header;
  }

 private:
  [[noreturn]] void fail() const {
    throw InputError(
        fmt::format("its .npy header is damaged at {}", rest_.empty() ? "the end" : excerpt(rest_)));
  }

  void advance(std::size_t count) { rest_ = trimmed(rest_.substr(count)); }

  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    advance(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail();
  }

  std::string_view take_string() {
    if (!rest_.starts_with('\'') && !rest_.starts_with('"')) fail();
    const std::size_t end = rest_.find(rest_.front(), 1);
    if (end == std::string_view::npos) fail();
    const std::string_view text = rest_.substr(1, end - 1);
    advance(end + 1);
    return text;
  }

  std::vector<std::int64_t> take_shape() {
    std::vector<std::int64_t> shape;
    expect("(");
    while (!take(")")) {
      const std::size_t digits = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
      const auto side = parse_count(rest_.substr(0, digits));
      if (!side) fail();
      shape.push_back(*side);
      advance(digits);
      take("L");  // Python 2's long integers
      if (!take(",") && !rest_.starts_with(')')) fail();
    }
    return shape;
  }

  std::string_view rest_;
};

std::string_view take_header_bytes(std::string_view& content, std::size_t count) {
  if (content.size() < count) throw InputError("it is cut short inside its .npy header");
  const std::string_view taken = content.substr(0, count);
  content.remove_prefix(count);
  return taken;
}

}  // namespace

NpyHeader take_npy_header(std::string_view& content) {
  take_header_bytes(content, npy_magic.size());
  const int version = static_cast<unsigned char>(take_header_bytes(content, 2).front());
  if (version < 1 || version > 3) {
    throw InputError(fmt::format("it is in .npy version {}, and only versions 1 to 3 are known", version));
  }
  std::size_t length = 0;
  int shift = 0;
  for (const char byte : take_header_bytes(content, version == 1 ? 2 : 4)) {
    length |= std::size_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  return DictionaryParser(take_header_bytes(content, length)).parse();
}

std::string format_npy_header(const NpyHeader& header) {
  constexpr std::size_t total_bytes = 128;  // a multiple of 64, as the format asks, and enough for two sides
  constexpr std::size_t dictionary_bytes = total_bytes - npy_magic.size() - 4;
  std::string shape;
  for (const std::int64_t side : header.shape) shape += fmt::format("{}, ", side);
  const std::string dictionary = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}",
                                             header.descr, header.fortran_order ? "True" : "False", shape);
  return std::string(npy_magic) + std::string{1, 0, dictionary_bytes, 0} +
         fmt::format("{:<{}}\n", dictionary, dictionary_bytes - 1);
}

}  // namespace hetero::cli
