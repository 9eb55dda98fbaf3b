#include "platform/signals.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <set>
#include <string>

namespace hetero::detail {
namespace {

// Never freed, since a driver's thread may outlive the exit handlers.
const std::set<std::string, std::less<>>& host_libraries() {
  static const auto* const names = [] {
    auto* loaded = new std::set<std::string, std::less<>>;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t, void* set) {
          static_cast<decltype(loaded)>(set)->emplace(library->dlpi_name);
          return 0;
        },
        loaded);
    return loaded;
  }();
  return *names;
}

// The host's threads run meanwhile and may install handlers too, so ownership goes by library.
bool belongs_to_a_driver(const struct sigaction& action) {
  Dl_info place{};
  link_map* library = nullptr;
  return dladdr1(reinterpret_cast<void*>(action.sa_handler), &place, reinterpret_cast<void**>(&library),
                 RTLD_DL_LINKMAP) != 0 &&
         !host_libraries().contains(library->l_name);
}

}  // namespace

SignalGuard::SignalGuard() {
  host_libraries();
  sigaltstack(nullptr, &signal_stack_);
  for (int number = 1; number < standard_signals; ++number) sigaction(number, nullptr, &before_[number]);
}

SignalGuard::~SignalGuard() {
  // LLVM replaces this thread's signal stack too, and AddressSanitizer aborts if it ends with a foreign one.
  sigaltstack(&signal_stack_, nullptr);
  for (int number = 1; number < standard_signals; ++number) {
    struct sigaction after {};
    if (sigaction(number, nullptr, &after) == 0 && after.sa_handler != before_[number].sa_handler &&
        belongs_to_a_driver(after)) {
      sigaction(number, &before_[number], nullptr);
    }
  }
}

void block_signals_on_this_thread() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF})
    sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace hetero::detail
