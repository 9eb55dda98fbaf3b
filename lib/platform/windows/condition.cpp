#include "platform/condition.hpp"

#include <array>

#include "platform/windows/win32.hpp"

namespace hetero::detail {

void PreciseCondition::notify_all() {
  const std::lock_guard lock(mutex_);
  for (const Waiter& waiter : waiting_) SetEvent(waiter.event.get());
}

void PreciseCondition::wait_for(std::unique_lock<std::mutex>& lock, std::chrono::nanoseconds most,
                                const std::function<bool()>& is_ready) {
  if (is_ready()) return;
  std::unique_lock lists(mutex_);
  if (spare_.empty()) {
    spare_.push_back({own(CreateEventW(nullptr, FALSE, FALSE, nullptr)),
                      own(CreateWaitableTimerExW(nullptr, nullptr, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION,
                                                 TIMER_ALL_ACCESS))});
  }
  const auto waiter = spare_.begin();
  waiting_.splice(waiting_.end(), spare_, waiter);
  lists.unlock();

  const LARGE_INTEGER due = due_after(most);
  SetWaitableTimer(waiter->timer.get(), &due, 0, nullptr, nullptr, FALSE);
  const std::array handles{waiter->event.get(), waiter->timer.get()};
  for (bool notified = true; notified && !is_ready();) {
    lock.unlock();
    notified =
        WaitForMultipleObjects(DWORD(handles.size()), handles.data(), FALSE, INFINITE) == WAIT_OBJECT_0;
    lock.lock();
  }

  lists.lock();
  spare_.splice(spare_.end(), waiting_, waiter);
}

}  // namespace hetero::detail
