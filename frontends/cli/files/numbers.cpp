#include "files/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/words.hpp"

namespace hetero::cli {
namespace {

void replace_all(std::string& text, std::string_view from, char to) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++kept) {
    const bool matches = text.compare(at, from.size(), from) == 0;
    text[kept] = matches ? to : text[at];
    at += matches ? from.size() : 1;
  }
  text.resize(kept);
}

// Spreadsheets and word processors have their own minus signs, spaces and apostrophes.
std::string with_ascii_signs(std::string_view text) {
  std::string ascii(text);
  for (const char* minus : {"\u2212", "\u2013"}) replace_all(ascii, minus, '-');
  for (const char* space : {"\u00A0", "\u202F", "\u2009", "\xA0"}) replace_all(ascii, space, ' ');
  replace_all(ascii, "\u2019", '\'');
  return ascii;
}

// Removes the separators from "12,345,678.9", if they stand where thousands separators do.
bool remove_thousands(std::string& text, char separator) {
  const std::size_t start = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const auto digits_end = [&](std::size_t from) {
    return std::min(text.find_first_not_of("0123456789", from), text.size());
  };
  std::size_t at = digits_end(start);
  if (at == start || at > start + 3 || text[start] == '0' || text[at] != separator) return false;
  for (; text[at] == separator; at += 4) {
    if (digits_end(at + 1) != at + 4) return false;
  }
  if (text.find_first_of(std::string{separator, 'e', 'E', 'd', 'D'}, at) != std::string::npos) return false;
  std::erase(text, separator);
  return true;
}

std::optional<CellValue> parse_marked_real(std::string_view text, DecimalMark mark) {
  if (mark == DecimalMark::point) {
    if (const auto plain = parse_real(text)) return CellValue{*plain};
  }
  std::string digits(text);
  const bool has_thousands = remove_thousands(digits, mark == DecimalMark::point ? ',' : '.') ||
                             remove_thousands(digits, ' ') || remove_thousands(digits, '\'');
  if (mark == DecimalMark::comma) {
    if (contains(digits, ".")) return std::nullopt;
    std::replace(digits.begin(), digits.end(), ',', '.');
  }
  const auto value = parse_real(digits);
  if (!value) return std::nullopt;
  return CellValue{*value, false, has_thousands};
}

std::optional<CellValue> from_parts(std::string_view real, std::string_view imaginary, DecimalMark mark) {
  const auto first = parse_marked_real(trimmed(real), mark);
  const auto second = parse_marked_real(trimmed(imaginary), mark);
  if (!first || !second) return std::nullopt;
  return CellValue{{first->value.real(), second->value.real()}, true};
}

// "1+2", "1 - 2" or "2", the imaginary unit being already removed.
std::optional<CellValue> parse_sum(std::string_view text, DecimalMark mark) {
  for (std::size_t sign = 1; sign < text.size(); ++sign) {
    if ((text[sign] != '+' && text[sign] != '-') || contains("eEdD", text.substr(sign - 1, 1))) continue;
    const std::string_view imaginary = trimmed(text.substr(sign + 1));
    // Older NumPy writes 1+-2j.
    if (imaginary.starts_with('+') || (text[sign] == '-' && imaginary.starts_with('-'))) return std::nullopt;
    auto cell = from_parts(text.substr(0, sign), imaginary, mark);
    if (cell && text[sign] == '-') cell->value = std::conj(cell->value);
    return cell;
  }
  return from_parts("0", text, mark);
}

std::optional<CellValue> parse_ascii_cell(std::string_view text, DecimalMark mark) {
  // A real number in parentheses is refused: to an accountant it is negative.
  const bool in_parentheses = text.starts_with('(') && text.ends_with(')');
  if (in_parentheses) text = trimmed(text.substr(1, text.size() - 2));
  if (text.ends_with('i') || text.ends_with('j')) return parse_sum(text.substr(0, text.size() - 1), mark);
  if (in_parentheses) {
    const std::size_t comma = text.find(',');
    if (comma == std::string_view::npos || mark == DecimalMark::comma) return std::nullopt;
    return from_parts(text.substr(0, comma), text.substr(comma + 1), mark);
  }
  if (text == "TRUE" || text == "True" || text == "true") return CellValue{1};
  if (text == "FALSE" || text == "False" || text == "false") return CellValue{0};
  return parse_marked_real(text, mark);
}

}  // namespace

std::optional<std::int64_t> parse_count(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  std::int64_t count = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc() || stop != end || count < 0) return std::nullopt;
  return count;
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  if (stop != end) {
    if (*stop != 'D' && *stop != 'd') return std::nullopt;
    if (text.substr(0, stop - text.data()).find_first_of("eEnN") != std::string_view::npos)
      return std::nullopt;
    std::string with_e(text);
    with_e[stop - text.data()] = 'e';
    if (with_e.find_first_of("dD") != std::string::npos) return std::nullopt;
    return parse_real(with_e);
  }
  if (error == std::errc()) return value;
  // Out of range, and from_chars does not say at which end. The program's locale is always "C".
  value = std::strtod(std::string(text).c_str(), nullptr);
  if (std::isinf(value)) return std::nullopt;
  return value;
}

std::optional<CellValue> parse_cell(std::string_view text, DecimalMark mark) {
  if (auto cell = parse_ascii_cell(text, mark)) return cell;
  if (std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; })) return std::nullopt;
  return parse_ascii_cell(trimmed(with_ascii_signs(text)), mark);
}

bool is_number(std::string_view text) {
  return parse_cell(text, DecimalMark::point) || parse_cell(text, DecimalMark::comma);
}

void append_real(std::string& text, double value) {
  std::array<char, 32> digits{};
  char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  text.append(digits.data(), end);
  if (std::all_of(digits.data(), end, [](char c) { return is_digit(c) || c == '-'; })) text += ".0";
}

}  // namespace hetero::cli
