// Workers on a virtual clock, driven by the real scheduling code.
#pragma once

#include <random>

#include "schedule/decision.hpp"

namespace hetero::test {

struct SimulatedWorker {
  double flops = 0;       // per second
  double link = 0;        // bytes per second each way; 0 for the CPU
  double slows_at = 1e9;  // from this moment of each call, it works at `later_speed` times that
  double later_speed = 1;
  detail::Index cell = 1024;
  double staging = 0;  // bytes per second that the pool can copy for it; 0 if it needs no copies
  // The part of the pool that this takes while the CPU has a tile. With nothing else to do, it takes all.
  double pool_beside_a_tile = 1;
  int units = 1;  // a tile with fewer grains of C than this wastes some of them
};

// A worker's speed in each spell of time, relative to its own.
struct Noise {
  double spell_seconds;
  std::vector<double> speeds;
};

struct SimulatedCall {
  double seconds = 0;
  std::vector<double> shares;
  std::vector<detail::Box> tiles;
  std::vector<detail::Index> longest_side;  // of each worker's tiles
};

// A product in double.
detail::Workload product_workload(detail::Index m, detail::Index n, detail::Index k);

// Whether the tiles cover the box, and no point twice.
bool cover_exactly(const std::vector<detail::Box>& tiles, const detail::Box& whole);

class Simulation {
 public:
  Simulation(const detail::Workload& workload, std::vector<SimulatedWorker> team, unsigned seed);

  std::vector<SimulatedWorker> workers;
  detail::Model model;

  // With split=auto, learning as a context does.
  SimulatedCall call();

  // What a search without noise finds.
  std::vector<double> best_fixed_shares();

  // Under the same noise as the last call met.
  double fixed_seconds(const std::vector<double>& shares) { return fixed_seconds(shares, noise_); }

 private:
  void draw_noise();
  SimulatedCall run(const detail::Decision& decision, const std::vector<Noise>& noise,
                    std::vector<std::optional<detail::Rates>>& measured);
  double fixed_seconds(const std::vector<double>& shares, const std::vector<Noise>& noise);

  detail::Workload workload_;
  detail::ShapeClass shape_;
  std::vector<detail::Candidate> candidates_;
  std::vector<Noise> noise_;
  std::mt19937 random_;
};

}  // namespace hetero::test
