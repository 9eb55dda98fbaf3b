#include "files/cells.hpp"

#include <unicode/uchar.h>
#include <unicode/utf16.h>

#include <array>

#include "base/words.hpp"

namespace hetero::cli {
namespace {

constexpr std::array<std::string_view, 7> spreadsheet_errors{"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                                             "#NUM!", "#NAME?",  "#NULL!"};

// The position of the quote that closes the one at the start, past any doubled ones.
std::size_t closing_quote(std::string_view text) {
  std::size_t at = text.find('"', 1);
  while (at != std::string_view::npos && text.substr(at + 1).starts_with('"')) at = text.find('"', at + 2);
  return at;
}

// Between blanks, the "1 - 2i" that Julia, MATLAB and Octave print is still one cell.
std::size_t end_of_word(std::string_view line, std::size_t from) {
  const auto blank_from = [&](std::size_t at) {
    while (at < line.size() && line[at] != ' ' && line[at] != '\t') ++at;
    return std::min(at, line.size());
  };
  const std::size_t end = blank_from(from);
  if (!line.substr(end).starts_with(" + ") && !line.substr(end).starts_with(" - ")) return end;
  const std::size_t sum_end = blank_from(line.find_first_not_of(' ', end + 3));
  return is_number(line.substr(0, sum_end)) ? sum_end : end;
}

// Such as 2024-01-31, 31/1/24, 31.01.2024, 2024Q1 or 12:30.
bool is_date_or_time(std::string_view text) {
  const auto count = [&](char c) { return std::ranges::count(text, c); };
  return is_digit(text.front()) && (count('-') >= 2 || count('/') == 2 || count(':') >= 1 ||
                                    text.find('Q') == 4 || (count('.') == 2 && text.size() == 10));
}

// Tells "run 7", "V1", "X.1", "列3" and "2024年1月" from "2x", "£5", "x1.5" and "O.5".
bool reads_as_words(std::string_view text) {
  constexpr std::size_t longest_number = 1000;
  if (text.size() > longest_number) return true;
  const std::u16string characters = to_utf16(text);
  const int size = static_cast<int>(characters.size());
  // One character that cannot be read may be a sign; several in a row are writing.
  const auto is_letter = [&](int at) {
    if (at >= size) return false;
    UChar32 character = 0;
    U16_GET(characters, 0, at, size, character);
    return u_isalpha(character) || (characters[at] == u'\uFFFD' && characters[at + 1] == u'\uFFFD');
  };
  for (int at = 0, in_a_row = 0, beyond_ascii = 0; at < size; ++at) {
    in_a_row = is_letter(at) ? in_a_row + 1 : 0;
    if (in_a_row >= 3 || (in_a_row > 0 && characters[at] > u'z' && ++beyond_ascii >= 2)) return true;
  }
  return is_letter(0) && !contains("OolI", text.substr(0, 1)) &&
         (is_letter(1) || text.find('.') == 1 || text.find_first_of(".,") == std::string_view::npos);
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
  const std::size_t from = closer == std::string_view::npos ? 0 : closer;
  const std::size_t end = separator == blank_separator ? end_of_word(line, from)
                                                       : std::min(line.find(separator, from), line.size());
  const std::string_view text = trimmed(line.substr(0, end));
  line.remove_prefix(std::min(end + 1, line.size()));
  if (text.starts_with('"') && closer == text.size() - 1) return {trimmed(text.substr(1, closer - 1)), true};
  return {text};
}

void Row::split(std::string_view line, char separator) {
  cells.clear();
  if (separator == blank_separator) line = trimmed(line);
  for (std::string_view rest = line; !rest.empty();) cells.push_back(take_cell(rest, separator));
  fields = std::ssize(cells) + (line.ends_with(separator) ? 1 : 0);
  while (!cells.empty() && cells.back().text.empty()) cells.pop_back();
}

void Row::read(Lines& lines, char separator) {
  constexpr int most_line_breaks = 16;  // a quote that stays open for longer is a slip
  const auto is_malformed = [&] { return std::ranges::any_of(cells, &Cell::has_stray_quote); };
  split(lines.line(), separator);
  if (!is_malformed() || has_comment_mark(lines.line())) return;
  Lines joined = lines;
  for (int i = 0; i < most_line_breaks && std::ranges::count(joined.line(), '"') % 2 == 1; ++i)
    joined.extend();
  split(joined.line(), separator);
  if (is_malformed()) return split(lines.line(), separator);
  lines = joined;
}

Cells Row::part(std::int64_t first, std::int64_t end) const {
  end = std::min(end, std::ssize(cells));
  return {cells.begin() + std::min(first, end), cells.begin() + end};
}

bool has_comment_mark(std::string_view line) {
  line = trimmed(line);
  return (line.starts_with('#') || line.starts_with('%')) &&
         std::ranges::none_of(spreadsheet_errors, [&](auto error) { return line.starts_with(error); });
}

bool is_missing_value(std::string_view text) {
  constexpr std::array<std::string_view, 9> marks{"na",      "n/a", "<na>", "null", "none",
                                                  "missing", "-",   "?",    "."};
  return std::ranges::count(marks, lower_case(text)) + std::ranges::count(spreadsheet_errors, text) > 0;
}

bool is_name(std::string_view text) {
  if (is_number(text) || is_missing_value(text)) return false;
  return std::ranges::none_of(text, is_digit) || is_date_or_time(text) || reads_as_words(text);
}

}  // namespace hetero::cli
