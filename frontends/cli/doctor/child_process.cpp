#include "doctor/child_process.hpp"

#include <fmt/core.h>
#include <uv.h>

#include <array>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "platform/console.hpp"

namespace hetero::cli {
namespace {

void require_success(int status) {
  if (status < 0) throw RunError(fmt::format("cannot start a process: {}", uv_strerror(status)));
}

class Child {
 public:
  Child() {
    require_success(uv_loop_init(&loop_));
    loop_.data = this;
    uv_pipe_init(&loop_, &pipe_, 0);
    uv_timer_init(&loop_, &timer_);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Does not wait for the process, which may be stuck inside the kernel.
  ~Child() {
    if (is_running_) uv_process_kill(&process_, SIGKILL);
    const auto close = [](uv_handle_t* handle, void*) { uv_close(handle, nullptr); };
    uv_walk(&loop_, close, nullptr);
    uv_run(&loop_, UV_RUN_DEFAULT);
    uv_loop_close(&loop_);
  }

  void start(std::vector<std::string>& command) {
    std::vector<char*> arguments(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
    auto* const stream = reinterpret_cast<uv_stream_t*>(&pipe_);
    std::array<uv_stdio_container_t, answer_descriptor + 1> streams{
        {{UV_IGNORE, {}},
         {UV_INHERIT_FD, {.fd = 1}},
         {UV_INHERIT_FD, {.fd = 2}},
         {static_cast<uv_stdio_flags>(UV_CREATE_PIPE | UV_WRITABLE_PIPE), {stream}}}};
    uv_process_options_t options{};
    options.exit_cb = on_exit;
    options.file = arguments.front();
    options.args = arguments.data();
    options.stdio_count = streams.size();
    options.stdio = streams.data();
    require_success(uv_spawn(&loop_, &process_, &options));
    is_running_ = true;
    require_success(uv_read_start(stream, lend_buffer, on_read));
  }

  ChildOutcome wait(double seconds) {
    constexpr int milliseconds_to_notice_interrupt = 10;
    const auto wake = [](uv_timer_t*) {};
    uv_timer_start(&timer_, wake, 0, milliseconds_to_notice_interrupt);
    for (const std::uint64_t start = uv_hrtime(); is_running_ || !has_read_all_;) {
      if (1e-9 * static_cast<double>(uv_hrtime() - start) > seconds)
        return {{}, fmt::format("gave no answer in {:g} s", seconds)};
      uv_run(&loop_, UV_RUN_ONCE);
      throw_if_interrupted();
    }
    return outcome_;
  }

 private:
  static Child& owner_of(const auto* handle) { return *static_cast<Child*>(handle->loop->data); }

  static void lend_buffer(uv_handle_t* pipe, std::size_t /*suggested*/, uv_buf_t* buffer) {
    *buffer = uv_buf_init(owner_of(pipe).piece_.data(), owner_of(pipe).piece_.size());
  }

  static void on_read(uv_stream_t* pipe, ssize_t count, const uv_buf_t* buffer) {
    if (count > 0) owner_of(pipe).outcome_.answer.append(buffer->base, count);
    if (count < 0) owner_of(pipe).has_read_all_ = true;
  }

  static void on_exit(uv_process_t* process, std::int64_t status, int signal) {
    Child& child = owner_of(process);
    child.is_running_ = false;
    if (status != 0) child.outcome_.failure = fmt::format("ended the process with status {}", status);
    if (const auto crash = detail::crash_name(status, signal))
      child.outcome_.failure = fmt::format("crashed ({})", *crash);
  }

  CleanupPending cleanup_;
  uv_loop_t loop_{};
  uv_pipe_t pipe_{};
  uv_timer_t timer_{};
  uv_process_t process_{};
  std::array<char, 1 << 14> piece_{};
  bool is_running_ = false;
  bool has_read_all_ = false;
  ChildOutcome outcome_;
};

}  // namespace

ChildOutcome run_child(std::vector<std::string> command, double seconds) {
  Child child;
  child.start(command);
  return child.wait(seconds);
}

std::string path_of_this_program() {
  std::vector<char> path(1 << 17);  // the longest that Windows allows
  std::size_t size = path.size();
  require_success(uv_exepath(path.data(), &size));
  return path.data();
}

}  // namespace hetero::cli
