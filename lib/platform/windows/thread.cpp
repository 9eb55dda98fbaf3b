#include "platform/thread.hpp"

#include <process.h>

#include <cerrno>
#include <system_error>

#include "platform/windows/win32.hpp"

namespace hetero::detail {

Thread::Thread(std::function<void()> function) {
  struct Start {
    std::function<void()> function;
    std::promise<void> returned{};
  };
  auto owned = std::make_unique<Start>(Start{std::move(function)});
  returned_ = owned->returned.get_future();
  const auto run = [](void* argument) -> unsigned {
    const std::unique_ptr<Start> mine(static_cast<Start*>(argument));
    mine->function();
    mine->function = nullptr;
    mine->returned.set_value();
    return 0;
  };
  const Handle thread(reinterpret_cast<HANDLE>(_beginthreadex(
      nullptr, unsigned(stack_bytes), run, owned.get(), STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr)));
  if (!thread) throw std::system_error(errno, std::generic_category());
  static_cast<void>(owned.release());
}

Thread::~Thread() = default;

// Not for the thread's very end. That needs the loader's lock, which the caller holds if its own DLL is being
// freed.
void Thread::join() { returned_.wait(); }

}  // namespace hetero::detail
