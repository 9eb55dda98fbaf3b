// The backend for matrices that stay in one device's memory. It only records commands, which the device's own
// thread replays with no wait for the host. Each part of a matrix goes up just before its first use, and
// comes down just after its last change, so most of the copying hides behind the arithmetic.
#pragma once

#include "ops/device/commands.hpp"
#include "ops/device/dense_variant.hpp"

namespace hetero::detail {

// A guess from the data sheet, for its products of this type.
double flops_per_second(const ReadyDevice& gemm, Type type);

class DeviceBackend final : public Backend {
 public:
  // `gemm` and `dense` are those two programs on one device. A transfer has at most `slot_bytes`, or one
  // line.
  DeviceBackend(const ReadyDevice& gemm, const ProgramFacts& dense, Type type, Index slot_bytes);

  [[nodiscard]] const std::shared_ptr<Recording>& recording() const { return recording_; }

  // A column-major matrix, with a buffer of its own.
  Block new_matrix(Index rows, Index cols);
  // These two cross the link in parts, each of whole columns or else of whole rows. `matrix` has the host's
  // size and triangle.
  void bring(const Block& host, Axis whole, const Block& matrix);
  void take_back(const Block& host, Axis whole, const Block& matrix);
  // Between two runs of an algorithm, so that the second uses the same buffers.
  void release_temporaries() { temporaries_in_use_ = 0; }

  [[nodiscard]] Index panel_width(Panel kind, const Block& matrix, Index col) const override;
  [[nodiscard]] Index reflectors_per_block(Index count) const override;
  // OpenCL's queues have no priorities, so a panel's launches would only wait behind the product's.
  [[nodiscard]] bool looks_ahead() const override { return false; }
  [[nodiscard]] Blocking blocking(const TriangleProblem& problem) const override;
  Block temporary(const Block& like) override;

  void multiply(const Product& product) override;
  void substitute(const TriangleProblem& problem) override;
  void swap_rows(const Block& block, Range rows, Direction direction) override;
  void scale(Scalar factor, const Block& block) override;
  void copy(const Block& from, const Block& to, Direction direction) override;
  void set_identity(const Block& block, Index first_row) override;
  void unpack_reflectors(const Block& factors, const Block& tau, const Block& v, const Block& s) override;
  void factor_lu_panel(const Block& matrix, Range cols, const Product& beside) override;
  void factor_cholesky_panel(const Block& lower, Range cols, const Product& beside) override;
  void factor_qr_panel(const Block& panel, const Block& tau, const Product& beside) override;
  void factor_ldl_panel(const LdlPanel& panel) override;
  void reduce_panel(const ReductionPanel& panel) override;
  [[nodiscard]] bool stop_if_pivot_was_bad() override;

 private:
  [[nodiscard]] std::vector<Box> parts_of(const Block& host, Axis whole) const;
  [[nodiscard]] Index tile_side(const ProgramFacts& kernel) const;
  // These two give a matrix in a buffer that grows to hold it. Scratch lasts for one command.
  Block in_buffer(int buffer, Index rows, Index cols);
  Block scratch(Index rows, Index cols);
  void multiply_in_place(const Product& product);
  void multiply_packed(const Product& product, const ProgramFacts& kernel);
  // After the uploads that it needs.
  void record(Command command, std::initializer_list<const Block*> read = {});
  void upload_for(const Block& block);
  void count_transfer(Command& command, const Block& host);

  const Device& device_;
  const Type type_;
  const Index slot_bytes_;
  const DenseVariant variant_;
  const double flops_per_second_;
  const std::shared_ptr<Recording> recording_;
  std::list<Command> unsent_;
  std::optional<int> scratch_;
  std::vector<int> temporaries_;
  std::size_t temporaries_in_use_ = 0;
  bool skips_after_bad_pivot_ = false;
};

}  // namespace hetero::detail
