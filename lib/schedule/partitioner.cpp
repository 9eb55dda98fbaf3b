#include "schedule/partitioner.hpp"

#include <limits>

#include "schedule/cuts.hpp"

namespace hetero::detail {
namespace {

// A worker of unknown speed takes at most this many times the work that it has finished.
constexpr double trust_growth = 3;
// Tiles shorter than this part of the call cost more in overhead than they gain in balance.
constexpr double shortest_tile = 0.008;
// With one piece of work for each core, a tile ends when its slowest core does; with a few, they even out.
constexpr double efficient_tile = 3;
// Moving a tile must gain this part of the call.
constexpr double least_gain = 0.002;

}  // namespace

struct Partitioner::Survey {
  double now = 0;
  std::vector<Outlook> of;
  double speed = 0;  // of all who can still help
  double end = 0;    // when they would finish, were the rest shared perfectly
};

Partitioner::Partitioner(const Workload& workload, std::span<const Profile> profiles, const Plan& plan,
                         bool adaptive)
    : workload_(workload), adaptive_(adaptive) {
  agendas_.reserve(profiles.size());
  for (int worker = 0; worker < std::ssize(profiles); ++worker) {
    Agenda& agenda = agendas_.emplace_back(workload_, profiles[worker]);
    agenda.waiting.assign(plan.tiles[worker].begin(), plan.tiles[worker].end());
    agenda.active = !agenda.waiting.empty();
  }
  const int busiest = int(std::ranges::max_element(plan.seconds) - plan.seconds.begin());
  for (int worker = 0; adaptive && worker < std::ssize(agendas_); ++worker) {
    if (agendas_[worker].active || profiles[worker].known || agendas_[busiest].waiting.empty()) continue;
    const Box cell = last_cell_of(profiles[worker].grid, agendas_[busiest].waiting.back());
    const Box trial =
        corner_of(workload_, cell, profiles[worker].trial_work(workload_) / workload_.work(cell), End::back);
    move_tile(busiest, agendas_[busiest].waiting.size() - 1, trial, worker);
    agendas_[worker].active = true;
  }
}

std::optional<Box> Partitioner::next(int worker, double now) {
  Agenda& agenda = agendas_[worker];
  if (!agenda.active) return std::nullopt;
  if (!adaptive_ || std::ranges::count(agendas_, true, &Agenda::active) == 1) {
    if (agenda.waiting.empty() && adaptive_) steal(worker, survey(now));
    if (agenda.waiting.empty()) return std::nullopt;
    return start(worker, agenda.waiting.front(), now);
  }
  if (agenda.unmeasured() && agenda.running()) return std::nullopt;

  Survey seen = survey(now);
  if (agenda.waiting.empty()) {
    if (seen.of[worker].committed.compute - now > safe_seconds(worker, seen) || !steal(worker, seen)) {
      return std::nullopt;
    }
    seen = survey(now);
  }
  const Box tile = agenda.waiting.front();
  const Box part = corner_of(workload_, tile, fraction_to_take(worker, tile, seen), End::front);
  if (agenda.running()) {
    // Asking ahead is for hiding the upload; any earlier only ties the tile to this worker.
    const Outlook& outlook = seen.of[worker];
    const Clocks& busy = outlook.committed;
    const double wait = std::max({busy.upload - now, outlook.link_slack, busy.download - busy.compute});
    if (wait > safe_seconds(worker, seen) / 3) return std::nullopt;
  }
  if (agenda.unmeasured()) return start(worker, part, now);
  if (not_worth_the_risk(worker, part, seen)) {
    withdraw(worker, seen);
    return std::nullopt;
  }
  if (another_is_sooner(worker, part, seen)) return std::nullopt;
  return start(worker, part, now);
}

void Partitioner::finish(int worker, const Cost& cost, double now) {
  const bool first_measurement = agendas_[worker].unmeasured();
  agendas_[worker].finish(cost, now, now / 4);
  if (adaptive_ && first_measurement && std::ranges::none_of(agendas_, &Agenda::unmeasured)) plan_again();
}

// Regions drawn from guesses would be put right tile by tile, at the price of many more panels.
void Partitioner::plan_again() {
  std::vector<Profile> profiles;
  std::vector<bool> taking_part;
  std::vector<Box> waiting;
  double waiting_work = 0;
  for (const Agenda& agenda : agendas_) {
    profiles.push_back(agenda.profile());
    taking_part.push_back(agenda.active);
    waiting.insert(waiting.end(), agenda.waiting.begin(), agenda.waiting.end());
    for (const Box& tile : agenda.waiting) waiting_work += workload_.work(tile);
  }
  if (waiting_work < 0.75 * workload_.work(workload_.whole)) return;  // too late to pay
  const Plan plan = balanced_plan(workload_, profiles, taking_part);
  for (std::size_t worker = 0; worker < agendas_.size(); ++worker) {
    std::deque<Box> tiles;
    for (const Box& planned : plan.tiles[worker]) {
      for (const Box& tile : waiting) {
        const Box part = workload_.triangle.trimmed(planned.clipped_to(tile));
        if (!part.empty()) tiles.push_back(part);
      }
    }
    agendas_[worker].waiting = std::move(tiles);
  }
}

void Partitioner::fail(int worker, std::span<const Box> unfinished) {
  Agenda& agenda = agendas_[worker];
  auto& heir = agendas_[cpu_worker].waiting;
  for (const Box& tile : workload_.trimmed({unfinished.begin(), unfinished.end()})) heir.push_back(tile);
  heir.insert(heir.end(), agenda.waiting.begin(), agenda.waiting.end());
  agenda.waiting.clear();
  agenda.drop_running();
  agenda.lost = true;
  adaptive_ = true;
  activate_all();
}

void Partitioner::activate_all() {
  if (!adaptive_) return;
  for (Agenda& agenda : agendas_) agenda.active = !agenda.lost;
}

bool Partitioner::done() const {
  return std::ranges::all_of(
      agendas_, [](const Agenda& agenda) { return agenda.waiting.empty() && !agenda.running(); });
}

Partitioner::Survey Partitioner::survey(double now) const {
  Survey seen{now, {}};
  seen.of.reserve(agendas_.size());
  double host_load = 0;
  for (const Agenda& agenda : agendas_) host_load += seen.of.emplace_back(agenda.outlook(now, 1)).host_load;
  if (host_load > 0)
    seen.of[cpu_worker] = agendas_[cpu_worker].outlook(now, 1 / std::max(0.1, 1 - host_load));

  double work = 0;
  for (std::size_t worker = 0; worker < agendas_.size(); ++worker) {
    if (!agendas_[worker].active || (agendas_[worker].outpaced && agendas_[worker].waiting.empty())) continue;
    seen.speed += seen.of[worker].speed;
    work += seen.of[worker].speed * (seen.of[worker].finish - now);
  }
  seen.end = now + (work > 0 ? work / seen.speed : 0);
  return seen;
}

// How much may be tied to a worker: were it to drop to a quarter of its speed now, it would still finish
// that about when the others had done the rest.
double Partitioner::safe_seconds(int worker, const Survey& survey) const {
  const double share = std::min(1.0, survey.of[worker].speed / survey.speed);
  return std::max((survey.end - survey.now) / (4 - 3 * share), 2 * shortest_tile * survey.end);
}

double Partitioner::fraction_to_take(int worker, const Box& tile, const Survey& survey) const {
  const Agenda& agenda = agendas_[worker];
  const Outlook& outlook = survey.of[worker];
  const Load load = agenda.holdings().load_of(tile);
  const Profile& profile = agenda.profile();
  const double least =
      (profile.known ? profile.least_work : profile.trial_work(workload_)) / workload_.work(tile);
  if (agenda.unmeasured()) return least;

  // A device has two tiles under way, and may be given a third before a slowdown shows.
  const double seconds = safe_seconds(worker, survey) / (worker == cpu_worker ? 1 : 3);
  Clocks alone;
  alone.add(load, outlook.rates, 0);
  double fraction = seconds / alone.download;
  if (!profile.known) fraction = std::min(fraction, trust_growth * agenda.finished_work() / load.work);
  fraction = std::max(fraction, efficient_tile * least);

  const double finish = outlook.finish_ahead_of_waiting(load, survey.now);
  const double free_at = std::max(survey.now, agenda.running() ? outlook.committed.finish(outlook.rates) : 0);
  const double room = survey.end * (1 + shortest_tile / 2) - free_at;
  return std::min(fraction,
                  std::max(room, shortest_tile * survey.end / 2) / std::max(finish - free_at, 1e-12));
}

// Even the smallest tile is long for a very slow worker. Near the end it could gain little, and lose much.
bool Partitioner::not_worth_the_risk(int worker, const Box& tile, const Survey& survey) const {
  const Outlook& own = survey.of[worker];
  const double seconds =
      own.finish_ahead_of_waiting(agendas_[worker].holdings().load_of(tile), survey.now) - survey.now;
  return own.speed < 0.01 * survey.speed && survey.now + 4 * seconds > 1.05 * survey.end;
}

// The worker takes no more tiles in this call, and leaves those that wait to the fastest.
void Partitioner::withdraw(int worker, const Survey& survey) {
  int heir = worker;
  for (int other = 0; other < std::ssize(agendas_); ++other) {
    if (agendas_[other].active && survey.of[other].speed > survey.of[heir].speed) heir = other;
  }
  if (heir == worker) return;
  for (auto& tiles = agendas_[worker].waiting; !tiles.empty();) {
    move_tile(worker, 0, last_cell_of(agendas_[heir].profile().grid, tiles.front()), heir);
  }
  agendas_[worker].active = false;
}

bool Partitioner::another_is_sooner(int worker, const Box& tile, const Survey& survey) const {
  const Outlook& own = survey.of[worker];
  const double finish = own.finish_ahead_of_waiting(agendas_[worker].holdings().load_of(tile), survey.now);
  if (finish <= survey.end) return false;
  for (int other = 0; other < std::ssize(agendas_); ++other) {
    const Agenda& agenda = agendas_[other];
    if (other == worker || !agenda.active || agenda.outpaced || agenda.unmeasured()) continue;
    // A tile may span the other's cells, which would then take it in several, at about this cost.
    const Box part = last_cell_of(agenda.profile().grid, tile);
    const double extra = (workload_.work(tile) - workload_.work(part)) / survey.of[other].speed;
    if (survey.of[other].finish_with(part, survey.now) + extra < finish - least_gain * survey.end)
      return true;
  }
  return false;
}

// Takes work from whoever will finish last, where that brings the end forward.
bool Partitioner::steal(int thief, const Survey& survey) {
  int victim = -1;
  for (int worker = 0; worker < std::ssize(agendas_); ++worker) {
    if (agendas_[worker].waiting.empty()) continue;
    if (victim < 0 || survey.of[worker].finish > survey.of[victim].finish) victim = worker;
  }
  agendas_[thief].outpaced = true;
  if (victim < 0) return false;
  const Outlook& own = survey.of[thief];
  const Outlook& other = survey.of[victim];

  // The tile that needs the least upload for its work, and of those the one that its owner would do last.
  const auto& tiles = agendas_[victim].waiting;
  std::size_t index = 0;
  Box tile;
  double least_bytes = std::numeric_limits<double>::infinity();
  for (std::size_t i = tiles.size(); i-- > 0 && least_bytes > 0;) {
    const Box candidate = last_cell_of(agendas_[thief].profile().grid, tiles[i]);
    const Load load = own.holdings.load_of(candidate);
    if (load.upload_bytes / load.work < least_bytes) {
      least_bytes = load.upload_bytes / load.work;
      index = i;
      tile = candidate;
    }
  }

  // The largest part that the thief finishes before the victim finishes the rest; else the smallest there is.
  Box part = tile;
  constexpr double shrink = 0.75;
  for (double fraction = shrink; fraction > 1e-4; fraction *= shrink) {
    if (own.finish_with(part, survey.now) <= other.finish - workload_.work(part) / other.speed) break;
    part = corner_of(workload_, tile, fraction, End::back);
  }
  if (own.finish_with(part, survey.now) > other.finish - least_gain * survey.end) return false;
  move_tile(victim, index, part, thief);
  agendas_[thief].outpaced = false;
  return true;
}

void Partitioner::move_tile(int from, std::size_t index, const Box& part, int to) {
  auto& tiles = agendas_[from].waiting;
  const auto rest = workload_.trimmed(tiles[index].without(part));
  tiles.insert(tiles.erase(tiles.begin() + Index(index)), rest.begin(), rest.end());
  agendas_[to].waiting.push_back(workload_.triangle.trimmed(part));
}

// `tile` is at the front of the worker's first waiting tile.
Box Partitioner::start(int worker, Box tile, double now) {
  Agenda& agenda = agendas_[worker];
  const auto rest = workload_.trimmed(agenda.waiting.front().without(tile));
  agenda.waiting.pop_front();
  agenda.waiting.insert(agenda.waiting.begin(), rest.begin(), rest.end());
  agenda.start(tile, now);
  return tile;
}

}  // namespace hetero::detail
