#include "base/words.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>

namespace hetero::cli {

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

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 40;
  std::string shown = "'";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool inside_character = (byte & 0xC0) == 0x80 && shown.size() < longest + 4;
    if (shown.size() > longest && !inside_character) return shown + "...'";
    shown += byte < ' ' || byte == 0x7F ? ' ' : c;
  }
  return shown + "'";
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

void tell(std::string_view message) {
  std::fflush(stdout);
  fmt::print(stderr, "hetero_gemm: {}\n", message);
}

}  // namespace hetero::cli
