// Before a call: who takes part, and with what shares. After it: what the model learns.
#pragma once

#include "schedule/model.hpp"
#include "schedule/plan.hpp"

namespace hetero::detail {

struct Candidate {
  std::string key;  // names the worker in the model
  Profile prior;    // used until the model knows better

  bool operator==(const Candidate&) const = default;
};

struct Decision {
  ShapeClass shape;
  std::vector<Profile> profiles;
  Plan plan;
  bool adaptive = false;
  bool informed = true;        // no worker's rates are a first guess
  std::optional<Route> route;  // set if this call is a fair sample of that route
  double predicted_seconds = 0;
  int repeats = 0;  // how many more calls of this very shape should follow it without deciding again
};

// The first candidate is the CPU.
Decision decide(Model& model, const ShapeClass& shape, const Workload& workload,
                std::span<const Candidate> candidates);

// decide(), but reusing the last decision for as many repeats as it asks for.
class RecentDecision {
 public:
  Decision decide(Model& model, const ShapeClass& shape, const Workload& workload,
                  std::span<const Candidate> candidates);

 private:
  Decision decision_;
  Workload workload_;
  std::vector<Candidate> candidates_;
};

Decision decide_fixed(const Model& model, const ShapeClass& shape, const Workload& workload,
                      std::span<const Candidate> candidates, std::span<const double> shares);

// `measured` has an entry for each candidate; none for one that did nothing.
void learn(Model& model, const Decision& decision, const Workload& workload,
           std::span<const Candidate> candidates, std::span<const std::optional<Rates>> measured,
           double seconds);

// For a call that shared its workers with another. Its figures are better than none, and no more.
void learn_roughly(Model& model, const Decision& decision, std::span<const Candidate> candidates,
                   std::span<const std::optional<Rates>> measured);

}  // namespace hetero::detail
