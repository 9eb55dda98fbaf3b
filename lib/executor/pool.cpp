#include "executor/pool.hpp"

#include "platform/float_mode.hpp"
#include "platform/thread.hpp"

namespace hetero::detail {
namespace {

// Waking a sleeping thread takes as long as several chunks of a task, so idle threads wait awake: this long
// during a step, and this long for the next one.
constexpr double spin_seconds = 1e-3;
constexpr double linger_seconds = 200e-6;
constexpr double seconds_between_checks = 200e-6;

// A GPU's driver has threads of its own, which would else wait for a time slice of milliseconds. Another
// program would keep the core for that long, and so is seldom offered it.
void yield_now_and_then() {
  constexpr double interval = 50e-6;
  constexpr double long_absence = 500e-6;
  thread_local double next = 0;
  const double before = now();
  if (before < next) return;
  std::this_thread::yield();
  const double absence = now() - before;
  next = before + absence + (absence < long_absence ? interval : 20 * absence);
}

}  // namespace

Pool::~Pool() {
  presence_->closed = true;
  helpers_allowed_ = 0;
  tasks_->events.notify();
  while (presence_->inside > 0) std::this_thread::yield();
}

int Pool::limit() const {
  if (affordable_ == 0) affordable_ = 1 + affordable_threads();
  return std::min(spawner_->limit(), affordable_.load());
}

void Pool::run(const std::shared_ptr<Step>& step, const std::function<void()>& begin,
               const std::function<void()>& supervise) {
  std::list entry{step};
  begin();
  {
    const std::lock_guard lock(lock_);
    steps_.splice(steps_.end(), entry);
    for (const auto& each : steps_) {
      if (steps_.size() > 1) each->note_company();
    }
  }
  ++tasks_->tiles_opened;  // its first one is open already
  work_on(*step, supervise);
  step->throw_if_forked();
  {
    const std::lock_guard lock(lock_);
    steps_.remove(step);
  }
  count_threads();
}

void Pool::work_on(Step& step, const std::function<void()>& supervise) noexcept {
  double next_check = 0;
  int counted = 0;
  const auto check = [&](double time) {
    if (time < next_check || step.was_forked()) return;
    next_check = time + seconds_between_checks;
    try {
      supervise();
    } catch (...) {
      if (!step.was_forked()) step.abort(std::current_exception());
    }
    if (step.was_forked() || step.threads_wanted() == counted) return;
    counted = step.threads_wanted();
    count_threads();
  };
  // A caller whose step needs no device is not held up by those of others.
  const auto between = [&] {
    check(now());
    return !step.was_forked() && step.has_started_devices() ? step_aside(step) : 0;
  };
  for (double last_busy = now();;) {
    const unsigned seen = tasks_->events.count();
    const double time = now();
    check(time);
    if (step.was_forked() || step.over()) return;
    if ((step.has_started_devices() && tasks_->run_some()) || step.join_cpu_tile(std::cref(between))) {
      last_busy = now();
    } else if (time - last_busy < spin_seconds) {
      spin_once();
    } else {
      tasks_->events.wait(seen, spin_seconds);
    }
  }
}

void Pool::count_threads() noexcept {
  const int host_limit = limit();
  {
    const std::lock_guard lock(lock_);
    int most = 0;
    int wanted = 0;
    for (const auto& step : steps_) {
      most = std::max(most, std::min(step->threads(), host_limit));
      wanted += step->threads_wanted();
    }
    const int callers = int(steps_.size());
    if (callers > 0) helpers_allowed_ = std::max(0, most - callers);
    helpers_wanted_ = std::max(0, std::min(most, wanted) - callers);
  }
  tasks_->events.notify();
  recruit();
}

// Each helper that starts recruits two more, so a caller pays for waking only the first ones.
void Pool::recruit() noexcept {
  for (int spawned = 0, helpers = helpers_; spawned < 2 && helpers < helpers_wanted_;) {
    if (!helpers_.compare_exchange_weak(helpers, helpers + 1)) continue;
    try {
      spawner_->spawn([this, presence = presence_] {
        ++presence->inside;
        if (!presence->closed) help();
        --presence->inside;
      });
    } catch (const std::exception&) {
      --helpers_;  // fewer threads still finish the step
      return;
    }
    ++spawned;
    helpers = helpers_;
  }
}

void Pool::help() noexcept {
  const DefaultFloatMode mode;
  recruit();
  unsigned looked_at = tasks_->tiles_opened - 1;
  for (double last_busy = now(); !leave_if_more_than(helpers_allowed_);) {
    const unsigned seen = tasks_->events.count();
    if (tasks_->run_some() || join_any_tile(looked_at)) {
      last_busy = now();
      continue;
    }
    const double idle = now() - last_busy;
    if (idle > linger_seconds && holds_ == 0 && leave_if_more_than(helpers_wanted_)) break;
    idle < spin_seconds ? spin_once() : tasks_->events.wait(seen, 1);
  }
  recruit();  // a step may have begun since the count was read
}

bool Pool::leave_if_more_than(int most) {
  for (int helpers = helpers_; helpers > most;) {
    if (helpers_.compare_exchange_weak(helpers, helpers - 1)) return true;
  }
  return false;
}

// Takes the lock only if a tile has opened since `seen`.
bool Pool::join_any_tile(unsigned& seen) {
  const unsigned count = tasks_->tiles_opened;
  if (count == seen) return false;
  std::unique_lock lock(lock_);
  const auto found = std::ranges::find_if(steps_, [](const auto& step) { return step->has_free_seat(); });
  if (found == steps_.end()) {
    seen = count;
    return false;
  }
  const std::shared_ptr<Step> step = *found;
  lock.unlock();
  step->join_cpu_tile([&] { return step_aside(*step); });
  return true;
}

double Pool::step_aside(const Step& step) {
  if (step.gives_devices_cores()) yield_now_and_then();
  double seconds = 0;
  while (const auto more = tasks_->run_some()) seconds += *more;
  return seconds;
}

}  // namespace hetero::detail
