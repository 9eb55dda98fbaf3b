#include "schedule/simulation.hpp"

#include <cmath>
#include <deque>
#include <numeric>

#include "schedule/partitioner.hpp"

namespace hetero::test {

using namespace detail;

namespace {

constexpr double launch_seconds = 20e-6;
constexpr Index block_size = 64;

double least_work(const Workload& workload, const SimulatedWorker& worker) {
  if (workload.cut_depth) return workload.work(workload.whole) / 8192;
  return worker.units * workload.work_of(128, 128);
}

// One worker's three stages. It keeps its own account of the panels that it holds, block by block.
class Stages {
 public:
  Stages(const Workload& workload, const SimulatedWorker& worker, const Noise& noise)
      : workload_(workload),
        worker_(worker),
        noise_(noise),
        held_{std::vector<bool>(ceil_div(workload.whole.rows.end, block_size)),
              std::vector<bool>(ceil_div(workload.whole.cols.end, block_size))} {}

  struct Running {
    double end;
    Cost cost;
  };
  std::deque<Running> running;

  // As the real workers: the CPU when it is idle, a device when its link is about to be.
  [[nodiscard]] bool would_ask(double now) const {
    return worker_.link == 0 ? running.empty() : earlier_upload_ <= now && running.size() < 24;
  }
  [[nodiscard]] double next_event(double now) const {
    return std::min(running.empty() ? 1e9 : running.front().end,
                    earlier_upload_ > now ? earlier_upload_ : 1e9);
  }

  // Its tile ends that much later, since staging goes first.
  void lose(double seconds) {
    if (!running.empty()) running.front().end = download_ = compute_ += seconds;
  }

  void start(const Box& tile, double now, Stages& cpu) {
    Cost cost;
    double ready = now;
    if (worker_.link > 0) {
      cost.upload_bytes =
          8.0 * double(missing(tile, row_axis) + missing(tile, col_axis)) * double(tile.depth.size());
      cost.download_bytes = 8 * tile.area();
      earlier_upload_ = upload_;
      cost.upload_seconds = occupy(upload_, now, cost.upload_bytes / worker_.link);
      if (worker_.staging > 0) {
        const double seconds = (cost.upload_bytes + cost.download_bytes) / worker_.staging;
        upload_ += std::max(0.0, seconds - cost.upload_seconds);
        cost.host_seconds = seconds * (cpu.running.empty() ? 1 : worker_.pool_beside_a_tile);
        cpu.lose(cost.host_seconds);
      }
      ready = upload_;
    }
    cost.compute_seconds = occupy(compute_, ready, launch_seconds + work_with_waste(tile) / worker_.flops);
    cost.download_seconds =
        occupy(download_, compute_, worker_.link > 0 ? cost.download_bytes / worker_.link : 0);
    running.push_back({download_, cost});
  }

 private:
  // A launch takes as long as one that fills the device. On 16 cores, a tile's time fell with the root of its
  // size.
  [[nodiscard]] double work_with_waste(const Box& tile) const {
    const double work = workload_.work(tile);
    const double filling = worker_.units > 1 ? std::max(work, least_work(workload_, worker_)) : work;
    return worker_.link > 0 ? filling : std::sqrt(work * filling);
  }

  Index missing(const Box& tile, Axis axis) {
    if (workload_.cut_depth) return tile[axis].size();
    Index count = 0;
    for (Index block = tile[axis].begin / block_size; block < ceil_div(tile[axis].end, block_size); ++block) {
      count += held_[axis][block] ? 0 : block_size;
      held_[axis][block] = true;
    }
    return count;
  }

  double occupy(double& free_at, double ready, double seconds) const {
    const double start = std::max(free_at, ready);
    for (free_at = start; seconds > 1e-12;) {
      const bool slowed = free_at >= worker_.slows_at;
      const auto spell = Index(free_at / noise_.spell_seconds + 1e-9);
      const double speed = noise_.speeds[spell % noise_.speeds.size()] * (slowed ? worker_.later_speed : 1);
      const double until = std::min({double(spell + 1) * noise_.spell_seconds,
                                     slowed ? 1e9 : worker_.slows_at, free_at + seconds / speed});
      seconds -= (until - free_at) * speed;
      free_at = until;
    }
    return free_at - start;
  }

  const Workload& workload_;
  SimulatedWorker worker_;
  const Noise& noise_;
  std::array<std::vector<bool>, 2> held_;
  double earlier_upload_ = 0;
  double upload_ = 0;
  double compute_ = 0;
  double download_ = 0;
};

}  // namespace

Workload product_workload(Index m, Index n, Index k) {
  const bool deep = k >= 16 * std::max(m, n);
  return {
      .whole = {{0, m}, {0, n}, {0, k}}, .grain = {128, 128, 256}, .cut_depth = deep, .work_per_point = 2};
}

bool cover_exactly(const std::vector<Box>& tiles, const Box& whole) {
  double volume = 0;
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    if (tiles[i].empty() || tiles[i].clipped_to(whole) != tiles[i]) return false;
    for (std::size_t j = 0; j < i; ++j) {
      if (!tiles[i].clipped_to(tiles[j]).empty()) return false;
    }
    volume += tiles[i].volume();
  }
  return volume == whole.volume();
}

