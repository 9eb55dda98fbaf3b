#include "executor/async_call.hpp"

#include <cstdio>
#include <utility>

namespace hetero::detail {
namespace {

// Enough that one uploads, one computes and one downloads, while as many are planned, staged and merged.
constexpr int most_calls_at_once = 6;
constexpr double seconds_between_looks_at_progress = 0.02;

}  // namespace

void AsyncCall::run(std::function<void(double)> progress) noexcept {
  try {
    body_({options_.report, options_.split, std::move(progress), stop_.get_token(), options_.trace});
  } catch (...) {
    error_ = std::current_exception();
  }
  body_ = nullptr;
  done_ = true;
  ended_.notify();
}

void AsyncCall::try_run() noexcept {
  if (begun_.exchange(true)) return;
  // 1 is left to the waiting thread.
  options_.progress ? run([this](double part) { progress_ = part < 1 ? part : progress_.load(); }) : run({});
}

void AsyncCall::wait() {
  was_awaited_ = true;
  if (was_forked() && !done_)
    throw Error(ErrorCode::stopped, "the process forked during this call, which goes on only in the parent");
  if (!begun_.exchange(true)) {
    progress_is_complete_ = true;
    options_.progress ? run(std::cref(options_.progress)) : run({});
  }
  try {
    while (options_.progress && !done()) {
      options_.progress(progress_);
      if (!done()) ended_.wait(0, seconds_between_looks_at_progress);
    }
  } catch (...) {
    cancel();
    finish();
    if (!was_forked()) error_ = std::current_exception();
    throw;
  }
  finish();
  if (!done_) return wait();
  if (error_) std::rethrow_exception(error_);
  if (options_.progress && !std::exchange(progress_is_complete_, true)) options_.progress(1);
}

void AsyncCall::finish() noexcept {
  if (!was_forked()) try_run();
  while (!done()) ended_.wait(0, 1);
}

void AsyncCall::abandon() noexcept {
  finish();
  // A program that stopped the call, or is handling another error, expects nothing of C.
  if (was_forked() || !error_ || was_awaited_ || stop_.stop_requested() || std::uncaught_exceptions() > 0)
    return;
  std::fputs(
      "libhetero: an operation failed, and was destroyed without wait(), so its result is unfinished\n",
      stderr);
  try {
    std::rethrow_exception(error_);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "libhetero: the cause: %s\n", error.what());
    std::terminate();
  }
}

AsyncQueue::AsyncQueue(int pool_threads) : most_threads_(std::min(pool_threads, most_calls_at_once)) {}

AsyncQueue::~AsyncQueue() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (Thread& thread : threads_) thread.join();
  for (const auto& call : begun_) call->finish();
}

void AsyncQueue::submit(const std::shared_ptr<AsyncCall>& call) {
  std::unique_lock lock(mutex_);
  if (calls_.size() >= idle_threads_ && threads_.size() < most_threads_ && affordable_threads() > 0) {
    note_threads_started();
    try {
      threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      // Those that there are will do.
    }
  }
  if (threads_.empty()) {
    lock.unlock();
    return call->try_run();
  }
  calls_.push_back(call);
  lock.unlock();
  changed_.notify_one();
}

void AsyncQueue::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    ++idle_threads_;
    changed_.wait(lock, [this] { return closing_ || !calls_.empty(); });
    --idle_threads_;
    if (calls_.empty()) return;
    begun_.remove_if([](const auto& call) { return call->done(); });
    begun_.splice(begun_.end(), calls_, calls_.begin());
    const auto call = begun_.back();
    lock.unlock();
    call->try_run();
    lock.lock();
  }
}

}  // namespace hetero::detail
