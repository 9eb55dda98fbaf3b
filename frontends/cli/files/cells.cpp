#include "files/cells.hpp"

#include <algorithm>
#include <array>

#include "base/words.hpp"
#include "files/numbers.hpp"

namespace hetero::cli {
namespace {

constexpr std::array<std::string_view, 7> spreadsheet_errors{"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                                             "#NUM!", "#NAME?",  "#NULL!"};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// In UTF-8 and the older Asian encodings. The three exceptions start currency and minus signs.
bool starts_foreign_letter(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0xB0 && byte != 0xC2 && byte != 0xE2 && byte != 0xEF;
}

bool separates(char c, char separator) {
  return c == separator || (separator == blank_separator && c == '\t');
}

// The position of the quote that closes the one at the start, past any doubled ones.
std::size_t closing_quote(std::string_view text) {
  std::size_t at = text.find('"', 1);
  while (at != std::string_view::npos && text.substr(at + 1).starts_with('"')) at = text.find('"', at + 2);
  return at;
}

// Such as 2024-01-31, 31/1/24, 31.01.2024 or 12:30.
bool is_date_or_time(std::string_view text) {
  if (text.empty() || !is_digit(text.front()) || is_number(text)) return false;
  const auto count = [&](char c) { return std::count(text.begin(), text.end(), c); };
  return count('-') >= 2 || count('/') == 2 || count(':') >= 1 || (count('.') == 2 && text.size() == 10);
}

}  // namespace

Cell take_cell(std::string_view& line, char separator) {
  while (!line.empty() && (line.front() == ' ' || (line.front() == '\t' && separator != '\t'))) {
    line.remove_prefix(1);
  }
  // Separators do not count inside quotes, nor inside Octave's (re,im).
  std::size_t closer = std::string_view::npos;
  if (line.starts_with('"')) closer = closing_quote(line);
  if (line.starts_with('(')) closer = line.find_first_of("()", 1);
  if (closer != std::string_view::npos && line[closer] == '(') closer = std::string_view::npos;
  std::size_t end = closer == std::string_view::npos ? 0 : closer;
  while (end < line.size() && !separates(line[end], separator)) ++end;

  const std::string_view text = trimmed(line.substr(0, end));
  line.remove_prefix(std::min(end + 1, line.size()));
  if (text.starts_with('"') && closer == text.size() - 1) return {trimmed(text.substr(1, closer - 1)), true};
  return {text};
}

void split_cells(std::string_view line, char separator, std::vector<Cell>& cells) {
  cells.clear();
  while (!line.empty()) cells.push_back(take_cell(line, separator));
  while (!cells.empty() && cells.back().text.empty()) cells.pop_back();
}

bool is_comment(std::string_view line) {
  line = trimmed(line);
  if (!line.starts_with('#') && !line.starts_with('%')) return false;
  return std::none_of(spreadsheet_errors.begin(), spreadsheet_errors.end(),
                      [&](std::string_view error) { return line.starts_with(error); });
}

bool is_missing_value(std::string_view text) {
  constexpr std::array<std::string_view, 9> marks{"na",      "n/a", "<na>", "null", "none",
                                                  "missing", "-",   "?",    "."};
  return std::find(marks.begin(), marks.end(), lower_case(text)) != marks.end() ||
         std::find(spreadsheet_errors.begin(), spreadsheet_errors.end(), text) != spreadsheet_errors.end();
}

bool is_meant_as_number(std::string_view text) {
  if (is_number(text) || is_missing_value(text)) return true;
  if (std::none_of(text.begin(), text.end(), is_digit)) return false;
  // A word has three letters in a row; a character outside ASCII counts for more, as it has several bytes.
  // A currency sign has up to three.
  int letters = 0;
  int other_bytes = 0;
  for (const char c : text) {
    letters = is_letter(c) ? letters + 1 : 0;
    if (letters >= 3 || (static_cast<unsigned char>(c) >= 0x80 && ++other_bytes > 3)) return false;
  }
  // Names such as V1, x_2 and 列3 start with a letter. So do O.5 and l2, where it is a slip for a digit.
  const bool starts_with_letter = is_letter(text.front()) || starts_foreign_letter(text.front());
  return !starts_with_letter || contains("OolI", text.substr(0, 1)) ||
         (text.size() > 1 && !is_letter(text[1]) && text.find_first_of(".,") != std::string_view::npos);
}

bool is_name(std::string_view text) { return !is_meant_as_number(text) || is_date_or_time(text); }

}  // namespace hetero::cli
