#include "opencl/driver_thread.hpp"

#include <deque>
#include <hetero/error.hpp>

#include "platform/process.hpp"
#include "platform/signals.hpp"

namespace hetero::detail {

struct DriverThread::Queue {
  Queue(Clock for_limits, Poll between_jobs) : clock(for_limits), poll(std::move(between_jobs)) {}

  const Clock clock;
  const Poll poll;
  const std::shared_ptr<JobWatch> watch = std::make_shared<JobWatch>(clock);
  EventCount events;
  std::mutex mutex;
  std::condition_variable job_finished;
  std::deque<std::function<void()>> jobs;
  std::atomic<std::size_t> posted{0};
  std::atomic<std::size_t> finished{0};
  std::atomic<bool> closing{false};

  void serve() {
    become_driver_thread();
    for (;;) {
      const unsigned seen = events.count();
      if (finished < posted) {
        run_job();
      } else if (closing) {
        return;
      }
      constexpr double long_sleep = 3600;
      const double seconds = poll ? poll() : long_sleep;
      if (seconds > 0 && finished == posted) events.wait(seen, seconds);
    }
  }

  void run_job() {
    std::unique_lock lock(mutex);
    {
      const auto job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      job();
    }
    lock.lock();
    watch->restart();
    ++finished;
    job_finished.notify_all();
  }

  template <class GivesUp>
  bool await(std::size_t count, const GivesUp& gives_up) {
    std::unique_lock lock(mutex);
    while (finished < count && !gives_up()) job_finished.wait_for(lock, as_duration(seconds_between_looks));
    return finished >= count;
  }
};

DriverThread::DriverThread(Clock clock, Poll poll)
    : queue_(std::make_shared<Queue>(clock, std::move(poll))) {}

DriverThread::~DriverThread() {
  if (!thread_) return;
  // At exit nobody has waited for it, so it may be stuck in a poll as well.
  const bool stuck = busy() || is_exiting();
  queue_->closing = true;
  queue_->events.notify();
  if (!stuck) thread_->join();
}

void DriverThread::post(std::function<void()> job) {
  {
    const std::lock_guard lock(queue_->mutex);
    if (!thread_) {
      note_driver_started();
      try {
        thread_.emplace([queue = queue_] { queue->serve(); });
      } catch (const std::system_error&) {
        throw Error(ErrorCode::out_of_memory,
                    "no thread could be started for the OpenCL driver: raise the limit on threads or memory, "
                    "or use devices=none");
      }
    }
    if (!busy()) queue_->watch->restart();
    queue_->jobs.push_back(std::move(job));
    ++queue_->posted;
  }
  queue_->events.notify();
}

std::shared_ptr<EventCount> DriverThread::events() const { return {queue_, &queue_->events}; }
bool DriverThread::started() const { return queue_->posted > 0; }
bool DriverThread::busy() const { return queue_->finished < queue_->posted; }
bool DriverThread::await_idle(double patience) const {
  Watchdog watchdog(queue_->clock);
  return queue_->await(queue_->posted, [&] { return watchdog.has_expired(queue_->finished, patience); });
}
std::shared_ptr<JobWatch> DriverThread::watch() const { return queue_->watch; }

void DriverThread::as_guest(const std::function<void()>& job) {
  const SignalGuard guard;
  const std::unique_ptr<const SignalGuard, decltype([](auto*) { watch_for_exit(); })> afterwards(&guard);
  job();
}

// The jobs of the whole process that may still be loading or building.
struct DriverThread::Submitted {
  struct Job {
    std::weak_ptr<Queue> queue;
    std::size_t number;
    double patience;
  };

  // Never destroyed, since exit handlers may make calls.
  static Submitted& all() {
    static Submitted& only = *new Submitted;
    return only;
  }

  std::shared_ptr<const std::vector<Job>> snapshot() {
    const std::lock_guard lock(mutex);
    return jobs;
  }

  void add(const Job& job) {
    const std::lock_guard lock(mutex);
    std::vector unfinished{job};
    std::ranges::copy_if(*jobs, std::back_inserter(unfinished), [](const Job& earlier) {
      const auto queue = earlier.queue.lock();
      return queue && queue->finished < earlier.number;
    });
    jobs = std::make_shared<const std::vector<Job>>(std::move(unfinished));
  }

  void await() {
    // Until then nothing takes the lock, so a child that may still start a driver finds it free.
    if (!has_started_driver()) return;
    ++waiters;
    // The job that starts devices early submits others.
    for (int round = 0; round < 2; ++round) {
      for (const auto held = snapshot(); const Job& job : *held) {
        if (const auto queue = job.queue.lock())
          queue->await(job.number, [&] { return queue->watch->is_stuck(job.patience); });
      }
    }
    --waiters;
  }

  std::atomic<int> waiters{0};
  std::mutex mutex;
  std::shared_ptr<const std::vector<Job>> jobs = std::make_shared<const std::vector<Job>>();
};

// Exit handlers would pull a driver's objects from under a build in the background. A thread's own objects
// are destroyed before any handler runs, so the wait belongs in one of those.
void DriverThread::delay_exit() {
  if (!threads_run_during_exit || driver_threads_were_lost()) return;
  Submitted& submitted = Submitted::all();
  thread_local bool thread_is_ending = false;
  struct AtEnd {
    ~AtEnd() {
      thread_is_ending = true;
      await_submitted();
    }
  };
  if (thread_is_ending) return submitted.await();
  thread_local const AtEnd at_end;
}

void DriverThread::await_submitted() {
  if (!driver_threads_were_lost()) Submitted::all().await();
}

bool DriverThread::is_awaited() { return Submitted::all().waiters > 0; }

void DriverThread::delay_exit_for_jobs(double patience) const {
  Submitted::all().add({queue_, queue_->posted, patience});
  delay_exit();
}

}  // namespace hetero::detail
