#include "base/words.hpp"

#include <fmt/core.h>
#include <unicode/ustring.h>
#include <unicode/utf16.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <filesystem>

namespace hetero::cli {
namespace {

std::string to_utf8(std::u16string_view characters) {
  std::string text(3 * characters.size(), '\0');
  UErrorCode status = U_ZERO_ERROR;
  int size = 0;
  u_strToUTF8(text.data(), static_cast<int>(text.size()), &size, characters.data(),
              static_cast<int>(characters.size()), &status);
  text.resize(size);
  return text;
}

}  // namespace

std::string format_bytes(double bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, units[unit]);
}

std::string format_seconds(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.{}f} ms", seconds * 1e3, seconds >= 1e-2 ? 1 : 2);
  return fmt::format("{:.1f} us", seconds * 1e6);
}

std::string format_rate(double gflops) {
  return fmt::format("{:.{}f}", gflops, gflops >= 1000 ? 0 : gflops >= 1 ? 1 : 3);
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// ICU's C interface, since its C++ one serves only the compiler that built it.
std::u16string to_utf16(std::string_view text) {
  std::u16string characters(text.size(), u'\0');
  UErrorCode status = U_ZERO_ERROR;
  int size = 0;
  u_strFromUTF8WithSub(characters.data(), static_cast<int>(characters.size()), &size, text.data(),
                       static_cast<int>(text.size()), u'\uFFFD', nullptr, &status);
  characters.resize(size);
  return characters;
}

std::string valid_utf8(std::string_view text) { return to_utf8(to_utf16(text)); }

std::string excerpt(std::string_view text) {
  constexpr int longest = 40;
  constexpr std::size_t enough_bytes = 4 * longest + 1;
  const std::u16string characters = to_utf16(text.substr(0, enough_bytes));
  std::size_t end = 0;
  for (int count = 0; count < longest && end < characters.size(); ++count)
    end += U16_IS_LEAD(characters[end]) ? 2 : 1;
  std::string shown = to_utf8(characters.substr(0, end));
  std::ranges::replace_if(
      shown, [](unsigned char c) { return std::iscntrl(c); }, ' ');
  return fmt::format("'{}{}'", shown, end < characters.size() ? "..." : "");
}

std::string first_lines_of_log(std::string_view log) {
  constexpr int most_lines = 20;
  log = trimmed(log);
  int lines = 0;
  for (std::size_t at = 0; at < log.size(); ++at) {
    if (log[at] != '\n' || ++lines < most_lines) continue;
    return fmt::format("{}\n... and more; --dump-kernels DIR saves the whole log", log.substr(0, at));
  }
  return std::string(log);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

bool has_one_of(std::string_view text, std::string_view breaks,
                std::initializer_list<std::string_view> words) {
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(breaks, start), text.size());
    if (std::ranges::count(words, lower_case(text.substr(start, end - start))) > 0) return true;
  }
  return false;
}

std::string extension_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension().string());
}

void tell(std::string_view message) {
  std::fflush(stdout);
  fmt::print(stderr, "hetero_gemm: {}\n", message);
}

}  // namespace hetero::cli
