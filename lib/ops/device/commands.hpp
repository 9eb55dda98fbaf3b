// A routine as a device will run it. Its blocks lie in that device's buffers, but for those that are called
// `host`.
#pragma once

#include <bit>
#include <list>
#include <variant>

#include "opencl/device.hpp"
#include "ops/dense/backend.hpp"

namespace hetero::detail {

namespace command {

// Each of these two fits a staging slot.
struct Upload {
  Block host;
};
struct Download {
  Block host;
  Block from;
};

struct Combine {
  Scalar alpha;
  Block from;
  Direction direction = Direction::forwards;
};
struct SetIdentity {
  Index first_row;
};
struct Update {
  double alpha;
  Block a;
  Block b;
  bool adds;
};
// For a result too small to occupy the device. Slices of k are summed apart, side by side.
struct SlicedUpdate : Update {
  Block sums;
};
// One stretch of k of one tile, by gemm's kernels. The last stretch takes the sum to the result.
struct PackedUpdate : Update {
  const ProgramFacts* kernel;
  bool is_first;
  bool is_last;
  bool is_judged_by_norm;
};
struct Substitute {
  TriangleProblem::Way way;
  Block t;
};
struct SwapRows {
  Range rows;
  Direction direction;
};
// It leaves the rows where they lie.
struct FactorLuPanel {};
struct FactorCholeskyBlock {};
struct FactorQrPanel {
  Block tau;
  Block boards;
};
struct UnpackReflectors {
  Block factors;
  Block tau;
  Block s;
};
struct FactorLdlPanel : LdlPanel {
  Block offers;
};
struct ReducePanel : ReductionPanel {
  Block sums;
};

}  // namespace command

struct Command {
  std::variant<command::Upload, command::Download, command::Combine, command::SetIdentity, command::Update,
               command::SlicedUpdate, command::PackedUpdate, command::Substitute, command::SwapRows,
               command::FactorLuPanel, command::FactorCholeskyBlock, command::FactorQrPanel,
               command::UnpackReflectors, command::FactorLdlPanel, command::ReducePanel>
      what;
  Block result;  // with `tau`, all that it writes of the routine's own matrices
  int launches = 1;
  double flops = 0;
  Block tau{};
  double seconds = 0;  // a guess
  bool skips_after_bad_pivot = false;
};

// What a routine has found so far, as kernels/opencl/dense/matrix.cl lays it out.
class DeviceState {
 public:
  explicit DeviceState(Index pivots) : words_(first_pivot + pivots) {}

  [[nodiscard]] std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(words_)); }
  [[nodiscard]] Index info() const { return words_[0]; }
  [[nodiscard]] double flops_redone() const { return std::bit_cast<float>(words_[1]); }
  [[nodiscard]] std::span<std::int32_t> pivots() { return std::span(words_).subspan(first_pivot); }

 private:
  static constexpr Index first_pivot = 2;

  std::vector<std::int32_t> words_;
};

struct Recording {
  Recording(Type element_type, ProgramFacts gemm_kernels)
      : type(element_type), gemm(std::move(gemm_kernels)) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  const Type type;
  const ProgramFacts gemm;
  std::list<Command> commands;
  double seconds = 0;
  Index transfers = 0;
  Index downloads = 0;
  double product_flops = 0;
  double converted_flops = 0;  // those of them whose method converts

  // The bytes of its buffers.
  std::vector<Index> matrix_bytes;
  Index transfer_bytes = 0;             // of each that a transfer passes through
  Index panel_rows = 0;                 // of the tallest LU panel
  std::array<Index, 2> packed_bytes{};  // of A and of B
  Index sums_bytes = 0;
  Index scratch_bytes = 0;
};

}  // namespace hetero::detail
