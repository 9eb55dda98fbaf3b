#include "files/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/words.hpp"

namespace hetero::cli {
namespace {

// Spreadsheets and word processors have their own minus signs, spaces and apostrophes.
std::string with_ascii_signs(std::string_view text) {
  constexpr std::array<std::string_view, 6> signs{"\u2212", "\u2013", "\u00A0", "\u202F", "\u2009", "\u2019"};
  constexpr std::string_view in_ascii = "--   '";
  std::string ascii;
  while (!text.empty()) {
    const auto sign = std::ranges::find_if(signs, [&](auto one) { return text.starts_with(one); });
    ascii += sign == signs.end() ? text.front() : in_ascii[sign - signs.begin()];
    text.remove_prefix(sign == signs.end() ? 1 : sign->size());
  }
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
  if (text.ends_with("im")) text.remove_suffix(1);  // Julia's unit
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
    // Fortran writes D for E, and no letter before an exponent of three digits.
    const std::string_view mantissa(text.data(), stop);
    std::string_view exponent(stop, end);
    if (mantissa.find_first_of("eEnN") != std::string_view::npos) return std::nullopt;
    if (*stop == 'D' || *stop == 'd') {
      exponent.remove_prefix(1);
    } else if (exponent.size() != 4 || !contains("+-", exponent.substr(0, 1)) || exponent[1] == '0' ||
               mantissa.find('.') > (text.starts_with('-') ? 2 : 1)) {
      return std::nullopt;
    }
    return parse_real(std::string(mantissa) + 'e' + std::string(exponent));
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

std::optional<CellValue> parse_any_cell(std::string_view text) {
  const auto cell = parse_cell(text, DecimalMark::point);
  return cell ? cell : parse_cell(text, DecimalMark::comma);
}

void append_real(std::string& text, double value) {
  std::array<char, 32> digits{};
  char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  text.append(digits.data(), end);
  if (std::all_of(digits.data(), end, [](char c) { return is_digit(c) || c == '-'; })) text += ".0";
}

}  // namespace hetero::cli
