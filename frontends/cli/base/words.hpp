// Small pieces of text for messages, tables and parsers.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace hetero::cli {

std::string format_bytes(double bytes);      // "1.5 GiB"
std::string format_seconds(double seconds);  // "12.3 ms"
std::string format_rate(double gflops);      // "0.125", "81.4" or "9480"

// "1 row", "2 rows".
std::string count_of(std::int64_t count, std::string_view noun);

// What is not UTF-8 becomes U+FFFD.
std::string valid_utf8(std::string_view text);
std::u16string to_utf16(std::string_view text);

// Text from a file, made fit for a message: quoted, cut short, and without control characters.
std::string excerpt(std::string_view text);

// The start of a build log, which may run to thousands of lines, and a word on where the rest is.
std::string first_lines_of_log(std::string_view log);

std::string lower_case(std::string_view text);

// Whether the text, cut at any of `breaks`, has one of these lower-case words in any case.
bool has_one_of(std::string_view text, std::string_view breaks,
                std::initializer_list<std::string_view> words);

// With its dot, and in lower case.
std::string extension_of(const std::string& path);

// Without the spaces, tabs and line ends around it.
inline std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// One line on standard error, after the program's name.
void tell(std::string_view message);

}  // namespace hetero::cli
