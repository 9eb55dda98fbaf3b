// Reads options from text, checks them, and fills the gaps.
#include "api/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <hetero/error.hpp>
#include <numeric>
#include <utility>

#include "platform/environment.hpp"

namespace hetero {
namespace detail {
namespace {

constexpr int most_threads = 4096;
// Room for two of each kind of buffer at the smallest tile.
constexpr std::uint64_t least_device_memory = 1 << 20;

struct BadValue {};

void require(bool condition) {
  if (!condition) throw BadValue{};
}

template <class Number>
Number number_from(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc{} && end == text.data() + text.size());
  return value;
}

template <class Number>
std::vector<Number> numbers_from(std::string_view text, char separator) {
  std::vector<Number> numbers;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    numbers.push_back(number_from<Number>(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return numbers;
}

// The enumerator whose name, in order of declaration, is `text`.
template <class Enum>
Enum word_from(std::string_view text, std::initializer_list<std::string_view> words) {
  const auto found = std::ranges::find(words, text);
  require(found != words.end());
  return Enum(found - words.begin());
}

DeviceChoice devices_from(std::string_view text) {
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text[0])) == 0) {
    return {word_from<DeviceChoice::Rule>(text, {"auto", "all", "gpu", "none"}), {}};
  }
  const auto indexes = numbers_from<int>(text, ',');
  for (const int index : indexes) require(index >= 0 && std::ranges::count(indexes, index) == 1);
  return {DeviceChoice::Rule::listed, indexes};
}

Split split_from(std::string_view text) {
  if (text == "auto") return Split::automatic();
  const auto numbers = numbers_from<double>(text, ':');
  return numbers.size() == 1 ? Split::fixed(numbers[0]) : Split::weighted(numbers);
}

bool makes_sense(const Split& split) {
  if (const auto share = split.device_share()) return *share >= 0 && *share <= 1;
  const auto& weights = split.weights();
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  return split.is_automatic() ||
         (sum > 0 && std::isfinite(sum) && std::ranges::all_of(weights, [](double w) { return w >= 0; }));
}

std::uint64_t bytes_from(std::string_view text) {
  const auto unit_at = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit(text.substr(unit_at));
  for (char& letter : unit) letter = char(letter & ~0x20);  // upper case, in any locale
  if (unit.ends_with('B')) unit.resize(unit.size() - (unit.size() == 3 && unit[1] == 'I' ? 2 : 1));
  const double bytes = std::ldexp(number_from<double>(text.substr(0, unit_at)),
                                  10 * word_from<int>(unit, {"", "K", "M", "G", "T"}));
  require(bytes < 0x1p62);
  return std::uint64_t(bytes);
}

struct Key {
  std::string_view name;
  std::string_view values;
  void (*read)(std::string_view text, Options& options);
  void (*check)(const Options& options);
};

constexpr std::array<Key, 10> keys{{
    {"devices", "auto, all, gpu, none, or different indexes such as 0,2",
     [](std::string_view text, Options& o) { o.devices = text; },
     [](const Options& o) { devices_from(o.devices.value_or("auto")); }},
    {"threads", "a whole number from 1 to 4096",
     [](std::string_view text, Options& o) { o.threads = number_from<int>(text); },
     [](const Options& o) { require(!o.threads || (*o.threads >= 1 && *o.threads <= most_threads)); }},
    {"split", "auto, the devices' share from 0 to 1, or weights cpu:dev0:dev1 such as 1:4:4",
     [](std::string_view text, Options& o) { o.split = split_from(text); },
     [](const Options& o) { require(!o.split || makes_sense(*o.split)); }},
    {"device_memory", "a size of at least 1M, such as 512M or 2G",
     [](std::string_view text, Options& o) { o.device_memory = bytes_from(text); },
     [](const Options& o) { require(!o.device_memory || *o.device_memory >= least_device_memory); }},
    {"precision", "strict or tf32",
     [](std::string_view text, Options& o) {
       o.precision = word_from<Precision>(text, {"strict", "tf32"});
     },
     [](const Options& o) {
       require(unsigned(o.precision.value_or(Precision::strict)) <= unsigned(Precision::tf32));
     }},
    {"cache", "a folder, or off", [](std::string_view text, Options& o) { o.cache = text; },
     [](const Options& o) { require(!o.cache || !o.cache->empty()); }},
    {"timeout", "a number of seconds above 0",
     [](std::string_view text, Options& o) { o.timeout = number_from<double>(text); },
     [](const Options& o) { require(!o.timeout || (*o.timeout > 0 && std::isfinite(*o.timeout))); }},
    {"check", "on or off",
     [](std::string_view text, Options& o) {
       o.check = word_from<bool>(text, {"off", "on"});
     },
     [](const Options&) {}},
    {"log", "off, summary or calls",
     [](std::string_view text, Options& o) {
       o.log = word_from<Log>(text, {"off", "summary", "calls"});
     },
     [](const Options& o) { require(unsigned(o.log.value_or(Log::off)) <= unsigned(Log::calls)); }},
    {"emulation", "auto, on or off",
     [](std::string_view text, Options& o) {
       o.emulation = word_from<Emulation>(text, {"auto", "on", "off"});
     },
     [](const Options& o) {
       require(unsigned(o.emulation.value_or(Emulation::off)) <= unsigned(Emulation::off));
     }},
}};

void check_all(const Options& options) {
  for (const Key& key : keys) {
    try {
      key.check(options);
    } catch (BadValue) {
      throw Error(ErrorCode::invalid_option, fmt::format("bad value for {}: use {}", key.name, key.values));
    }
  }
}

void read_pair(std::string_view pair, Options& options) {
  const auto equals = pair.find('=');
  const auto key = std::ranges::find(keys, pair.substr(0, equals), &Key::name);
  if (key == keys.end()) {
    std::vector<std::string_view> names(keys.size());
    std::ranges::transform(keys, names.begin(), &Key::name);
    throw Error(ErrorCode::invalid_option, fmt::format("unknown option '{}': the options are {}",
                                                       pair.substr(0, equals), fmt::join(names, ", ")));
  }
  const auto value = equals == std::string_view::npos ? std::string_view{} : pair.substr(equals + 1);
  try {
    key->read(value, options);
    key->check(options);
  } catch (BadValue) {
    throw Error(ErrorCode::invalid_option,
                fmt::format("bad value '{}' for {}: use {}", value, key->name, key->values));
  }
}

Options options_from_environment() {
  try {
    return parse_options(environment_variable("HETERO_OPTIONS").value_or(""));
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("in HETERO_OPTIONS: {}", error.what()));
  }
}

