// What has been learned from earlier calls.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "schedule/history.hpp"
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
    return std::tie(kind, size, intensity) < std::tie(other.kind, other.size, other.intensity);
  }
};

// Begins the kind of each job. A program may make new jobs without end, so old ones are forgotten.
inline constexpr std::string_view job_prefix = "job-";
inline constexpr std::size_t jobs_remembered = 128;

// Who takes part in a call.
enum Route { cpu_alone, devices_alone, together };
inline constexpr std::array all_routes{cpu_alone, devices_alone, together};

// Seconds per unit of work of whole calls, for each route.
using RouteTimes = std::array<History<double>, all_routes.size()>;

struct Model {
  // Keyed by worker, and by the workers of a call joined together.
  std::map<std::string, std::map<ShapeClass, History<Rates>>> rates;
  std::map<std::string, std::map<ShapeClass, RouteTimes>> times;
  std::list<std::string> jobs;  // their kinds, the latest first
  bool calls_overlap = false;   // the last one did, and so could not time its route

  // From this class, or else from the nearest of its kind, unless that is distant.
  [[nodiscard]] std::optional<Rates> estimate(const std::string& worker, const ShapeClass& shape) const;

  // Whether this process has had a part in that estimate.
  [[nodiscard]] bool has_measured(const std::string& worker, const ShapeClass& shape) const;

  // How many measurements there are of this worker on this kind of call.
  [[nodiscard]] std::size_t experience(const std::string& worker, const std::string& kind) const;

  // True if the worker proved far faster than was thought, and so its earlier samples were dropped.
  bool learn(const std::string& worker, const ShapeClass& shape, const Rates& measured);

  void note_use_of(const std::string& kind);

 private:
  [[nodiscard]] const std::pair<const ShapeClass, History<Rates>>* nearest_to(const std::string& worker,
                                                                              const ShapeClass& shape) const;
};

}  // namespace hetero::detail
