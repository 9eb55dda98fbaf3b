#include "runtime/chore_board.hpp"

#include "platform/float_mode.hpp"

namespace hetero::detail {

void ChoreBoard::post(int worker, const std::shared_ptr<Chore>& chore) {
  const std::lock_guard lock(lock_);
  if (closing_) return;
  queues_[!chore->activity ? 1 : chore->activity == Activity::stage ? 0 : 2].push_back({worker, chore});
  ++unfinished_;
  ++waiting_;
}

std::optional<double> ChoreBoard::run_chunk() {
  if (waiting_ == 0) return std::nullopt;
  const double start = now();
  std::unique_lock lock(lock_);
  auto* queue = std::ranges::find_if(queues_, [](const auto& entries) { return !entries.empty(); });
  if (queue == queues_.end()) return std::nullopt;
  if (queue->front().next_chunk == 0) queue->front().start = start;
  const Entry entry = queue->front();
  if (++queue->front().next_chunk == entry.chore->chunks) {
    queue->pop_front();
    --waiting_;
  }
  ++running_;
  lock.unlock();
  const std::unique_ptr<std::atomic<int>, decltype([](auto* count) { --*count; })> leaving(&running_);

  const DefaultFloatMode mode;
  entry.chore->run(entry.next_chunk);
  const double seconds = now() - start;
  entry.chore->busy_seconds += seconds;
  if (--entry.chore->unfinished == 0) {
    --unfinished_;
    finished_(entry.worker, *entry.chore, entry.start);
  }
  return seconds;
}

void ChoreBoard::close() {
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
