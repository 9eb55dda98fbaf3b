#include "executor/ledger.hpp"

#include <fmt/format.h>

#include <utility>

namespace hetero::detail {

Ledger::Ledger(const Workload& workload, const Decision& decision, int threads, bool trace)
    : tasks([this](int worker, const HostTask& task, double start) {
        if (task.activity) record(worker, *task.activity, task.box, start, now());
        device_bell.ring();
        if (over()) pool_bell.ring();
      }),
      threads_(threads),
      tracing_(trace),
      partitioner_(workload, decision.profiles, decision.plan, decision.adaptive),
      accounts_(decision.profiles.size()) {}

void Ledger::abort(std::exception_ptr error) {
  {
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = std::move(error);
    aborted_ = true;
  }
  pool_bell.ring();
  device_bell.ring();
}

std::optional<double> Ledger::help() {
  try {
    return tasks.run_chunk();
  } catch (...) {
    abort(std::current_exception());
    return std::nullopt;
  }
}

std::optional<Box> Ledger::next_tile(int worker) {
  const std::lock_guard lock(mutex_);
  if (!wants(worker)) return std::nullopt;
  const double time = now();
  Account& account = accounts_[worker];
  std::optional<Box> tile;
  keeping_books([&] {
    tile = partitioner_.next(worker, time - origin_);
    if (tile) account.unmerged.push_back(*tile);
  });
  if (tile && account.running++ == 0) account.busy_since = time;
  return tile;
}

// If memory runs out half way through a change, a tile may be lost: the call must not end as a success.
template <class Change>
void Ledger::keeping_books(Change change) {
  try {
    change();
  } catch (...) {
    if (!error_) error_ = std::current_exception();
    aborted_ = true;
    throw;
  }
}

void Ledger::settle(Account& account, const Box& part) {
  // First, since `part` may be the very tile that is removed below.
  account.outcome.work += partitioner_.workload().work(part);
  Box& tile = account.unmerged.front();
  if (part == tile) {
    account.unmerged.pop_front();
  } else {
    const Axis axis = part.cols == tile.cols ? row_axis : col_axis;
    tile[axis].begin = part[axis].end;
  }
}

bool Ledger::post(int worker, const std::shared_ptr<HostTask>& task) {
  {
    // A posted merge will run even if its device fails, so from here on that part counts as done.
    const std::lock_guard lock(mutex_);
    if (!wants(worker)) return false;
    tasks.post(worker, task);
    if (task->activity == Activity::merge) settle(accounts_[worker], task->box);
  }
  pool_bell.ring();
  return true;
}

void Ledger::finish_tile(int worker, Cost cost) {
  const std::lock_guard lock(mutex_);
  if (!wants(worker)) return;
  Account& account = accounts_[worker];
  if (worker == cpu_worker) settle(account, account.unmerged.front());
  const double time = now();
  if (--account.running == 0) account.outcome.busy_seconds += time - *std::exchange(account.busy_since, {});
  cost.host_seconds /= threads_;
  keeping_books([&] { partitioner_.finish(worker, cost, time - origin_); });
  note_if_done();
}

void Ledger::note_if_done() {
  if (!partitioner_.done()) return;
  tiles_done_ = true;
  pool_bell.ring();
  device_bell.ring();
}

void Ledger::record(int worker, Activity activity, const Box& box, double start, double end) {
  if (!tracing_) return;
  const std::lock_guard lock(mutex_);
  trace_.push_back({worker, activity, start, end, box.rows.begin, box.cols.begin, box.rows.size(),
                    box.cols.size(), box.depth.size()});
}

void Ledger::dismiss(int worker, const std::optional<std::string>& failure) {
  try {
    const std::lock_guard lock(mutex_);
    Account& account = accounts_[worker];
    if (account.dismissed.exchange(true) || !failure) return;
    account.outcome.failure = failure;
    if (account.busy_since) account.outcome.busy_seconds += now() - *account.busy_since;
    keeping_books(
        [&] { partitioner_.fail(worker, std::vector(account.unmerged.begin(), account.unmerged.end())); });
    note_if_done();
  } catch (...) {
    abort(std::current_exception());
  }
  pool_bell.ring();
}

std::vector<int> Ledger::devices_to_start() {
  const std::lock_guard lock(mutex_);
  std::vector<int> workers;
  for (int worker = cpu_worker + 1; worker < std::ssize(accounts_); ++worker) {
    if (!partitioner_.active(worker) || accounts_[worker].started) continue;
    workers.push_back(worker);
  }
  for (const int worker : workers) {
    show_life(worker);
    accounts_[worker].started = true;
  }
  return workers;
}

void Ledger::call_up_reserves() {
  const std::lock_guard lock(mutex_);
  partitioner_.call_up_reserves();
}

void Ledger::dismiss_silent_devices(double timeout) {
  for (int worker = cpu_worker + 1; worker < std::ssize(accounts_); ++worker) {
    const Account& account = accounts_[worker];
    if (account.started && !account.dismissed && now() - account.last_sign > timeout) {
      dismiss(worker, fmt::format("the driver was silent for {:.3g} s, so the device was given up", timeout));
    }
  }
}

bool Ledger::devices_at_work() const {
  return std::ranges::any_of(accounts_, [](const Account& a) { return a.started && !a.dismissed; });
}

double Ledger::work_done() const {
  const std::lock_guard lock(mutex_);
  double work = 0;
  for (const Account& account : accounts_) work += account.outcome.work;
  return work;
}

Outcome Ledger::outcome() {
  const std::lock_guard lock(mutex_);
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  Outcome outcome{.workers = {}, .measured = {}, .trace = std::move(trace_)};
  for (int worker = 0; worker < std::ssize(accounts_); ++worker) {
    outcome.workers.push_back(accounts_[worker].outcome);
    outcome.measured.push_back(outcome.workers.back().failure ? std::nullopt : partitioner_.measured(worker));
  }
  return outcome;
}

}  // namespace hetero::detail
