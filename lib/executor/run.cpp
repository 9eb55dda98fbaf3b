#include "executor/run.hpp"

#include "core/stop.hpp"
#include "executor/device_port.hpp"
#include "platform/float_mode.hpp"

namespace hetero::detail {
namespace {

// With this many threads for each device, one core is better spent on feeding it without delay.
constexpr int threads_per_own_core = 6;
// Waking a sleeping thread takes about as long as a chunk of a task, so idle threads wait awake this long.
constexpr double pool_spin_seconds = 1e-3;
constexpr double seconds_between_checks = 200e-6;
constexpr double seconds_between_progress = 0.02;

// The CPU pool during one call. Every thread runs tasks first and the CPU's tile otherwise; thread 0, the
// caller's, also watches over the call.
class Pool {
 public:
  Pool(const Workload& workload, const Decision& decision, const Workers& workers,
       const Supervision& supervision)
      : workload_(workload),
        workers_(workers),
        supervision_(supervision),
        ledger_(std::make_shared<Ledger>(workload, decision, workers.threads, supervision.trace)),
        far_behind_at_(now() + 2 * decision.predicted_seconds + 0.05),
        has_devices_(decision.profiles.size() > 1) {}

  Outcome run() {
    guarded([&] {
      const auto devices = ledger_->devices_to_start();
      own_cores_ =
          workers_.devices_have_links && workers_.threads >= threads_per_own_core * std::ssize(devices);
      threads_ = workers_.threads - (own_cores_ ? int(devices.size()) : 0);
      start_devices(devices);
      start_cpu_tile();
      const int woken = devices.empty() && tile_ ? tile_->threads() : threads_;
      workers_.team.run(woken, [this](int thread) { guarded([&] { serve(thread); }); });
    });
    ledger_->tasks.close();
    // A finished call has nothing in flight. An aborted one waits until that is so.
    while (ledger_->aborted() && ledger_->devices_at_work()) {
      ledger_->dismiss_silent_devices(supervision_.timeout);
      std::this_thread::sleep_for(as_duration(seconds_between_checks));
    }
    // The others may have worked while this thread had no core, and a caller that has heard of no progress
    // takes its result for untouched.
    if (supervision_.progress && !progress_reported_ && work_done() > 0) guarded([&] { report_progress(); });
    return ledger_->outcome();
  }

 private:
  template <class Function>
  void guarded(Function function) noexcept {
    try {
      function();
    } catch (...) {
      ledger_->abort(std::current_exception());
    }
  }

  void serve(int thread) {
    const DefaultFloatMode mode;
    unsigned tiles_seen = 0;
    for (double last_busy = now(); !ledger_->over();) {
      const unsigned heard = ledger_->pool_bell.rings();
      if (thread == 0) supervise();
      if (ledger_->help() || join_cpu_tile(thread, tiles_seen)) {
        last_busy = now();
      } else if (now() - last_busy < pool_spin_seconds) {
        std::this_thread::yield();
      } else if (!ledger_->over()) {
        ledger_->pool_bell.sleep(heard, thread == 0 ? pool_spin_seconds : 1);
      }
    }
  }

  void supervise() {
    const double time = now();
    if (time < next_check_) return;
    next_check_ = time + seconds_between_checks;
    throw_if_stopped(supervision_.stop);
    if (has_devices_) {
      ledger_->dismiss_silent_devices(supervision_.timeout);
      if (time > far_behind_at_) ledger_->call_up_reserves();
      start_devices(ledger_->devices_to_start());
      start_cpu_tile();
    }
    if (supervision_.progress && time >= next_progress_) report_progress();
  }

  void report_progress() {
    progress_reported_ = true;
    supervision_.progress(work_done());
    next_progress_ = now() + seconds_between_progress;
  }

  double work_done() {
    const std::lock_guard lock(tile_lock_);
    return ledger_->work_done() + (tile_ ? tile_->progress() * workload_.work(box_) : 0);
  }

  void start_devices(const std::vector<int>& devices) {
    for (const int worker : devices) {
      try {
        workers_.start_device(worker, std::make_shared<DevicePort>(ledger_, worker, own_cores_));
      } catch (const std::bad_alloc&) {
        ledger_->dismiss(worker, "out of memory");
      }
    }
  }

  void start_cpu_tile() {
    const std::lock_guard lock(tile_lock_);
    if (tile_) return;
    const auto box = ledger_->next_tile(cpu_worker);
    if (!box) return;
    box_ = *box;
    tile_start_ = now();
    task_seconds_ = 0;
    tile_ = workers_.cpu_tile(box_, threads_);
    ++tiles_started_;
    ledger_->pool_bell.ring();
  }

  bool join_cpu_tile(int thread, unsigned& tiles_seen) {
    if (tiles_seen == tiles_started_) return false;
    std::unique_lock lock(tile_lock_);
    tiles_seen = tiles_started_;
    if (!tile_ || thread >= tile_->threads()) return false;
    ++threads_in_tile_;
    lock.unlock();
    tile_->work(thread, [this, thread] { return pause(thread); });
    lock.lock();
    if (--threads_in_tile_ > 0 || ledger_->aborted()) return true;

    const double end = now();
    const double seconds = end - tile_start_;
    ledger_->record(cpu_worker, Activity::multiply, box_, tile_start_, end);
    ledger_->finish_tile(
        cpu_worker, {.compute_seconds = std::max(seconds - task_seconds_ / tile_->threads(), seconds / 10)});
    tile_.reset();
    lock.unlock();
    start_cpu_tile();
    return true;
  }

  bool pause(int thread) {
    for (;;) {
      if (thread == 0) supervise();
      const auto seconds = ledger_->help();
      if (!seconds || ledger_->aborted()) return !ledger_->aborted();
      task_seconds_ += *seconds;
    }
  }

  const Workload& workload_;
  const Workers& workers_;
  const Supervision& supervision_;
  std::shared_ptr<Ledger> ledger_;
  const double far_behind_at_;
  const bool has_devices_;
  bool own_cores_ = false;
  int threads_ = 1;
  double next_check_ = 0;
  double next_progress_ = 0;
  bool progress_reported_ = false;

  SpinLock tile_lock_;
  std::unique_ptr<CpuTile> tile_;
  Box box_;
  double tile_start_ = 0;
  int threads_in_tile_ = 0;
  std::atomic<unsigned> tiles_started_{0};
  std::atomic<double> task_seconds_{0};  // that threads spent on tasks from within the tile
};

}  // namespace

Outcome run(const Workload& workload, const Decision& decision, const Workers& workers,
            const Supervision& supervision) {
  return Pool(workload, decision, workers, supervision).run();
}

}  // namespace hetero::detail
