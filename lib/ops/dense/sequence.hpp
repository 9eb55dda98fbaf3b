// The steps of one routine, in order: products and triangles, which are split, and the CPU's own tasks.
#pragma once

#include "cpu/cpu_worker.hpp"
#include "executor/call.hpp"
#include "ops/dense/task.hpp"
#include "ops/gemm/method.hpp"
#include "ops/triangle/substituter.hpp"

namespace hetero::detail {

// More would gain little, and each needs memory.
inline constexpr int most_task_threads = 64;

class Sequence {
 public:
  struct Setup {
    Type type = Type::f64;
    Index order = 0;  // of the triangle or the factors; 0 if the routine has none
    Start start = Start::no_devices;
    bool checks = false;
    bool is_split_fixed = false;
    Trace* trace = nullptr;
    Emulation emulation = Emulation::off;
  };

  // Nothing is written before the first progress is reported, and only steps do that. Once one has, a lack of
  // memory only slows the others down, unless it strikes in the middle of a product.
  Sequence(Call& call, CpuWorker& cpu, const Setup& setup);

  // C = alpha * A * B + beta * C. The CPU does `task` first while the devices begin, so neither may write
  // what the other uses. Either may be empty.
  void multiply(Scalar alpha, const Block& a, const Block& b, Scalar beta, const Block& c,
                Task* task = nullptr);
  // Splits B's columns among the workers. False, with nothing done, if there is no memory to begin with.
  [[nodiscard]] bool split_by_columns(const TriangleProblem& problem);
  void run(Task& task);
  void run(Task&& task) { run(task); }
  void scale(Scalar factor, const Block& block);

  // While the result or a part of it lives, devices upload each of its entries only once. So an entry that a
  // product has read must not change before another reads it.
  [[nodiscard]] Block keep(Block block) const;

  // Whether every device has room to keep it.
  [[nodiscard]] bool devices_hold(const Block& block) const;

  // Whether every device has room for a triangle of this order, and for some columns beside it.
  [[nodiscard]] bool devices_hold_triangle(Index order) const;

  // A fixed split gives the devices their share of even a small matrix.
  [[nodiscard]] bool must_split() const { return setup_.is_split_fixed && team_.has_devices; }
  // Whether a product can get on while the CPU does a task.
  [[nodiscard]] bool has_devices() const { return team_.has_devices; }
  // Whether one of them emulates wide products of this depth.
  [[nodiscard]] bool devices_emulate(Index depth) const {
    return team_.emulates && depth >= emulated_products(setup_.type, setup_.emulation).least_size[depth_axis];
  }
  [[nodiscard]] int threads() const { return std::min(team_.threads, most_task_threads); }
  [[nodiscard]] int core_speed_ratio() const { return cpu_.core_speed_ratio(); }
  // The side of the diagonal blocks, which the CPU solves with and factors.
  [[nodiscard]] Index block_size() const { return block_size_; }

  CpuWorker& cpu() { return cpu_; }
  [[nodiscard]] const StripKernel& strips() const { return cpu_.strips(setup_.type); }

  // Each thread of the running task has one.
  [[nodiscard]] Substituter substituter(int thread) const {
    return {cpu_, setup_.type, block_size_, scratch_.data() + thread * scratch_bytes()};
  }

 private:
  [[nodiscard]] Index choose_block_size() const;
  [[nodiscard]] Index scratch_bytes() const { return Substituter::scratch_bytes(setup_.type, block_size_); }
  template <class Place>
  bool split(Work& work, const Box& whole, double flops, Task* task, const Place& place);
  void run_here(Task& task);
  void book(const Task& task) { book(task.result, 0, task.flops, task.began(), task.ended()); }
  void book(const Block& result, Index depth, double flops, double start, double end);

  Call& call_;
  CpuWorker& cpu_;
  const Setup setup_;
  const Call::Team team_;
  const Index block_size_;
  const Workspaces::Lease scratch_;
};

}  // namespace hetero::detail
