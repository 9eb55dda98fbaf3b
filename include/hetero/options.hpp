// What a program may choose. An option left unset comes from HETERO_OPTIONS, else from its default.
#pragma once

#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#error "libhetero needs C++20: compile with -std=c++20, or use the C interface in <hetero/hetero.h>"
#endif

#include <hetero/export.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hetero {

// How the work is divided. A fixed split gives the same bits on the same machine.
class Split {
 public:
  // Follows measured throughput.
  static Split automatic() { return {}; }

  // The devices together get `share`, from 0 to 1, in equal parts; the CPU gets the rest.
  static Split fixed(double share) {
    Split split;
    split.automatic_ = false;
    split.device_share_ = share;
    return split;
  }

  // One weight for the CPU, then one for each device in use.
  static Split weighted(std::vector<double> weights) {
    Split split;
    split.automatic_ = false;
    split.weights_ = std::move(weights);
    return split;
  }

  [[nodiscard]] bool is_automatic() const { return automatic_; }
  [[nodiscard]] std::optional<double> device_share() const { return device_share_; }
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }

 private:
  bool automatic_ = true;
  std::optional<double> device_share_;
  std::vector<double> weights_;
};

enum class Precision { strict, tf32 };
enum class Log { off, summary, calls };
// Whether a device may get full precision from narrower arithmetic. Each entry is proved, or done natively.
enum class Emulation { automatic, on, off };

struct Options {
  std::optional<std::string> devices{};  // "auto", "all", "gpu", "none", or indexes such as "0,2"
  std::optional<int> threads{};
  std::optional<Split> split{};
  std::optional<std::uint64_t> device_memory{};  // bytes, per device
  std::optional<Precision> precision{};
  std::optional<std::string> cache{};  // a folder, or "off"
  std::optional<double> timeout{};     // seconds before a silent device is given up
  std::optional<bool> check{};
  std::optional<Log> log{};
  std::optional<Emulation> emulation{};
};

// Reads key=value pairs separated by spaces; a value with spaces goes in double quotes. A later pair
// overrides an earlier one. Throws Error, listing the right keys or values.
HETERO_API Options parse_options(std::string_view text);

}  // namespace hetero
