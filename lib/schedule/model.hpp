// What has been learned from earlier calls.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "schedule/rates.hpp"

namespace hetero::detail {

// Calls in one class are alike enough to share their rates.
struct ShapeClass {
  std::string kind;   // the type, or the job
  int size = 0;       // work, in half octaves
  int intensity = 0;  // work per byte, in octaves

  static ShapeClass of(std::string kind, const Workload& workload);
  bool operator==(const ShapeClass&) const = default;
  bool operator<(const ShapeClass& other) const {
    return std::tie(size, intensity, kind) < std::tie(other.size, other.intensity, other.kind);
  }
};

// The last few measurements of something, and how long it has gone without one.
template <class Sample>
struct History {
  static constexpr std::size_t capacity = 5;

  std::vector<Sample> samples;
  int calls_since = 0;
  double seconds_since = 0;

  void add(const Sample& sample) {
    if (samples.size() == capacity) samples.erase(samples.begin());
    samples.push_back(sample);
    calls_since = 0;
    seconds_since = 0;
  }

  void pass_over(double seconds) {
    calls_since += calls_since < 1 << 30 ? 1 : 0;
    seconds_since += seconds;
  }
};

// Who takes part in a call.
enum LineUp { cpu_alone, devices_alone, together };
inline constexpr std::array all_line_ups{cpu_alone, devices_alone, together};

// Seconds per unit of work of whole calls, for each line-up.
using LineUpTimes = std::array<History<double>, all_line_ups.size()>;

// The median, or the faster of the middle two: noise only ever slows things down. Zeros count as not seen.
double typical(std::vector<double> seconds);

struct Model {
  // Keyed by worker, and by the workers of a call joined together.
  std::map<std::string, std::map<ShapeClass, History<Rates>>> rates;
  std::map<std::string, std::map<ShapeClass, LineUpTimes>> times;

  // From this class, or else from the nearest of its kind.
  [[nodiscard]] std::optional<Rates> estimate(const std::string& worker, const ShapeClass& shape) const;

  // How many measurements there are of this worker on this kind of call.
  [[nodiscard]] std::size_t experience(const std::string& worker, const std::string& kind) const;

  // True if the worker proved far faster than was thought, and so its earlier samples were dropped.
  bool learn(const std::string& worker, const ShapeClass& shape, const Rates& measured);
};

}  // namespace hetero::detail
