// The process's libhetero contexts, set up for its MPI rank if it has one, and for its BLAS's thread limit.
#pragma once

#include <hetero/hetero.hpp>
#include <memory>
#include <string>

#include "call.hpp"
#include "engine/ranks.hpp"

namespace hetero::blas {

// What the program's BLAS may use now. If it cannot say, what the environment allows a BLAS; else INT_MAX.
int thread_limit(ThreadQuery query);

struct StartedContext {
  Context context;
  Report rehearsal;
  int threads = 1;
};

// A context's threads are fixed, so each limit needs its own. Programs set a limit and restore it again and
// again, so two are kept; more would only hold on to device memory.
class Contexts {
 public:
  Contexts(Options options, std::optional<LocalRank> rank);

  // The option `threads` overrides `limit`. Throws Error if the options do not fit this machine's devices.
  std::shared_ptr<StartedContext> within(int limit);

  // For the log; empty unless ranks share this host.
  [[nodiscard]] const std::string& placement() const { return placement_; }

 private:
  Options options_;
  bool follows_limit_;
  int most_threads_;
  std::string placement_;
  std::shared_ptr<StartedContext> latest_;
  std::shared_ptr<StartedContext> earlier_;
};

}  // namespace hetero::blas
