#include "doctor/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/descriptor.hpp"
#include "base/errors.hpp"
#include "base/interrupt.hpp"

namespace hetero::cli {
namespace {

constexpr std::chrono::milliseconds poll_interval{10};

// A message is its fields, each after its length and a colon, and then one of these marks. The last field
// of a failure is its cause.
constexpr char success_mark = '.';
constexpr char failure_mark = '!';

[[noreturn]] void answer_parent(int pipe, const std::function<Answer()>& work) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_DFL);
  std::string message;
  const auto add = [&](std::string_view field) { message += fmt::format("{}:{}", field.size(), field); };
  try {
    for (const std::string& field : work()) add(field);
    message += success_mark;
  } catch (const std::exception& error) {
    add(error.what());
    message += failure_mark;
  }
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t count = write(pipe, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) break;
    if (count > 0) rest.remove_prefix(count);
  }
  std::_Exit(0);  // the parent's exit handlers and buffers are not the child's to run
}

// Nothing, if the message is not complete.
std::optional<ChildOutcome> decode_message(std::string_view message) {
  ChildOutcome outcome;
  for (std::size_t colon = 0; (colon = message.find(':')) != std::string_view::npos;) {
    const std::size_t length = std::stoul(std::string(message.substr(0, colon)));
    if (message.size() - colon - 1 < length) return std::nullopt;
    outcome.answer.emplace_back(message.substr(colon + 1, length));
    message.remove_prefix(colon + 1 + length);
  }
  if (message.starts_with(failure_mark)) return ChildOutcome{{}, "failed: " + outcome.answer.back()};
  if (message.starts_with(success_mark)) return outcome;
  return std::nullopt;
}

// Kills the child and gives its status. One that is stuck inside the kernel is left behind.
int end_child(pid_t child) {
  constexpr int most_polls = 200;
  kill(child, SIGKILL);
  int status = 0;
  for (int i = 0; i < most_polls && waitpid(child, &status, WNOHANG) == 0; ++i) {
    std::this_thread::sleep_for(poll_interval);
  }
  return status;
}

}  // namespace

ChildOutcome run_in_child(double seconds, const std::function<Answer()>& work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw RunError(fmt::format("cannot make a pipe: {}", std::strerror(errno)));
  const Descriptor from_child(ends[0]);
  Descriptor to_parent(ends[1]);
  std::fflush(nullptr);
  const CleanupPending cleanup;
  const pid_t child = fork();
  if (child < 0) throw RunError(fmt::format("cannot start a process: {}", std::strerror(errno)));
  if (child == 0) answer_parent(to_parent.get(), work);
  to_parent.reset();

  const auto start = std::chrono::steady_clock::now();
  const auto is_late = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() > seconds;
  };
  std::string message;
  std::string piece(1 << 16, '\0');
  bool has_ended = false;
  while (!has_ended && !is_late() && !interrupt_token().stop_requested()) {
    pollfd ready{from_child.get(), POLLIN, 0};
    if (poll(&ready, 1, poll_interval.count()) <= 0) continue;
    const ssize_t count = read(from_child.get(), piece.data(), piece.size());
    if (count > 0) message.append(piece, 0, count);
    has_ended = count == 0;
  }
  const int status = end_child(child);
  throw_if_interrupted();

  if (const auto outcome = decode_message(message)) return *outcome;
  if (!has_ended) return {{}, fmt::format("gave no answer in {:g} s", seconds)};
  if (WIFSIGNALED(status)) return {{}, fmt::format("crashed ({})", strsignal(WTERMSIG(status)))};
  return {{}, fmt::format("ended the process with status {}", WEXITSTATUS(status))};
}

}  // namespace hetero::cli
