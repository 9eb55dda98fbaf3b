// Substitution on one of the CPU's threads. Multiplying by an inverted diagonal block would be quicker, but
// is not backward stable.
#pragma once

#include "cpu/cpu_worker.hpp"
#include "ops/dense/triangle_problem.hpp"

namespace hetero::detail {

class Substituter {
 public:
  // The scratch memory holds a diagonal block, and then strips of that many terms.
  static constexpr Index strips_width_bytes = 512;
  static Index scratch_bytes(Type type, Index block_size) {
    return Block::padded_bytes(type, block_size, block_size) + (block_size + 1) * strips_width_bytes;
  }

  Substituter(CpuWorker& cpu, Type type, Index block_size, std::byte* scratch)
      : cpu_(cpu),
        kernel_(cpu.strips(type)),
        block_size_(block_size),
        diagonal_(scratch),
        strips_{scratch + Block::padded_bytes(type, block_size, block_size),
                (block_size + 1) * kernel_.term_bytes} {}

  [[nodiscard]] std::byte* diagonal_scratch() const { return diagonal_; }
  [[nodiscard]] Strips strips() const { return strips_; }
  // The columns that the strips hold at once.
  [[nodiscard]] Index width() const { return strips_width_bytes / kernel_.term_bytes * kernel_.lanes; }

  // Copies a diagonal block to where this thread's cache can hold it. One copy for all threads would keep the
  // others waiting, and each would fetch it all the same.
  void load(const Block& t) const;
  // For a problem whose T is the block that was loaded last.
  void apply(const TriangleProblem& problem) const;

  // For a triangle of any order. A lack of memory only slows it down.
  void run(const TriangleProblem& problem, const Pause& pause) const;

 private:
  CpuWorker& cpu_;
  const StripKernel& kernel_;
  Index block_size_;
  std::byte* diagonal_;
  Strips strips_;
};

}  // namespace hetero::detail
