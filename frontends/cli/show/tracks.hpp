// Lays the spans of a trace out on tracks, so that none overlaps another on its track.
#pragma once

#include <hetero/report.hpp>
#include <vector>

namespace hetero::cli {

struct Track {
  int worker = 0;
  Activity activity = Activity::multiply;
  int lane = 0;  // among the tracks of this worker and activity
  std::vector<Span> spans{};
};

// As few as possible, ordered by worker and then by activity.
std::vector<Track> lay_out_tracks(Trace trace);

const char* activity_name(Activity activity);

}  // namespace hetero::cli
