#include "opencl/device.hpp"

#include <fmt/format.h>

#include <cmath>

#include "opencl/device_worker.hpp"
#include "opencl/errors.hpp"
#include "platform/process.hpp"

namespace hetero::detail {
namespace {

// The rest doubles with each failure in a row.
constexpr double first_rest_seconds = 1;
constexpr double longest_rest_seconds = 600;
// A program may make new jobs without end.
constexpr std::size_t most_programs = 64;
// How long tidying up waits for a driver that may be stuck.
constexpr double a_moment = 1;

// Pinned memory may outlive its device, so it is given back on a thread that belongs to the process.
void unpin(Mapping* mapping, Clock clock) noexcept try {
  if (is_exiting() || driver_threads_were_lost()) return;
  static DriverThread& thread = *new DriverThread(clock);
  const bool was_busy = thread.busy();
  thread.post([mapping] {
    if (!is_exiting()) delete mapping;
  });
  if (!was_busy) thread.await_idle(a_moment);
} catch (const std::exception&) {
  // With no thread or no memory, it stays pinned.
}

}  // namespace

Device::Device(const Traits& traits, const DeviceSettings& settings)
    : worker_(std::make_shared<DeviceWorker>(traits, settings)),
      thread_(settings.clock, [worker = worker_] { return worker->poll(); }),
      aside_thread_(settings.clock) {}

Device::~Device() {
  try {
    if (is_exiting()) {
      // The driver's own objects may be gone, so ours are left to the end of the process.
      static auto& left_behind = *new std::vector<std::shared_ptr<DeviceWorker>>;
      left_behind.push_back(worker_);
      return;
    }
    for (const auto& [key, build] : builds_aside_) build.wait();
    if (thread_.started()) {
      thread_.post([worker = worker_] { worker->disconnect(std::nullopt); });
      await_tidying();
    }
  } catch (const std::exception&) {
    // Out of memory: the objects go when the thread does.
  }
}

const Traits& Device::traits() const { return worker_->traits; }
const DeviceSettings& Device::settings() const { return worker_->settings; }
Pulse Device::pulse() const { return worker_->pulse(); }

Readiness Device::prepare(const ProgramNeed& program, const std::optional<std::stop_token>& wait) {
  std::unique_lock lock(mutex_);
  if (failure_ && (settings().clock() <= rests_until_ || thread_.busy())) return {std::nullopt, failure_};
  failure_.reset();
  if (const auto aside = wait ? std::nullopt : build_aside(program);
      aside && !aside->ready() && !aside->overdue())
    return {std::nullopt, std::nullopt, true};
  const auto ticket = find_or_build(program);
  if (!ticket || !finish_builds(lock, wait) || !ticket->facts.ready())
    return {std::nullopt, failure_, std::ranges::any_of(builds_, &Build::compiles)};
  const bool busy = ticket.use_count() > 2;  // beside this copy and the table's
  try {
    return {ReadyDevice{this, ticket->facts.result.get(), ticket, busy}, std::nullopt};
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    rest(describe(error));
    return {std::nullopt, failure_};
  }
}

// What goes wrong there goes wrong again in the device's own build, which reports it.
std::optional<Pending<bool>> Device::build_aside(const ProgramNeed& program) try {
  if (!program.builds_aside || settings().cache.empty() || programs_.contains(program.key))
    return std::nullopt;
  if (const auto begun = builds_aside_.find(program.key); begun != builds_aside_.end()) return begun->second;
  if (program.is_cached(*this)) return std::nullopt;
  const auto fill_cache = [traits = traits(), settings = settings(), builder = program.builder,
                           earlier = builds_, watch = aside_thread_.watch()] {
    // NVIDIA makes one context and compiles one program at a time, and this long build must not delay those.
    for (const Build& build : earlier) {
      build.facts.wait();
      watch->restart();
    }
    Connection connection(traits, settings);
    return builder(connection) != nullptr;
  };
  return builds_aside_.emplace(program.key, aside_thread_.submit(settings().patience, fill_cache))
      .first->second;
} catch (const Error&) {
  return std::nullopt;
}

std::shared_ptr<const ProgramTicket> Device::find_or_build(const ProgramNeed& program) {
  const std::string& key = program.key;
  auto found = programs_.find(key);
  if (found == programs_.end()) {
    try {
      if (programs_.size() >= most_programs) evict_a_program();
      const bool compiles = !program.is_cached || !program.is_cached(*this);
      const auto build = [worker = worker_, key, builder = program.builder] {
        return worker->build(key, builder);
      };
      builds_.push_back({thread_.submit(settings().patience, build), compiles});
    } catch (const Error& no_thread) {
      rest(no_thread.what());
      return nullptr;
    }
    found =
        programs_
            .emplace(key,
                     KnownProgram{std::make_shared<ProgramTicket>(ProgramTicket{key, builds_.back().facts})})
            .first;
  }
  found->second.last_use = ++uses_;
  return found->second.ticket;
}

void Device::evict_a_program() {
  const auto oldest = std::ranges::min_element(programs_, {}, [](const auto& entry) {
    return std::pair(entry.second.ticket.use_count() > 1, entry.second.last_use);
  });
  if (oldest->second.ticket.use_count() > 1) return;
  thread_.post([worker = worker_, key = oldest->first] { worker->evict(key); });
  programs_.erase(oldest);
}

// The thread can do nothing else while it builds any program. False if it still does, or has failed.
bool Device::finish_builds(std::unique_lock<std::mutex>& lock, const std::optional<std::stop_token>& wait) {
  while (!failure_ && !builds_.empty()) {
    const Pending<ProgramFacts> build = builds_.front().facts;
    if (build.ready()) {
      builds_.pop_front();
    } else if (build.overdue()) {
      rest(fmt::format("the driver did not finish a build in {:.3g} s, so the device was given up",
                       settings().patience));
    } else if (!wait || wait->stop_requested()) {
      return false;
    } else {
      lock.unlock();
      build.wait(*wait);
      lock.lock();
    }
  }
  return !failure_;
}

void Device::start(const ReadyDevice& ready, DeviceWork work, std::shared_ptr<Assignment> assignment) {
  const std::lock_guard lock(mutex_);
  if (!is_current(*ready.program)) return assignment->leave(failure_.value_or("it failed in another call"));
  thread_.post(
      [worker = worker_, key = ready.program->key, work = std::move(work),
       assignment = std::move(assignment)]() mutable { worker->add(key, std::move(work), assignment); });
}

// A ticket from before the last failure is not.
bool Device::is_current(const ProgramTicket& ticket) const {
  const auto found = programs_.find(ticket.key);
  return found != programs_.end() && found->second.ticket.get() == &ticket;
}

bool Device::still_has(const ReadyDevice& ready) {
  const std::lock_guard lock(mutex_);
  return is_current(*ready.program);
}

void Device::note_outcome(const ReadyDevice& ready, const std::optional<std::string>& failure) {
  const std::lock_guard lock(mutex_);
  // All the steps in flight report the same failure.
  if (!is_current(*ready.program)) return;
  if (failure) return rest(*failure);
  failures_in_a_row_ = 0;
}

void Device::rest(const std::string& failure) {
  rests_until_ = settings().clock() +
                 std::min(std::ldexp(first_rest_seconds, failures_in_a_row_++), longest_rest_seconds);
  failure_ = failure;
  programs_.clear();
  builds_.clear();
  if (thread_.started()) thread_.post([worker = worker_, reason = failure_] { worker->disconnect(reason); });
}

std::shared_ptr<std::byte> Device::pin(std::size_t bytes) {
  {
    const std::lock_guard lock(mutex_);
    if (failure_ || bytes > std::size_t(traits().largest_buffer)) return nullptr;
  }
  const auto allocate = [worker = worker_, bytes] {
    const Connection& connection = worker->connect();
    Mapping* mapping = pin_memory(connection.context, connection.upload_queue, Index(bytes)).release();
    return std::shared_ptr<std::byte>(
        mapping->data(), [mapping, clock = worker->settings.clock](std::byte*) { unpin(mapping, clock); });
  };
  try {
    const auto pending = thread_.submit(settings().patience, allocate);
    return pending.wait() ? pending.result.get() : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

void Device::pin_slots(int devices) {
  if (traits().shares_host_memory || traits().reads_host_memory) return;
  const std::lock_guard lock(mutex_);
  if (failure_ || programs_.empty()) return;
  thread_.submit(settings().patience,
                 [worker = worker_, bytes = slot_bytes_for(traits(), HUGE_VAL, devices)] {
                   Connection& connection = worker->connect();
                   for (StagingSlots* slots : {&connection.upload_slots, &connection.download_slots}) {
                     if (!DriverThread::is_awaited()) slots->try_take(bytes);
                   }
                   return true;
                 });
}

void Device::trim() {
  if (!thread_.started()) return;
  thread_.post([worker = worker_] { worker->trim(); });
  await_tidying();
}

void Device::await_tidying() {
  std::unique_lock lock(mutex_);
  const double seconds = failure_ ? std::min(a_moment, settings().patience) : settings().patience;
  lock.unlock();
  thread_.await_idle(seconds);
}

}  // namespace hetero::detail
