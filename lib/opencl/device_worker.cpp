#include "opencl/device_worker.hpp"

#include "opencl/errors.hpp"

namespace hetero::detail {
namespace {

// A step keeps the first claim for this long. So short ones go through in order, which staggers their
// uploads and downloads, and none waits for a long one to end.
constexpr double turn_seconds = 5e-3;
// With a core of its own, the thread waits awake: this long for the driver, and this long for the next step.
constexpr double longest_spin = 5e-3;
constexpr double longest_linger = 200e-6;

std::optional<std::string> reason_for(const std::exception& error) noexcept {
  try {
    return describe(error);
  } catch (const std::bad_alloc&) {
    return "out of memory";  // short enough to need none
  }
}

}  // namespace

Connection& DeviceWorker::connect() {
  if (!connection_) connection_ = std::make_unique<Connection>(traits, settings);
  return *connection_;
}

ProgramFacts DeviceWorker::build(const std::string& key, const ProgramBuilder& builder) {
  // The steps in flight stand still meanwhile, which is no silence until the build is overdue.
  is_building_ = true;
  const auto end_build = [](DeviceWorker* worker) {
    ++worker->signs_of_life_;
    worker->is_building_ = false;
  };
  const std::unique_ptr<DeviceWorker, decltype(end_build)> afterwards(this);
  std::shared_ptr<Program> program = builder(connect());
  return (connection_->programs[key] = std::move(program))->facts();
}

void DeviceWorker::evict(const std::string& key) {
  if (connection_) connection_->programs.erase(key);
}

void DeviceWorker::add(const std::string& key, DeviceWork work,
                       const std::shared_ptr<Assignment>& assignment) noexcept {
  try {
    if (!connection_ || !connection_->programs.contains(key))
      throw std::runtime_error("it failed in another call");
    waiting_.push_back({assignment, connection_->programs[key], std::move(work)});
    has_own_core_ = assignment->has_own_core();
    last_moved_ = now();
  } catch (const std::exception& error) {
    assignment->leave(reason_for(error));
  }
}

double DeviceWorker::poll() noexcept {
  try {
    release_finished();
    admit();
    if (advance()) {
      last_moved_ = now();
      return 0;
    }
  } catch (const std::exception& error) {
    disconnect(reason_for(error));
  }
  const double seconds = seconds_to_sleep();
  if (seconds == 0) spin_once();
  return seconds;
}

void DeviceWorker::release_finished() {
  for (auto* clients : {&running_, &waiting_}) {
    clients->remove_if([this](Client& client) {
      if (client.assignment->wanted()) return false;
      if (client.pipeline && client.pipeline->interrupted()) {
        client.pipeline->unmap_all();
        drain();
      }
      client.pipeline.reset();
      client.assignment->leave(std::nullopt);
      return true;
    });
  }
  if (running_.empty()) guard_.reset();
}

// A step that only waits for its other workers gives way. Else two could each hold the device that the other
// needs.
bool DeviceWorker::make_room_for(Index bytes) {
  for (const Client& client : running_) bytes += client.work.device_bytes;
  for (auto client = running_.begin(); client != running_.end() && bytes > settings.memory_on(traits);) {
    const auto candidate = client++;
    if (!candidate->pipeline->has_run_dry()) continue;
    bytes -= candidate->work.device_bytes;
    candidate->pipeline.reset();
    waiting_.splice(waiting_.end(), running_, candidate);
  }
  return running_.empty() || bytes <= settings.memory_on(traits);
}

// In the order of their coming, while their buffers fit.
void DeviceWorker::admit() {
  while (!waiting_.empty() && make_room_for(waiting_.front().work.device_bytes)) {
    Client& next = waiting_.front();
    // A CPU device compiles again at launch.
    if (traits.info.kind == DeviceKind::cpu && !guard_) guard_.emplace();
    if (next.work.begins_call) connection_->buffers.begin_call();
    next.pipeline = std::make_unique<Pipeline>(*connection_, next.work.passes(*connection_, *next.program),
                                               *next.assignment);
    next.turn_began = now();
    running_.splice(running_.end(), waiting_, waiting_.begin());
  }
}

bool DeviceWorker::advance() {
  if (running_.empty()) return false;
  bool moved = false;
  bool driver_answered = false;
  bool waits_for_driver = false;
  auto served = running_.end();
  for (auto client = running_.begin(); client != running_.end(); ++client) {
    const Pipeline::Round round = client->pipeline->advance();
    moved |= round.moved;
    driver_answered |= round.completed;
    waits_for_driver |= client->pipeline->waits_for_driver();
    if (round.launched && now() - client->turn_began > turn_seconds) served = client;
  }
  if (served != running_.end()) {
    served->turn_began = now();
    running_.splice(running_.end(), running_, served);
  }
  if (driver_answered || !waits_for_driver) ++signs_of_life_;
  return moved;
}

double DeviceWorker::seconds_to_sleep() const {
  constexpr double shortest_sleep = 50e-6;
  constexpr double longest_sleep = 1e-3;
  constexpr double until_woken = 3600;
  const double quiet = now() - last_moved_;
  if (has_own_core_ && quiet < (running_.empty() ? longest_linger : longest_spin)) return 0;
  // The longer nothing has happened, the less a little more delay matters.
  return running_.empty() ? until_woken : std::clamp(quiet / 8, shortest_sleep, longest_sleep);
}

void DeviceWorker::trim() noexcept {
  poll();
  if (!connection_) return;
  connection_->buffers.trim();
  connection_->upload_slots.trim();
  connection_->download_slots.trim();
}

// Twice, for a driver that refused the first time without waiting.
void DeviceWorker::drain() const {
  if (!connection_->drain()) connection_->drain();
}

void DeviceWorker::disconnect(const std::optional<std::string>& reason) noexcept {
  if (!running_.empty()) drain();
  running_.splice(running_.end(), waiting_);
  for (Client& client : running_) {
    client.pipeline.reset();
    client.assignment->leave(reason);
  }
  running_.clear();
  guard_.reset();
  connection_.reset();
}

}  // namespace hetero::detail
