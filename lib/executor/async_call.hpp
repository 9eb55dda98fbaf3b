// Calls that go on without their caller. Each runs as a blocking call does, on one of a few threads of the
// context's own; or on the thread that waits for it, if that comes first.
#pragma once

#include <hetero/hetero.hpp>
#include <list>

#include "core/waiting.hpp"
#include "platform/process.hpp"
#include "platform/thread.hpp"

namespace hetero::detail {

class AsyncCall {
 public:
  using Body = std::function<void(const CallOptions&)>;

  AsyncCall(Body body, CallOptions options)
      : body_(std::move(body)), options_(std::move(options)), callers_stop_(options_.stop, Stopper{stop_}) {}

  // Runs it here, unless another thread has begun to.
  void try_run() noexcept;

  // Gives progress on this thread meanwhile, and throws what the call threw.
  void wait();
  // Does neither.
  void finish() noexcept;
  // For when nobody can wait any more. If it failed unseen, the program would go on with an unfinished C, so
  // this ends the process.
  void abandon() noexcept;

  [[nodiscard]] bool done() const { return done_ || was_forked(); }
  void cancel() noexcept { stop_.request_stop(); }

 private:
  struct Stopper {
    std::stop_source stop;
    void operator()() const noexcept { stop.request_stop(); }
  };

  [[nodiscard]] bool was_forked() const { return generation_ != fork_generation(); }
  void run(std::function<void(double)> progress) noexcept;

  const int generation_ = fork_generation();
  Body body_;
  const CallOptions options_;
  std::stop_source stop_;
  const std::stop_callback<Stopper> callers_stop_;
  std::atomic<bool> begun_{false};
  std::atomic<bool> done_{false};
  std::atomic<double> progress_{0};
  std::exception_ptr error_;
  EventCount ended_;
  bool progress_is_complete_ = false;
  bool was_awaited_ = false;
};

class AsyncQueue {
 public:
  explicit AsyncQueue(int pool_threads);
  AsyncQueue(const AsyncQueue&) = delete;
  AsyncQueue& operator=(const AsyncQueue&) = delete;
  // Finishes the calls that are left.
  ~AsyncQueue();

  // If no thread can be started, the call runs here.
  void submit(const std::shared_ptr<AsyncCall>& call);

 private:
  void serve();

  const std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<AsyncCall>> calls_;
  std::list<std::shared_ptr<AsyncCall>> begun_;  // here, or on a waiting thread
  std::list<Thread> threads_;
  std::size_t idle_threads_ = 0;
  bool closing_ = false;
};

}  // namespace hetero::detail
