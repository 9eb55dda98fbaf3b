#include "platform/thread.hpp"

#include <future>
#include <memory>
#include <system_error>
#include <thread>
#include <vector>

#include "platform/cores.hpp"

namespace hetero::detail {
namespace {

// Twice the usual, since a driver's compiler runs on it.
constexpr std::size_t stack_bytes = 16 << 20;

}  // namespace

Thread::Thread(std::function<void()> function) {
  auto owned = std::make_unique<std::function<void()>>(std::move(function));
  const auto run = [](void* argument) -> void* {
    const decltype(owned) mine(static_cast<std::function<void()>*>(argument));
    unpin_this_thread();
    (*mine)();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_getattr_default_np(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  const int error = pthread_create(&handle_, &attributes, run, owned.get());
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category());
  static_cast<void>(owned.release());
}

Thread::~Thread() {
  if (!joined_) pthread_detach(handle_);
}

void Thread::join() {
  pthread_join(handle_, nullptr);
  joined_ = true;
}

bool has_room_for_threads(int count) {
  std::vector<std::jthread> threads;
  std::promise<void> counted;
  try {
    for (const auto end = counted.get_future().share(); std::ssize(threads) < count;)
      threads.emplace_back([end] { end.wait(); });
  } catch (const std::system_error&) {
    // The count tells.
  }
  counted.set_value();
  return std::ssize(threads) == count;
}

}  // namespace hetero::detail
