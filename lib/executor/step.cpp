#include "executor/step.hpp"

#include <fmt/format.h>

#include <hetero/error.hpp>
#include <utility>

namespace hetero::detail {

class Step::DeviceAssignment final : public Assignment,
                                     public HostQueue::Owner,
                                     public std::enable_shared_from_this<DeviceAssignment> {
 public:
  DeviceAssignment(std::shared_ptr<Step> step, int worker) : step_(std::move(step)), worker_(worker) {}

  [[nodiscard]] bool wanted() const override { return step_->wants(worker_); }
  [[nodiscard]] bool has_own_core() const override { return step_->setup_.own_cores; }

  std::optional<Box> next_tile() override {
    constexpr double seconds_between_asks = 100e-6;
    if (now() < ask_again_at_) return std::nullopt;
    const auto tile = step_->next_tile(worker_);
    if (!tile) ask_again_at_ = now() + seconds_between_asks;
    return tile;
  }

  void post(const std::shared_ptr<HostTask>& task) override {
    {
      const std::lock_guard lock(step_->mutex_);
      if (!wanted()) return;
      step_->tasks_->post(task, shared_from_this());
      ++step_->unfinished_tasks_;
      // A posted merge will run even if its device fails, so from here on that part counts as done.
      if (task->activity == Activity::merge) step_->settle(step_->accounts_[worker_], task->box);
    }
    step_->tasks_->events.notify();
  }

  void finish_tile(const Cost& cost) override {
    step_->finish_tile(worker_, cost);
    ask_again_at_ = 0;
  }

  void record(Activity activity, const Box& box, double start, double end) override {
    step_->record(worker_, activity, box, start, end);
  }

  void leave(const std::optional<std::string>& failure) override { step_->dismiss(worker_, failure); }

  [[nodiscard]] bool aborted() const override { return step_->aborted(); }
  void abort(std::exception_ptr error) noexcept override { step_->abort(std::move(error)); }

  void task_ended(const HostTask& task, double start) noexcept override {
    step_->accounts_[worker_].events->notify();
    try {
      if (task.activity) record(*task.activity, task.box, start, now());
    } catch (...) {
      abort(std::current_exception());
    }
    if (--step_->unfinished_tasks_ == 0 && step_->ended_) step_->tasks_->events.notify();
  }

 private:
  const std::shared_ptr<Step> step_;
  const int worker_;
  double ask_again_at_ = 0;
};

Step::Step(const Workload& workload, const Decision& decision, Setup setup, std::shared_ptr<HostQueue> tasks)
    : setup_(std::move(setup)),
      tasks_(std::move(tasks)),
      workload_(workload),
      partitioner_(std::in_place, workload, decision.profiles, decision.plan, decision.adaptive),
      accounts_(decision.profiles.size()) {}

Step::Step(const std::optional<Box>& for_device, Setup setup, std::shared_ptr<HostQueue> tasks)
    : setup_(std::move(setup)),
      tasks_(std::move(tasks)),
      workload_(),
      lone_tile_(for_device),
      accounts_(for_device ? 2 : 1) {}

bool Step::over() const {
  if (!ended_ || unfinished_tasks_ != 0 || threads_in_tile_ > 0) return false;
  // A step that was finished has nothing in flight on the devices. An aborted one waits until that is so.
  return !aborted_ ||
         std::ranges::none_of(accounts_, [](const Account& each) { return each.started && !each.dismissed; });
}

void throw_if_forked(int generation) {
  if (generation == fork_generation()) return;
  throw Error(ErrorCode::stopped, "the process forked during this call, which goes on only in the parent");
}

void Step::abort(std::exception_ptr error) noexcept {
  const std::lock_guard lock(mutex_);
  end(std::move(error));
}

void Step::end(std::exception_ptr error) {
  if (error && !aborted_.exchange(true)) error_ = std::move(error);
  ended_ = true;
  tasks_->events.notify();
  for (const Account& account : accounts_) {
    if (account.events) account.events->notify();
  }
}

Outcome Step::close() {
  {
    const std::lock_guard lock(tile_lock_);
    tile_ = nullptr;
    own_tile_.reset();
  }
  const std::lock_guard lock(mutex_);
  Outcome outcome{std::exchange(error_, nullptr), had_company_, {}, {}, std::move(trace_)};
  for (int worker = 0; worker < std::ssize(accounts_); ++worker) {
    outcome.workers.push_back(accounts_[worker].outcome);
    outcome.measured.push_back(
        outcome.workers.back().failure || !partitioner_ ? std::nullopt : partitioner_->measured(worker));
  }
  return outcome;
}

double Step::work_done() {
  const std::lock_guard tile_lock(tile_lock_);
  const std::lock_guard lock(mutex_);
  double work = own_tile_ ? tile_->progress() * workload_.work(tile_box_) : 0;
  for (const Account& account : accounts_) work += account.outcome.work;
  return work;
}

// If memory runs out half way through a change, a tile may be lost: the step must not end as a success.
template <class Change>
void Step::change_books(Change change) {
  try {
    change();
  } catch (...) {
    end(std::current_exception());
  }
  if (!ended_ && !has_task_ && (partitioner_ ? partitioner_->done() : !lone_tile_)) end(nullptr);
}

std::optional<Box> Step::next_tile(int worker) {
  const std::lock_guard lock(mutex_);
  if (!wants(worker)) return std::nullopt;
  const double time = now();
  Account& account = accounts_[worker];
  std::optional<Box> tile;
  change_books([&] {
    const bool gets_lone_tile = worker != cpu_worker && account.running == 0;
    const auto next = partitioner_     ? partitioner_->next(worker, time - origin_)
                      : gets_lone_tile ? lone_tile_
                                       : std::nullopt;
    if (next) tile = account.unmerged.emplace_back(*next);
  });
  if (tile && account.running++ == 0) account.busy_since = time;
  return tile;
}

void Step::settle(Account& account, const Box& part) {
  // First, since `part` may be the very tile that is removed below.
  account.outcome.work += workload_.work(part);
  Box& tile = account.unmerged.front();
  if (part == tile) {
    account.unmerged.pop_front();
  } else {
    const Axis axis = part.cols == tile.cols ? row_axis : col_axis;
    tile[axis].begin = part[axis].end;
  }
}

void Step::finish_tile(int worker, Cost cost) {
  const std::lock_guard lock(mutex_);
  if (!wants(worker)) return;
  Account& account = accounts_[worker];
  if (worker == cpu_worker) settle(account, account.unmerged.front());
  const double time = now();
  if (--account.running == 0) account.outcome.busy_seconds += time - *std::exchange(account.busy_since, {});
  cost.host_seconds /= setup_.threads;
  change_books(
      [&] { partitioner_ ? partitioner_->finish(worker, cost, time - origin_) : lone_tile_.reset(); });
}

void Step::record(int worker, Activity activity, const Box& box, double start, double end) {
  if (!setup_.trace) return;
  const std::lock_guard lock(mutex_);
  trace_.push_back({worker, activity, start, end, box.rows.begin, box.cols.begin, box.rows.size(),
                    box.cols.size(), box.depth.size()});
}

void Step::open_cpu_tile() {
  const std::lock_guard lock(tile_lock_);
  if (tile_ != nullptr || ended_) return;
  if (!has_task_) {
    const auto box = next_tile(cpu_worker);
    if (!box) return;
    tile_box_ = *box;
    tile_start_ = now();
    seconds_between_ = 0;
    own_tile_ = setup_.cpu_tile(*box, setup_.threads);
  }
  tile_ = has_task_ ? setup_.task : own_tile_.get();
  free_seats_ = tile_->threads();
  if (tile_->threads() > threads_wanted_) threads_wanted_ = tile_->threads();
  ++tasks_->tiles_opened;
  tasks_->events.notify();
}

bool Step::join_cpu_tile(const std::function<double()>& between) noexcept {
  if (free_seats_ == 0) return false;
  std::unique_lock lock(tile_lock_);
  if (free_seats_ == 0) return false;
  // Counted before the test, so that a step which is seen to be over stays so.
  ++threads_in_tile_;
  if (!ended_) {
    const int seat = tile_->threads() - free_seats_--;
    lock.unlock();
    try {
      tile_->work(seat, [&] {
        if (const double seconds = between(); seconds > 0) seconds_between_ += seconds;
        return !aborted_ && !was_forked();
      });
    } catch (...) {
      if (!was_forked()) abort(std::current_exception());
    }
    if (was_forked()) return true;
    lock.lock();
  }
  free_seats_ = 0;
  if (--threads_in_tile_ > 0 || ended_) return true;
  try {
    finish_cpu_tile(std::move(lock));
  } catch (...) {
    abort(std::current_exception());
  }
  return true;
}

void Step::finish_cpu_tile(std::unique_lock<SpinLock> lock) {
  const double end = now();
  const double seconds = end - tile_start_;
  const double own_seconds = std::max(seconds - seconds_between_ / tile_->threads(), seconds / 10);
  tile_ = nullptr;
  own_tile_.reset();
  if (has_task_) {
    const std::lock_guard books(mutex_);
    change_books([&] { has_task_ = false; });
  } else {
    record(cpu_worker, Activity::multiply, tile_box_, tile_start_, end);
    finish_tile(cpu_worker, {.compute_seconds = own_seconds});
  }
  lock.unlock();
  open_cpu_tile();
}

std::vector<int> Step::devices_to_start() {
  const std::lock_guard lock(mutex_);
  std::vector<int> workers;
  for (int worker = cpu_worker + 1; worker < std::ssize(accounts_); ++worker) {
    if (wants(worker) && (!partitioner_ || partitioner_->active(worker)) && !accounts_[worker].started)
      workers.push_back(worker);
  }
  return workers;
}

std::shared_ptr<Assignment> Step::assign(int worker, std::shared_ptr<EventCount> events) {
  auto assignment = std::make_shared<DeviceAssignment>(shared_from_this(), worker);
  const std::lock_guard lock(mutex_);
  Account& account = accounts_[worker];
  account.events = std::move(events);
  account.watchdog.emplace(setup_.clock);
  account.started = true;
  has_started_devices_ = true;
  threads_wanted_ = setup_.threads;
  return assignment;
}

void Step::dismiss(int worker, const std::optional<std::string>& failure) noexcept {
  const std::lock_guard lock(mutex_);
  Account& account = accounts_[worker];
  if (account.dismissed) return;
  if (failure) {
    change_books([&] {
      account.outcome.failure = failure;
      if (account.busy_since) account.outcome.busy_seconds += now() - *account.busy_since;
      partitioner_ ? partitioner_->fail(worker, std::vector(account.unmerged.begin(), account.unmerged.end()))
                   : lone_tile_.reset();
    });
  }
  account.dismissed = true;
  if (failure || aborted_) tasks_->events.notify();
}

void Step::dismiss_if_silent(int worker, const Pulse& pulse, double timeout) {
  Account& account = accounts_[worker];
  if (!account.started || account.dismissed) return;
  if (account.watchdog->has_expired(pulse.signs_of_life, timeout + pulse.grace))
    dismiss(worker, fmt::format("the driver was silent for {:.3g} s, so the device was given up", timeout));
}

void Step::activate_all() {
  const std::lock_guard lock(mutex_);
  if (partitioner_) partitioner_->activate_all();
}

}  // namespace hetero::detail
