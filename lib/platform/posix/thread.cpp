#include "platform/thread.hpp"

#include <memory>
#include <system_error>

#include "platform/cores.hpp"

namespace hetero::detail {

Thread::Thread(std::function<void()> function) {
  auto owned = std::make_unique<std::function<void()>>(std::move(function));
  const auto run = [](void* argument) -> void* {
    const decltype(owned) mine(static_cast<std::function<void()>*>(argument));
    unpin_this_thread();
    (*mine)();
    return nullptr;
  };
  pthread_attr_t attributes;
#if defined(__GLIBC__)
  pthread_getattr_default_np(&attributes);  // the host may have chosen others
#else
  pthread_attr_init(&attributes);
#endif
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

}  // namespace hetero::detail
