#include "engine/server.hpp"

#include <cfenv>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "engine/arguments.hpp"
#include "engine/finite.hpp"
#include "engine/inside_own_blas.hpp"
#include "engine/routines.hpp"
#include "platform/environment.hpp"
#include "platform/float_mode.hpp"
#include "platform/gpus.hpp"
#include "platform/host.hpp"
#include "platform/memory.hpp"

namespace hetero::blas {
namespace {

// By arithmetic, since fegetround misses a mode that was set in the SSE register alone.
bool rounds_to_nearest() {
  std::fenv_t saved{};
  std::feholdexcept(&saved);
  const volatile double tiny = 0x1p-80;
  const volatile double above = 1 + tiny;
  const volatile double below = 1 - tiny;
  std::fesetenv(&saved);
  return above == below;
}

template <class Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// BLAS cannot report that memory ran out half way, so a call begins only if it is sure to have enough: for
// its panels and workspaces, and for two more of its matrices.
bool has_room_for(const Call& call) {
  const Size a = size_of_a(call);
  const double elements =
      double(call.m) * double(call.n) + double(std::max(a.rows, call.k)) * double(std::max(a.cols, call.k));
  const bool copies = call.is_lapack() || call.routine == Routine::trsm || call.routine == Routine::trmm;
  return detail::address_space_left() >=
         4 * least_address_space + (copies ? 2 * elements * double(element_bytes(call)) : 0);
}

bool is_nearly_out_of_room(const Call& call) {
  return call.flops() >= small_flops_for(call) && detail::address_space_left() < least_address_space;
}

std::string options_in_environment() { return detail::environment_variable("HETERO_OPTIONS").value_or(""); }

}  // namespace

void give_up(const Call& call, const char* cause) {
  std::fprintf(stderr, "hetero_blas: %s cannot be computed: %s\n", routine_name(call).c_str(), cause);
  std::abort();
}

Server& Server::instance() {
  static Server& server = *new Server;
  return server;
}

Server::Server() {
  try {
    adopt(parse_options(options_in_environment()));
  } catch (const Error& error) {
    turn_off(std::string("in HETERO_OPTIONS: ") + error.what());
  }
  detail::on_fork([] { std::lock(instance().contexts_mutex_, instance().records_mutex_); },
                  [] { instance().unlock_after_fork(); },
                  [] {
                    instance().summary_ = {};
                    instance().unlock_after_fork();
                  });
  std::atexit([] {
    if (instance().log_ == Log::summary) std::fputs(instance().summary().table().c_str(), stderr);
  });
}

void Server::adopt(const Options& options) {
  options_ = options;
  log_ = options.log.value_or(Log::off);
  split_is_fixed_ = options.split && !options.split->is_automatic();
}

void Server::turn_off(const std::string& cause) {
  if (!off_.exchange(true))
    std::fprintf(stderr, "hetero_blas: %s; calls go to the program's own BLAS\n", cause.c_str());
}

void Server::configure(const std::string& text, std::optional<LocalRank> rank) {
  const Options options = parse_options(options_in_environment() + " " + text);
  std::optional<Contexts> contexts(std::in_place, options, rank);
  contexts->within(thread_limit(nullptr));
  const std::scoped_lock lock(contexts_mutex_, records_mutex_);
  adopt(options);
  contexts_.swap(contexts);
  routers_.clear();
  off_ = false;
}

void Server::serve(const Call& call, OwnBlas own_blas) {
  if (own_blas && (is_nearly_out_of_room(call) || InsideOwnBlas::inside || call.only_asks_for_work_size()))
    return own_blas();
  if (const int position = first_bad_argument(call)) {
    // The program's BLAS reports it, through whichever xerbla it always has.
    return own_blas ? own_blas() : report_bad_argument(call, position);
  }
  const auto work = [&](StartedContext& started, Report& report, bool& committed) {
    if (own_blas && result_overlaps_operand(call)) throw Error(ErrorCode::invalid_argument, "overlap");
    if (own_blas && is_left_for_not_being_finite(call, started.threads))
      throw Error(ErrorCode::invalid_argument, "not finite");
    return compute(call, started.context, report, committed);
  };
  // What a LAPACK routine calls is weighed like any call.
  route(call, own_blas, !call.is_lapack(), std::cref(work));
}

void Server::serve(const Call& call, OwnBlas own_way, const Work& work) {
  own_way&& is_nearly_out_of_room(call) ? own_way() : route(call, own_way, true, work);
}

void Server::route(const Call& call, OwnBlas own_blas, bool passes_inner_calls, const Work& work) {
  const int limit = thread_limit(own_blas.threads);
  Routing routing = decide(call, bool(own_blas), limit);
  std::optional<Timing> timing;
  if (routing.route == Route::hetero) timing = try_hetero(call, bool(own_blas), limit, work);
  if (!timing) {
    if (routing.route == Route::hetero) routing = {Route::own_blas, off_ ? "turned off" : "refused"};
    const InsideOwnBlas mark(passes_inner_calls);
    timing = Timing{seconds_for(own_blas)};
  }
  record(call, limit, routing, *timing);
  detail::raise_float_flags(timing->flags);
}

void Server::run(const Call& call, ThreadQuery threads, const Work& work) {
  const int limit = thread_limit(threads);
  bool committed = true;
  const Timing timing = time_hetero(*context_within(limit), work, committed);
  record(call, limit, {Route::hetero, "asked for"}, timing);
  detail::raise_float_flags(timing.flags);
}

Routing Server::decide(const Call& call, bool has_own_blas, int limit) try {
  if (!has_own_blas) return {Route::hetero, "no other BLAS"};
  if (off_) return {Route::own_blas, "turned off"};
  if (call.flops() < small_flops_for(call) && !split_is_fixed_) return {Route::own_blas, "small"};
  if (!rounds_to_nearest()) return {Route::own_blas, "rounding mode"};
  if (!has_room_for(call)) return {Route::own_blas, "short of memory"};
  if (split_is_fixed_) return {Route::hetero, "fixed split"};
  if (call.spares_copies) return {Route::hetero, "large"};
  // One trial of NumPy's own loop could take minutes.
  if (call.type == 'h') return {Route::hetero, "no other BLAS"};
  const std::lock_guard lock(records_mutex_);
  return routers_[limit].decide(call);
} catch (const std::bad_alloc&) {
  return {Route::own_blas, "refused"};
}

std::shared_ptr<StartedContext> Server::context(ThreadQuery threads) {
  return context_within(thread_limit(threads));
}

int Server::usable_threads(ThreadQuery threads) try {
  return off_ ? 1 : context(threads)->threads;
} catch (const Error&) {
  return 1;
}

void Server::start_early(ThreadQuery threads) try {
  if (off_ || detail::address_space_left() < 4 * least_address_space) return;
  std::unique_lock lock(contexts_mutex_);
  const bool is_automatic = options_.devices.value_or("auto") == "auto";
  lock.unlock();
  if (!is_automatic || detail::gpus_in_sight() != 0) detail::Routines::start_early(context(threads)->context);
} catch (const Error&) {
  // The first call meets it again.
}

std::shared_ptr<StartedContext> Server::context_within(int limit) {
  const detail::DefaultFloatMode mode;
  const std::lock_guard lock(contexts_mutex_);
  if (!contexts_) {
    contexts_.emplace(options_, local_rank());
    if (log_ != Log::off) std::fputs(contexts_->placement().c_str(), stderr);
  }
  return contexts_->within(limit);
}

// Null, with the cause printed, if the options do not fit this machine.
std::shared_ptr<StartedContext> Server::context_unless_off(int limit) {
  try {
    return off_ ? nullptr : context_within(limit);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;  // there may be more for the next call
    turn_off(error.what());
    return nullptr;
  }
}

// Empty if the call was refused, and the program's BLAS can still take it.
std::optional<Timing> Server::try_hetero(const Call& call, bool has_own_blas, int limit, const Work& work) {
  bool committed = !has_own_blas;
  try {
    const auto started = context_unless_off(limit);
    if (started == nullptr && has_own_blas) return std::nullopt;
    if (started == nullptr) give_up(call, "the program has no BLAS of its own");
    return time_hetero(*started, work, committed);
  } catch (const std::exception& error) {
    if (committed) give_up(call, error.what());
    return std::nullopt;
  }
}

Timing Server::time_hetero(StartedContext& started, const Work& work, bool& committed) {
  // Of our arithmetic, only the work's may show in the flags that NumPy reads after a call.
  const detail::DefaultFloatMode mode;
  Report report = started.rehearsal;
  Timing timing{.threads = started.threads};
  timing.seconds = seconds_for([&] {
    timing.flags = detail::flags_raised_by([&] { timing.device_share = work(started, report, committed); });
  });
  const std::lock_guard lock(records_mutex_);
  last_report_ = std::move(report);
  return timing;
}

void Server::record(const Call& call, int limit, const Routing& routing, const Timing& timing) try {
  const detail::DefaultFloatMode mode;
  if (log_ == Log::calls) std::fputs(describe_call(call, routing, timing).c_str(), stderr);
  const std::lock_guard lock(records_mutex_);
  if (call.flops() >= small_call_flops && !has_an_info(call))
    routers_[limit].learn(call, routing.route, timing);
  summary_.add(call, routing, timing);
} catch (const std::bad_alloc&) {
  // The call is done, and only goes unrecorded.
}

Summary Server::summary() {
  const std::lock_guard lock(records_mutex_);
  return summary_;
}

std::optional<Report> Server::last_report() {
  const std::lock_guard lock(records_mutex_);
  return last_report_;
}

void Server::unlock_after_fork() {
  records_mutex_.unlock();
  contexts_mutex_.unlock();
}

}  // namespace hetero::blas