std::filesystem::path cache_folder(const std::optional<std::string>& choice) {
  if (!choice) {
    const auto folder = user_cache_folder();
    return folder ? *folder / "hetero" : std::filesystem::path{};
  }
  if (*choice == "off") return {};
  try {
    std::error_code ignored;
    return std::filesystem::absolute(std::u8string(choice->begin(), choice->end()), ignored);
  } catch (const std::system_error&) {
    throw Error(ErrorCode::invalid_option,
                "bad value for cache: on this system, a folder's name must be UTF-8");
  }
}

}  // namespace

void validate(const Split& split) {
  if (!makes_sense(split)) check_all({.split = split});
}

Settings resolve(const Options& options) {
  check_all(options);
  const Options fallback = options_from_environment();
  const auto pick = [&](auto member) { return options.*member ? options.*member : fallback.*member; };
  return {.devices = devices_from(pick(&Options::devices).value_or("auto")),
          .threads = pick(&Options::threads),
          .split = pick(&Options::split).value_or(Split::automatic()),
          .device_memory = pick(&Options::device_memory),
          .precision = pick(&Options::precision).value_or(Precision::strict),
          .cache = cache_folder(pick(&Options::cache)),
          .timeout = pick(&Options::timeout),
          .check = pick(&Options::check).value_or(false),
          .log = pick(&Options::log).value_or(Log::off),
          .emulation = pick(&Options::emulation).value_or(Emulation::automatic)};
}

}  // namespace detail

Options parse_options(std::string_view text) {
  Options options;
  std::string pair;
  bool quoted = false;
  for (const char letter : std::string(text) + ' ') {
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted || std::string_view(" \t\r\n").find(letter) == std::string_view::npos) {
      pair += letter;
    } else if (!pair.empty()) {
      detail::read_pair(std::exchange(pair, {}), options);
    }
  }
  if (quoted) throw Error(ErrorCode::invalid_option, "the options have an opening quote but no closing one");
  return options;
}

}  // namespace hetero
