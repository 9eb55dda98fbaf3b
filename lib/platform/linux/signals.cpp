#include "platform/signals.hpp"

#include <pthread.h>
#include <sys/prctl.h>

#include "platform/linux/libraries.hpp"

namespace hetero::detail {
namespace {

constexpr std::array<char, 16> driver_thread_name{"hetero driver"};

struct sigaction drivers_division {};
struct sigaction hosts_division {};

void route_division_fault(int number, siginfo_t* info, void* context) {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  const bool is_fault = info->si_code > 0;  // not sent by kill()
  const struct sigaction& action = is_fault && name == driver_thread_name ? drivers_division : hosts_division;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || (action.sa_flags & SA_RESETHAND) != 0) {
    // Only the kernel can do these. A fault comes again by itself.
    sigaction(number, &action, nullptr);
    if (!is_fault) raise(number);
  } else if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(number, info, context);
  } else {
    action.sa_handler(number);
  }
}

struct sigaction share_division_faults(const struct sigaction& hosts, const struct sigaction& drivers) {
  drivers_division = drivers;
  if (hosts.sa_sigaction != route_division_fault) hosts_division = hosts;
  struct sigaction shared = hosts;
  shared.sa_sigaction = route_division_fault;
  shared.sa_flags = int((hosts.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
  return shared;
}

// The host's threads run meanwhile and may install handlers too, so ownership goes by library.
void undo_if_a_drivers(int number, const struct sigaction& before, const struct sigaction& after) {
  const auto* handler = reinterpret_cast<const void*>(after.sa_handler);
  const struct sigaction* replacement = nullptr;
  struct sigaction shared {};
  for (const Library& library : Library::all()) {
    if (!library.is_opencl_driver() || !library.links_with(handler)) continue;
    replacement = &before;
    if (number != SIGFPE || !library.contains(handler)) continue;
    shared = share_division_faults(before, after);
    replacement = &shared;
    break;
  }
  sigaction(number, replacement, nullptr);
}

}  // namespace

SignalGuard::SignalGuard() {
  sigaltstack(nullptr, &signal_stack_);
  for (int number = 1; number < standard_signals; ++number) sigaction(number, nullptr, &before_[number]);
}

SignalGuard::~SignalGuard() {
  // LLVM replaces this thread's signal stack too, and AddressSanitizer aborts if it ends with a foreign one.
  sigaltstack(&signal_stack_, nullptr);
  for (int number = 1; number < standard_signals; ++number) {
    struct sigaction after {};
    if (sigaction(number, nullptr, &after) != 0 || after.sa_handler == before_[number].sa_handler) continue;
    try {
      undo_if_a_drivers(number, before_[number], after);
    } catch (const std::bad_alloc&) {
      // Its owner stays unknown, so it stays.
    }
  }
}

void become_driver_thread() {
  prctl(PR_SET_NAME, driver_thread_name.data());
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF})
    sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace hetero::detail
