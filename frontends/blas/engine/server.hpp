// Serves a process's calls: checks, routes, times and logs each.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "engine/contexts.hpp"
#include "engine/journal.hpp"

namespace hetero::blas {

// BLAS cannot return an error, and to return with a wrong result would be worse.
[[noreturn]] void give_up(const Call& call, const char* cause);

class Server {
 public:
  // Does a call's work, as compute() in routines.hpp does.
  using Work = std::function<double(StartedContext& started, Report& report, bool& committed)>;

  // Never destroyed: a program may multiply in its last exit handler.
  static Server& instance();

  [[nodiscard]] bool wants_small_calls() const { return split_is_fixed_ || log_ != Log::off; }
  [[nodiscard]] bool split_is_fixed() const { return split_is_fixed_; }

  void serve(const Call& call, OwnBlas own_blas);

  // For these two, `call` gives only the routine and the sizes. The first is for work that the program has a
  // way of its own to do. The second always uses libhetero, and throws what that throws.
  void serve(const Call& call, OwnBlas own_way, const Work& work);
  void run(const Call& call, ThreadQuery threads, const Work& work);

  // The context that calls get under this BLAS's limit. Throws Error if the options do not fit this machine.
  std::shared_ptr<StartedContext> context(ThreadQuery threads);

  // These two do without a context if there can be none, and leave it to a call to say why.
  int usable_threads(ThreadQuery threads);
  void start_early(ThreadQuery threads);

  // Later calls have these options after those of HETERO_OPTIONS, and are timed anew. If it throws, nothing
  // has changed.
  void configure(const std::string& text, std::optional<LocalRank> rank);

  Summary summary();
  std::optional<Report> last_report();

 private:
  Server();

  void adopt(const Options& options);
  void turn_off(const std::string& cause);
  void route(const Call& call, OwnBlas own_blas, bool passes_inner_calls, const Work& work);
  Routing decide(const Call& call, bool has_own_blas, int limit);
  std::shared_ptr<StartedContext> context_within(int limit);
  std::shared_ptr<StartedContext> context_unless_off(int limit);
  std::optional<Timing> try_hetero(const Call& call, bool has_own_blas, int limit, const Work& work);
  Timing time_hetero(StartedContext& started, const Work& work, bool& committed);
  void record(const Call& call, int limit, const Routing& routing, const Timing& timing);
  void unlock_after_fork();

  std::atomic<Log> log_{Log::off};
  std::atomic<bool> split_is_fixed_{false};
  std::atomic<bool> off_{false};
  std::mutex contexts_mutex_;
  Options options_;
  std::optional<Contexts> contexts_;
  std::mutex records_mutex_;
  std::map<int, Router> routers_;  // by thread limit, which changes the speed of both routes
  Summary summary_;
  std::optional<Report> last_report_;
};

}  // namespace hetero::blas
