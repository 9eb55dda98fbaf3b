// What is behind a Context.
#pragma once

#include "api/instance.hpp"
#include "api/options.hpp"
#include "platform/float_mode.hpp"

namespace hetero {

namespace detail {

// Made beforehand, since there may be no memory to make it with.
inline const Error& out_of_memory() {
  static const Error& error =
      *new Error(ErrorCode::out_of_memory, "the host is out of memory: free some, or work in smaller parts");
  return error;
}

}  // namespace detail

// A forked child gets an instance of its own. The parent's is left as it lies, since its threads are gone
// and its locks may be held.
struct Context::State {
  explicit State(const Options& options)
      : settings(detail::resolve(options)), current(new detail::Instance(settings)) {
    detail::out_of_memory();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    if (current.load()->generation() == detail::fork_generation()) delete current;
  }

  detail::Instance& instance() {
    detail::Instance* seen = current.load(std::memory_order_acquire);
    if (seen->generation() == detail::fork_generation()) return *seen;
    auto fresh = std::make_unique<detail::Instance>(settings);
    return current.compare_exchange_strong(seen, fresh.get()) ? *fresh.release() : *seen;
  }

  // Runs function(instance), in the default floating-point mode.
  template <class Function>
  static auto call(const std::unique_ptr<State>& state, Function function) {
    if (!state) throw Error(ErrorCode::invalid_argument, "this context has been moved from");
    const detail::DefaultFloatMode mode;
    try {
      return function(state->instance());
    } catch (const std::bad_alloc&) {
      throw Error(detail::out_of_memory());
    }
  }

  const detail::Settings settings;
  std::atomic<detail::Instance*> current;
};

}  // namespace hetero
