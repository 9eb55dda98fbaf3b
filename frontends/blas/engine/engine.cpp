// Serves the calls that the front hands over: checks, routes, times and logs each.
#include <pthread.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "engine/arguments.hpp"
#include "engine/contexts.hpp"
#include "engine/journal.hpp"
#include "engine/routines.hpp"

namespace hetero::blas {
namespace {

// A many-core CPU takes longer over this than a GPU's driver takes to start, so such a call waits for it.
constexpr double worth_waiting_flops = 5e11;

// Our arithmetic neither traps nor shows in the flags that NumPy reads after a call.
class HeldFloatFlags {
 public:
  HeldFloatFlags() { std::feholdexcept(&saved_); }
  HeldFloatFlags(const HeldFloatFlags&) = delete;
  HeldFloatFlags& operator=(const HeldFloatFlags&) = delete;
  ~HeldFloatFlags() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

// By arithmetic, since fegetround misses a mode that was set in the SSE register alone.
bool rounds_to_nearest() {
  const HeldFloatFlags flags;
  const volatile double tiny = 0x1p-80;
  const volatile double above = 1 + tiny;
  const volatile double below = 1 - tiny;
  return above == below;
}

// Reference BLAS's and BLIS's cblas_dgemm call dgemm_, which is us again. What a LAPACK routine calls is
// another matter, and is weighed like any call.
class InsideOwnBlas {
 public:
  explicit InsideOwnBlas(const Call& call) { inside = !call.is_lapack(); }
  InsideOwnBlas(const InsideOwnBlas&) = delete;
  InsideOwnBlas& operator=(const InsideOwnBlas&) = delete;
  ~InsideOwnBlas() { inside = false; }

  static inline thread_local bool inside = false;
};

template <class Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// BLAS cannot return an error, and to return with a wrong result would be worse.
[[noreturn]] void give_up(const Call& call, const char* cause) {
  std::fprintf(stderr, "hetero_blas: %s cannot be computed: %s\n", routine_name(call).c_str(), cause);
  std::abort();
}

class Server {
 public:
  // Never destroyed: a program may multiply in its last exit handler.
  static Server& instance() {
    static Server& server = *new Server;
    return server;
  }

  [[nodiscard]] bool wants_small_calls() const { return split_is_fixed() || log() != Log::off; }

  void serve(const Call& call, OwnBlas own_blas) {
    if (own_blas && InsideOwnBlas::inside) return own_blas();
    if (own_blas && call.only_asks_for_work_size()) return own_blas();
    if (const int position = first_bad_argument(call)) {
      // The program's BLAS reports it, through whichever xerbla it always has.
      return own_blas ? own_blas() : report_bad_argument(call, position);
    }
    const int limit = thread_limit(own_blas.threads);
    Routing routing = decide(call, bool(own_blas), limit);
    std::optional<Timing> timing;
    if (routing.route == Route::hetero) timing = try_hetero(call, bool(own_blas), limit);
    if (!timing) {
      if (routing.route == Route::hetero) routing = {Route::own_blas, "refused"};
      const InsideOwnBlas mark(call);
      timing = Timing{seconds_for(own_blas)};
    }
    record(call, limit, routing, *timing);
  }

 private:
  Server() {
    try {
      const char* text = std::getenv("HETERO_OPTIONS");
      options_ = parse_options(text != nullptr ? text : "");
    } catch (const Error& error) {
      turn_off(std::string("in HETERO_OPTIONS: ") + error.what());
    }
    pthread_atfork([] { instance().lock_for_fork(); }, [] { instance().unlock_after_fork(); },
                   [] {
                     instance().summary_ = {};
                     instance().unlock_after_fork();
                   });
    if (log() == Log::summary) std::atexit([] { instance().print_summary(); });
  }

  [[nodiscard]] Log log() const { return options_.log.value_or(Log::off); }
  [[nodiscard]] bool split_is_fixed() const { return options_.split && !options_.split->is_automatic(); }

