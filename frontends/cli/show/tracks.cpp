#include "show/tracks.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace hetero::cli {

std::vector<Track> lay_out_tracks(Trace trace) {
  std::sort(trace.begin(), trace.end(), [](const Span& left, const Span& right) {
    return std::tie(left.worker, left.activity, left.start_seconds, left.end_seconds) <
           std::tie(right.worker, right.activity, right.start_seconds, right.end_seconds);
  });
  std::vector<Track> tracks;
  std::size_t first_lane = 0;
  for (const Span& span : trace) {
    if (!tracks.empty() && (tracks.back().worker != span.worker || tracks.back().activity != span.activity)) {
      first_lane = tracks.size();
    }
    std::size_t free = first_lane;
    while (free < tracks.size() && tracks[free].spans.back().end_seconds > span.start_seconds) ++free;
    if (free == tracks.size())
      tracks.push_back({span.worker, span.activity, static_cast<int>(free - first_lane)});
    tracks[free].spans.push_back(span);
  }
  return tracks;
}

const char* activity_name(Activity activity) {
  constexpr std::array names{"stage", "upload", "multiply", "download", "merge"};
  return names.at(static_cast<std::size_t>(activity));
}

}  // namespace hetero::cli
