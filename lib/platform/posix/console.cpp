#include "platform/console.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

namespace hetero::detail {
namespace {

sem_t signal_arrived;

// A handler may do next to nothing, so it wakes a thread that does the rest.
void wake_watcher(int /*signal*/) { sem_post(&signal_arrived); }

}  // namespace

void set_up_console_program() { std::signal(SIGXFSZ, SIG_IGN); }

bool stderr_is_terminal() { return isatty(STDERR_FILENO) != 0; }

void on_interrupt(void (*handler)()) {
  sem_init(&signal_arrived, 0, 0);
  std::thread([handler] {
    while (sem_wait(&signal_arrived) != 0) continue;
    handler();
  }).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup asks for SIGHUP to stay ignored.
    if (std::signal(signal, wake_watcher) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
}

std::optional<std::string> crash_name(std::int64_t /*status*/, int signal) {
  return signal != 0 ? std::optional<std::string>(strsignal(signal)) : std::nullopt;
}

}  // namespace hetero::detail
