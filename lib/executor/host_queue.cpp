#include "executor/host_queue.hpp"

#include "platform/float_mode.hpp"

namespace hetero::detail {
namespace {

// Then a thread looks for something more urgent.
constexpr int chunks_in_a_row = 4;

}  // namespace

struct HostQueue::Entry {
  Entry(std::shared_ptr<HostTask> posted, std::shared_ptr<Owner> by)
      : task(std::move(posted)), owner(std::move(by)) {}

  void run(int chunk) const noexcept {
    try {
      if (!owner->aborted()) task->run(chunk);
    } catch (...) {
      owner->abort(std::current_exception());
    }
  }

  const std::shared_ptr<HostTask> task;
  const std::shared_ptr<Owner> owner;
  double start = 0;
  std::atomic<int> claimed{0};
  std::atomic<int> ended{0};
};

void HostQueue::post(std::shared_ptr<HostTask> task, std::shared_ptr<Owner> owner) {
  auto& queue = queues_[!task->activity ? 1 : task->activity == Activity::stage ? 0 : 2];
  auto entry = std::make_shared<Entry>(std::move(task), std::move(owner));
  const std::lock_guard lock(lock_);
  queue.push_back(std::move(entry));
  queue.back()->task->state = HostTask::State::queued;
  ++with_chunks_left_;
}

std::shared_ptr<HostQueue::Entry> HostQueue::most_urgent() {
  const std::lock_guard lock(lock_);
  for (auto& queue : queues_) {
    while (!queue.empty() && queue.front()->claimed >= queue.front()->task->chunks) queue.pop_front();
    if (!queue.empty()) return queue.front();
  }
  return nullptr;
}

std::optional<double> HostQueue::run_some() noexcept {
  const auto entry = with_chunks_left_ > 0 ? most_urgent() : nullptr;
  if (!entry) return std::nullopt;
  HostTask& task = *entry->task;
  const DefaultFloatMode mode;
  const double start = now();
  int count = 0;
  for (int chunk = 0; count < chunks_in_a_row && (chunk = entry->claimed++) < task.chunks; ++count) {
    if (chunk == 0) entry->start = start;
    if (chunk == task.chunks - 1) --with_chunks_left_;
    entry->run(chunk);
  }
  if (count == 0) return 0;
  const double seconds = now() - start;
  task.busy_seconds += seconds;
  if ((entry->ended += count) == task.chunks) {
    most_urgent();  // lets go of the entry
    task.state = entry->owner->aborted() ? HostTask::State::dropped : HostTask::State::done;
    entry->owner->task_ended(task, entry->start);
  }
  return seconds;
}

}  // namespace hetero::detail
