// The last few measurements of something, and how long it has gone without one.
#pragma once

#include <algorithm>
#include <vector>

namespace hetero::detail {

template <class Sample>
struct History {
  static constexpr std::size_t capacity = 5;

  std::vector<Sample> samples;
  std::size_t fresh = 0;  // how many, from the back, this process measured; the others were stored
  int calls_since = 0;
  double seconds_since = 0;

  void add(const Sample& sample) {
    if (samples.size() == capacity) samples.erase(samples.begin());
    samples.push_back(sample);
    fresh = std::min(fresh + 1, samples.size());
    calls_since = 0;
    seconds_since = 0;
  }

  void pass_over(double seconds) {
    calls_since += calls_since < 1 << 30 ? 1 : 0;
    seconds_since += seconds;
  }
};

// The median, or the faster of the middle two: noise only ever slows things down. Zeros count as not seen.
inline double typical(std::vector<double> seconds) {
  std::erase(seconds, 0.0);
  std::ranges::sort(seconds);
  return seconds.empty() ? 0 : seconds[(seconds.size() - 1) / 2];
}

// Noise does not explain a difference of this factor, so the older figure is dropped.
inline constexpr double far_faster = 4;

}  // namespace hetero::detail
