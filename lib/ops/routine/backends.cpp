#include "ops/routine/backends.hpp"

#include "ops/dense/lu.hpp"
#include "ops/device/dense_kernels.hpp"
#include "ops/device/device_backend.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/routine/transaction.hpp"
#include "ops/split/split_backend.hpp"

namespace hetero::detail {
namespace {

// An OpenCL CPU device alone is never faster than it is beside the pool.
bool may_be_faster_alone(const Device& device) { return device.traits().info.kind != DeviceKind::cpu; }

std::vector<ProgramNeed> programs_for(Type type) {
  return {gemm_program({type, Precision::strict}), dense_program(type)};
}

// Such a matrix then goes up once: in two products, as both operands, or as its own mirror image.
void keep_what_is_read_twice(std::span<const Product> products, std::vector<KeptHandle>& kept) {
  std::vector<Block> operands;
  for (const Product& product : products) operands.insert(operands.end(), {product.a, product.b});
  for (const Block& operand : operands) {
    const Lines lines = operand.lines();
    const bool is_read_twice = operand.triangle || std::ranges::count(operands, lines, &Block::lines) > 1;
    // A single line has no one layout.
    if (is_read_twice && operand.rows > 1 && operand.cols > 1 && !handle_of(lines, kept))
      kept.push_back(std::make_shared<KeptMatrix>(KeptMatrix{lines, true}));
  }
}

double seconds_on_cpu(const Routine& routine, int threads) {
  // With few right-hand sides, the CPU too waits for memory.
  const double bytes = double(routine.a().lines().total_bytes()) + routine.streamed_bytes;
  return 1.5 * routine.flops * seconds_per_flop(routine.a().type) / threads + bytes / 40e9;
}

// The choice between the split backend and the fastest device, by the routing that products use.
class Contest {
 public:
  Contest(SharedModel& model, const Call& call, const Workers& workers, const Routine& routine)
      : model_(model), flops_(routine.flops) {
    const Type type = routine.a().type;
    double rate = 0;
    for (std::size_t index = 0; index < workers.devices.size(); ++index) {
      const ReadyDevice& ready = workers.devices[index];
      if (!may_be_faster_alone(*ready.device) || flops_per_second(ready, type) <= rate) continue;
      rate = flops_per_second(ready, type);
      device_ = index;
    }
    if (!device_) return;

    const int threads = call.threads_beside(workers);
    names_ = fmt::format("CPU x{}", threads);
    for (const ReadyDevice& ready : workers.devices) names_ += " + " + ready.device->traits().key();
    const Box box{{0, routine.a().rows}, {0, routine.matrices[routine.result].cols}, {0, routine.order()}};
    shape_ = ShapeClass::of(fmt::format("{}-{}{}{}", type_name(type), routine.name,
                                        routine.kept ? "+kept" : "", call.settings().check ? "+checked" : ""),
                            {.whole = box, .work_per_point = flops_ / box.volume()});
    const double launch_seconds = double(routine.order()) * routine.launches_per_column * 5e-6 + 300e-6;
    double bytes = routine.kept ? -double(routine.a().lines().total_bytes()) : 0;
    for (std::size_t index = 0; index < routine.matrices.size(); ++index) {
      const bool crosses_twice = routine.changes(index) && routine.uses[index] != Routine::Use::written;
      bytes += (crosses_twice ? 2 : 1) * double(routine.matrices[index].lines().total_bytes());
    }
    if (!model.prefers_device(
            names_, shape_, flops_,
            {seconds_on_cpu(routine, threads),
             launch_seconds + bytes / 20e9 + flops_ / rate + routine.streamed_bytes / 400e9}))
      device_.reset();
  }

  // Its index among the workers' devices, if one won.
  [[nodiscard]] std::optional<std::size_t> device() const { return device_; }

  // For a call that ran where it was meant to.
  void learn(double seconds) const {
    if (!names_.empty()) model_.learn_route(names_, shape_, flops_, device_.has_value(), seconds);
  }

 private:
  SharedModel& model_;
  const double flops_;
  std::optional<std::size_t> device_;
  std::string names_;
  ShapeClass shape_;
};

}  // namespace

Workers workers_for(Call& call, Type type, Start start) {
  return call.find_workers(gemm_program({type, Precision::strict}), start);
}

Index run_on_a_backend(Call& call, SharedModel& model, CpuWorker& cpu, const Routine& routine, Start start) {
  const Type type = routine.a().type;
  // Unlike a product, a routine that has begun cannot be joined by a device.
  if (start == Start::in_background)
    call.await_start(programs_for(type), seconds_on_cpu(routine, call.most_threads()));
  const Workers workers = workers_for(call, type, start);
  SplitBackend split(call, cpu, workers, type, routine.order(), routine.pivots, {routine.kept});
  if (!routine.changes(0) && !routine.changes(1) && !routine.changes(2)) return 0;
  if (const Index info = routine.divides_by_diagonal ? first_zero_pivot(routine.a()) : 0) return info;

  const bool is_automatic = call.split().is_automatic();
  std::optional<Contest> contest;
  std::optional<std::size_t> device;
  if (routine.flops > 0 && !workers.devices.empty())
    device =
        is_automatic ? contest.emplace(model, call, workers, routine).device() : call.only_device(workers);

  const double began = now();
  std::optional<Transaction> transaction;
  if (device) {
    const ReadyDevice& gemm = workers.devices[*device];
    Readiness dense =
        gemm.device->prepare(dense_program(type), is_automatic ? std::nullopt : std::optional(call.stop()));
    if (dense.ready && dense.ready->facts.verdict && gemm.device->still_has(gemm)) {
      const auto info =
          transaction
              .emplace(call, routine, workers, gemm, std::move(*dense.ready), workers.places[1 + *device])
              .run();
      if (info && contest) contest->learn(now() - began);
      if (info) return *info;
    }
  }
  for (std::size_t index = 0; index < routine.sources.size(); ++index) {
    if (!routine.sources[index].empty())
      split.copy(routine.sources[index], routine.matrices[index], Direction::forwards);
  }
  routine.algorithm(split, transaction ? transaction->rest() : routine.matrices);
  if (transaction) transaction->judge(split.info());
  if (contest && !device) contest->learn(now() - began);
  return split.info();
}

void run_products(Call& call, CpuWorker& cpu, std::span<const Product> products, std::vector<KeptHandle> kept,
                  Start start) {
  const Type type = products.front().c.type;
  const Workers workers = workers_for(call, type, start);
  if (workers.may_have_devices()) keep_what_is_read_twice(products, kept);
  SplitBackend split(call, cpu, workers, type, 0, {}, std::move(kept));
  for (const Product& product : products) split.multiply(product);
}

void start_backends_early(Executor& executor, Type type) { executor.start_early(programs_for(type)); }

void prepare_device_backend(Executor& executor, Type type) {
  ProgramNeed need = dense_program(type);
  need.obstacle = [obstacle = need.obstacle](const Device& device) {
    return may_be_faster_alone(device) ? obstacle(device) : "it is a CPU";
  };
  executor.prepare(need);
}

}  // namespace hetero::detail