Simulation::Simulation(const Workload& workload, std::vector<SimulatedWorker> team, unsigned seed)
    : workers(std::move(team)), workload_(workload), shape_(ShapeClass::of("f64", workload)), random_(seed) {
  // The first guess is the same for all, and so is wrong by up to 200 times.
  for (std::size_t worker = 0; worker < workers.size(); ++worker) {
    const double link = worker == 0 ? 0 : 1e-10;
    const Index cell = workers[worker].cell;
    const Index k = workload.whole.depth.size();
    const Grid grid{{cell, cell, workload.cut_depth ? k / 256 : k},
                    workload.cut_depth ? Reuse::none : Reuse::all_panels,
                    8,
                    8,
                    8};
    candidates_.push_back({std::to_string(worker),
                           {{1e-12, link, link, workers[worker].staging > 0 ? link / 16 : 0, 0},
                            least_work(workload, workers[worker]),
                            worker == 0 ? Grid{} : grid}});
  }
}

SimulatedCall Simulation::run(const Decision& decision, const std::vector<Noise>& noise,
                              std::vector<std::optional<Rates>>& measured) {
  Partitioner partitioner(workload_, decision.profiles, decision.plan, decision.adaptive);
  std::vector<Stages> stages;
  stages.reserve(workers.size());
  for (const SimulatedWorker& worker : workers) stages.emplace_back(workload_, worker, noise[stages.size()]);
  SimulatedCall call{0, std::vector<double>(workers.size()), {}, std::vector<Index>(workers.size())};
  for (double& now = call.seconds; now < 1e6;) {
    for (int worker = 0; worker < std::ssize(workers); ++worker) {
      for (auto& running = stages[worker].running; !running.empty() && running.front().end <= now;
           running.pop_front()) {
        partitioner.finish(worker, running.front().cost, now);
      }
    }
    if (partitioner.done()) break;
    if (now > 2 * decision.predicted_seconds) partitioner.activate_all();
    double next = decision.adaptive ? now * 1.01 + 1e-4 : 1e9;  // idle workers ask again
    for (int worker = 0; worker < std::ssize(workers); ++worker) {
      while (stages[worker].would_ask(now)) {
        const auto tile = partitioner.next(worker, now);
        if (!tile) break;
        stages[worker].start(*tile, now, stages[cpu_worker]);
        call.tiles.push_back(*tile);
        call.longest_side[worker] =
            std::max({call.longest_side[worker], tile->rows.size(), tile->cols.size()});
        call.shares[worker] += tile->volume() / workload_.whole.volume();
      }
      next = std::min(next, stages[worker].next_event(now));
    }
    now = next;
  }
  measured.clear();
  for (int worker = 0; worker < std::ssize(workers); ++worker)
    measured.push_back(partitioner.measured(worker));
  return call;
}

// Each worker's speed moves by up to 10% either way, some fifty times in a call.
void Simulation::draw_noise() {
  double flops = 0;
  for (const SimulatedWorker& worker : workers) flops += worker.flops;
  noise_.assign(workers.size(), {workload_.work(workload_.whole) / flops / 50, std::vector<double>(997)});
  for (Noise& noise : noise_) {
    for (double& speed : noise.speeds) speed = std::uniform_real_distribution(0.9, 1.1)(random_);
  }
}

SimulatedCall Simulation::call() {
  draw_noise();
  const Decision decision = decide(model, shape_, workload_, candidates_);
  std::vector<std::optional<Rates>> measured;
  SimulatedCall call = run(decision, noise_, measured);
  learn(model, decision, workload_, candidates_, measured, call.seconds);
  return call;
}

double Simulation::fixed_seconds(const std::vector<double>& shares, const std::vector<Noise>& noise) {
  std::vector<std::optional<Rates>> unused;
  return run(decide_fixed({}, shape_, workload_, candidates_, shares), noise, unused).seconds;
}

std::vector<double> Simulation::best_fixed_shares() {
  const std::vector<Noise> none(workers.size(), {1e9, {1}});
  std::vector<double> best(workers.size());
  std::ranges::transform(workers, best.begin(), &SimulatedWorker::flops);
  double best_seconds = fixed_seconds(best, none);
  constexpr int steps = 400;
  for (int step = 0; step < steps; ++step) {
    // Large moves first. Each changes one share, or now and then all of them.
    std::normal_distribution<double> change(0, std::pow(0.01, double(step) / steps));
    std::vector<double> shares = best;
    const std::size_t chosen = random_() % shares.size();
    for (std::size_t worker = 0; worker < shares.size(); ++worker) {
      if (worker == chosen || step % 4 == 0) shares[worker] *= std::exp(change(random_));
    }
    const double seconds = fixed_seconds(shares, none);
    if (seconds <= best_seconds) std::tie(best, best_seconds) = std::pair(shares, seconds);
  }
  return best;
}

}  // namespace hetero::test
