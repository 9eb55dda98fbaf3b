#include "opencl/device.hpp"

#include <fmt/format.h>

#include <cmath>

#include "opencl/errors.hpp"
#include "opencl/pipeline.hpp"
#include "platform/process.hpp"
#include "platform/signals.hpp"

namespace hetero::detail {
namespace {

// The rest doubles with each failure in a row.
constexpr double first_rest_seconds = 1;
constexpr double longest_rest_seconds = 600;

}  // namespace

// The part that lives on the device's thread, and stays there if that is left behind.
struct Device::Inside {
  const Traits traits;
  const DeviceSettings settings;
  std::unique_ptr<Connection> connection;

  Connection& connect() {
    if (!connection) connection = std::make_unique<Connection>(traits, settings);
    return *connection;
  }

  void work(const std::string& key, const PassBuilderFactory& make_builder, Assignment& assignment) noexcept {
    std::unique_ptr<PassBuilder> builder;
    std::optional<Pipeline> pipeline;
    std::optional<std::string> failure;
    try {
      // A CPU device compiles again at launch.
      std::optional<SignalGuard> guard;
      if (traits.info.kind == DeviceKind::cpu) guard.emplace();
      if (!connection || !connection->programs.contains(key))
        throw std::runtime_error("an earlier call failed late");
      builder = make_builder(*connection, *connection->programs[key]);
      pipeline.emplace(*connection, *builder, assignment).run();
    } catch (const std::exception& error) {
      failure = reason_for(error);
    }
    if (pipeline && (failure || pipeline->interrupted())) {
      // A second try, for a driver that refused the first without waiting.
      if (!connection->drain()) connection->drain();
      assignment.await_tasks();
      connection->kept.clear();
    }
    pipeline.reset();
    builder.reset();
    assignment.leave(failure);
    if (failure) connection.reset();
  }

  static std::string reason_for(const std::exception& error) noexcept {
    try {
      return describe(error);
    } catch (const std::bad_alloc&) {
      return "out of memory";  // short enough to need none
    }
  }
};

Device::Device(const Traits& traits, const DeviceSettings& settings)
    : inside_(new Inside{traits, settings, nullptr}) {}

Device::~Device() {
  try {
    if (is_exiting()) {
      // The driver's own objects may be gone, so ours are left to the end of the process.
      static auto& left_behind = *new std::vector<std::shared_ptr<Inside>>;
      left_behind.push_back(inside_);
    } else if (thread_.started()) {
      // A thread that is stuck in the driver gets only a moment.
      const double patience = failure_ ? 1 : inside_->settings.patience;
      thread_.post([inside = inside_] { inside->connection.reset(); });
      thread_.await_idle(now() + std::min(patience, inside_->settings.patience));
    }
  } catch (const std::exception&) {
    // Out of memory: the objects go when the thread does.
  }
}

const Traits& Device::traits() const { return inside_->traits; }
Index Device::memory() const { return inside_->settings.memory_on(traits()); }

Readiness Device::prepare(const std::string& key, const ProgramBuilder& builder,
                          const std::optional<std::stop_token>& wait) {
  std::unique_lock lock(mutex_);
  if (failure_ && (now() < rest_until_ || thread_.busy())) return {std::nullopt, failure_};
  failure_.reset();
  if (!programs_.contains(key)) {
    try {
      programs_.emplace(key, thread_.submit(inside_->settings.patience, [inside = inside_, key, builder] {
        auto program = builder(inside->connect());
        return (inside->connection->programs[key] = std::move(program))->facts();
      }));
    } catch (const Error& no_thread) {
      rest(no_thread.what());
      return {std::nullopt, failure_};
    }
  }
  // The thread can do nothing else while it builds any program.
  for (const auto& [name, pending] : std::map(programs_)) {
    if (wait) {
      lock.unlock();
      pending.wait(*wait);
      lock.lock();
    }
    if (pending.overdue() && !failure_) {
      rest(fmt::format("the driver did not finish a build in {:.3g} s, so the device was given up",
                       inside_->settings.patience));
    }
    if (failure_ || !pending.ready()) return {std::nullopt, failure_};
  }
  try {
    return {programs_.at(key).result.get(), std::nullopt};
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    rest(describe(error));
    return {std::nullopt, failure_};
  }
}

void Device::start(const std::string& key, PassBuilderFactory make_builder,
                   std::shared_ptr<Assignment> assignment) {
  thread_.post([inside = inside_, key, make_builder = std::move(make_builder),
                assignment = std::move(assignment)] { inside->work(key, make_builder, *assignment); });
}

void Device::note_outcome(const std::optional<std::string>& failure) {
  const std::lock_guard lock(mutex_);
  if (failure) return rest(*failure);
  failures_in_a_row_ = 0;
}

void Device::rest(const std::string& failure) {
  failure_ = failure;
  rest_until_ = now() + std::min(std::ldexp(first_rest_seconds, failures_in_a_row_++), longest_rest_seconds);
  programs_.clear();
  if (thread_.started()) thread_.post([inside = inside_] { inside->connection.reset(); });
}

std::shared_ptr<std::byte> Device::pin(std::size_t bytes) {
  {
    const std::lock_guard lock(mutex_);
    if (failure_ || bytes > std::size_t(traits().largest_buffer)) return nullptr;
  }
  const auto allocate = [inside = inside_, bytes] {
    const Connection& connection = inside->connect();
    Mapping* mapping = pin_memory(connection.context, connection.upload_queue, Index(bytes)).release();
    return std::shared_ptr<std::byte>(mapping->data(), [mapping](std::byte*) {
      if (!is_exiting() && !threads_were_lost()) delete mapping;
    });
  };
  try {
    const auto pending = thread_.submit(inside_->settings.patience, allocate);
    return pending.wait() ? pending.result.get() : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace hetero::detail