  void turn_off(const std::string& cause) {
    if (!off_.exchange(true))
      std::fprintf(stderr, "hetero_blas: %s; calls go to the program's own BLAS\n", cause.c_str());
  }

  Routing decide(const Call& call, bool has_own_blas, int limit) try {
    if (!has_own_blas) return {Route::hetero, "no other BLAS"};
    if (off_) return {Route::own_blas, "turned off"};
    if (call.flops() < small_call_flops && !split_is_fixed()) return {Route::own_blas, "small"};
    if (!rounds_to_nearest()) return {Route::own_blas, "rounding mode"};
    if (split_is_fixed()) return {Route::hetero, "fixed split"};
    const std::lock_guard lock(records_mutex_);
    return routers_[limit].decide(call);
  } catch (const std::bad_alloc&) {
    return {Route::own_blas, "refused"};
  }

  // Null, with the cause printed, if the options do not fit this machine.
  std::shared_ptr<StartedContext> context_for(Type type, int limit) {
    const std::lock_guard lock(contexts_mutex_);
    if (off_) return nullptr;
    try {
      if (!contexts_) {
        contexts_.emplace(options_);
        if (log() != Log::off) std::fputs(contexts_->placement().c_str(), stderr);
      }
      return contexts_->within(limit, type);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::out_of_memory) throw;  // there may be more for the next call
      turn_off(error.what());
      return nullptr;
    }
  }

  // Empty if the call was refused, and the program's BLAS can still take it.
  std::optional<Timing> try_hetero(const Call& call, bool has_own_blas, int limit) {
    if (has_own_blas && result_overlaps_operand(call)) return std::nullopt;
    const HeldFloatFlags flags;
    bool committed = !has_own_blas;
    try {
      const auto started = context_for(element_type(call), limit);
      if (started == nullptr && has_own_blas) return std::nullopt;
      if (started == nullptr) give_up(call, "the program has no BLAS of its own");
      if (call.flops() >= worth_waiting_flops) started->context.prepare(element_type(call));
      Timing timing{.threads = started->threads};
      timing.seconds = seconds_for(
          [&] { timing.device_share = compute(call, started->context, started->rehearsal, committed); });
      return timing;
    } catch (const std::exception& error) {
      if (committed) give_up(call, error.what());
      return std::nullopt;
    }
  }

  void record(const Call& call, int limit, const Routing& routing, const Timing& timing) try {
    if (log() == Log::calls) std::fputs(describe_call(call, routing, timing).c_str(), stderr);
    const std::lock_guard lock(records_mutex_);
    if (call.flops() >= small_call_flops && !found_a_bad_pivot(call))
      routers_[limit].learn(call, routing.route, timing);
    if (log() == Log::summary) summary_.add(call, routing, timing);
  } catch (const std::bad_alloc&) {
    // The call is done, and only goes unrecorded.
  }

  void print_summary() {
    const std::lock_guard lock(records_mutex_);
    std::fputs(summary_.table().c_str(), stderr);
  }

  void lock_for_fork() { std::lock(contexts_mutex_, records_mutex_); }

  void unlock_after_fork() {
    records_mutex_.unlock();
    contexts_mutex_.unlock();
  }

  Options options_;
  std::atomic<bool> off_{false};
  std::mutex contexts_mutex_;
  std::optional<Contexts> contexts_;
  std::mutex records_mutex_;
  std::map<int, Router> routers_;  // by thread limit, which changes the speed of both routes
  Summary summary_;
};

bool try_to_start() try {
  Server::instance();
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace

extern "C" HETERO_API const Engine hetero_blas_engine{
    .wants_small_calls = [] { return try_to_start() && Server::instance().wants_small_calls(); },
    .serve =
        [](const Call& call, OwnBlas own_blas) {
          if (try_to_start()) return Server::instance().serve(call, own_blas);
          own_blas ? own_blas() : give_up(call, "the host is out of memory");
        }};

}  // namespace hetero::blas
