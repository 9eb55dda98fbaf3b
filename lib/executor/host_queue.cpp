#include "executor/host_queue.hpp"

#include "platform/float_mode.hpp"

namespace hetero::detail {

void HostQueue::post(int worker, const std::shared_ptr<HostTask>& task) {
  const std::lock_guard lock(lock_);
  if (closing_) return;
  queues_[!task->activity ? 1 : task->activity == Activity::stage ? 0 : 2].push_back({worker, task});
  ++unfinished_;
  ++waiting_;
}

std::optional<double> HostQueue::run_chunk() {
  if (waiting_ == 0) return std::nullopt;
  const double start = now();
  std::unique_lock lock(lock_);
  auto* queue = std::ranges::find_if(queues_, [](const auto& entries) { return !entries.empty(); });
  if (queue == queues_.end()) return std::nullopt;
  if (queue->front().next_chunk == 0) queue->front().start = start;
  const Entry entry = queue->front();
  if (++queue->front().next_chunk == entry.task->chunks) {
    queue->pop_front();
    --waiting_;
  }
  ++running_;
  lock.unlock();
  const std::unique_ptr<std::atomic<int>, decltype([](auto* count) { --*count; })> leaving(&running_);

  const DefaultFloatMode mode;
  entry.task->run(entry.next_chunk);
  const double seconds = now() - start;
  entry.task->busy_seconds += seconds;
  if (--entry.task->unfinished == 0) {
    --unfinished_;
    finished_(entry.worker, *entry.task, entry.start);
  }
  return seconds;
}

void HostQueue::close() {
  {
    const std::lock_guard lock(lock_);
    closing_ = true;
    for (auto& queue : queues_) queue.clear();
    waiting_ = 0;
  }
  while (running_ > 0) std::this_thread::yield();
  closed_ = true;
}

}  // namespace hetero::detail
