#include "opencl/driver_thread.hpp"

#include <deque>
#include <hetero/error.hpp>

#include "platform/process.hpp"
#include "platform/signals.hpp"

namespace hetero::detail {

struct DriverThread::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;
  std::size_t posted = 0;
  std::size_t finished = 0;
  bool closing = false;

  void serve() {
    become_driver_thread();
    std::unique_lock lock(mutex);
    for (;;) {
      changed.wait(lock, [this] { return closing || !jobs.empty(); });
      if (jobs.empty()) return;
      {
        const auto job = std::move(jobs.front());
        jobs.pop_front();
        lock.unlock();
        job();
      }
      lock.lock();
      ++finished;
      changed.notify_all();
    }
  }

  bool await(std::size_t count, double deadline) {
    std::unique_lock lock(mutex);
    return changed.wait_for(lock, as_duration(deadline - now()), [&] { return finished >= count; });
  }

  std::size_t posted_so_far() {
    const std::lock_guard lock(mutex);
    return posted;
  }
};

DriverThread::DriverThread() : queue_(std::make_shared<Queue>()) {}

DriverThread::~DriverThread() {
  if (!thread_) return;
  const bool stuck = busy();
  {
    const std::lock_guard lock(queue_->mutex);
    queue_->closing = true;
  }
  queue_->changed.notify_all();
  if (!stuck) thread_->join();
}

void DriverThread::post(std::function<void()> job) {
  {
    const std::lock_guard lock(queue_->mutex);
    if (!thread_) {
      note_threads_started();
      try {
        thread_.emplace([queue = queue_] { queue->serve(); });
      } catch (const std::system_error&) {
        throw Error(ErrorCode::out_of_memory,
                    "no thread could be started for the OpenCL driver: raise the limit on threads or memory, "
                    "or use devices=none");
      }
    }
    queue_->jobs.push_back(std::move(job));
    ++queue_->posted;
  }
  queue_->changed.notify_all();
}

bool DriverThread::busy() const { return !await_idle(0); }

bool DriverThread::await_idle(double deadline) const {
  return queue_->await(queue_->posted_so_far(), deadline);
}

void DriverThread::as_guest(const std::function<void()>& job) {
  const SignalGuard guard;
  const std::unique_ptr<const SignalGuard, decltype([](auto*) { watch_for_exit(); })> afterwards(&guard);
  job();
}

// Exit handlers would pull a driver's objects from under a build in the background. A thread's own objects
// are destroyed before any handler runs, so the wait belongs in one of those.
void DriverThread::delay_exit_until(double deadline) const {
  struct Job {
    std::weak_ptr<Queue> queue;
    std::size_t number;
    double deadline;
    int generation;

    [[nodiscard]] bool finishes_by(double time) const {
      const auto alive = queue.lock();
      return !alive || generation != fork_generation() || alive->await(number, time);
    }
  };
  thread_local bool thread_is_ending = false;
  struct Jobs : std::vector<Job> {
    ~Jobs() {
      thread_is_ending = true;
      for (const Job& job : *this) static_cast<void>(job.finishes_by(job.deadline));
    }
  };
  if (thread_is_ending) return static_cast<void>(await_idle(deadline));
  thread_local Jobs jobs;
  std::erase_if(jobs, [](const Job& job) { return job.finishes_by(0); });
  jobs.push_back({queue_, queue_->posted_so_far(), deadline, fork_generation()});
}

}  // namespace hetero::detail
