// A routine on the device backend, as a transaction: if the device fails at any point, or its result is in
// doubt, the caller's matrices are left so that the split backend can do the rest.
//
// A download can die half way. So the matrices that a routine updates are copied aside while the device
// computes. One that is updated by columns need not be: each piece that comes down holds whole columns, which
// are then finished. Nor need one that has a source, from which the split backend can begin again.
#pragma once

#include "cpu/workspace.hpp"
#include "executor/call.hpp"
#include "ops/device/replay.hpp"
#include "ops/routine/misfit.hpp"

namespace hetero::detail {

class Transaction {
 public:
  // `gemm` and `dense` are those two programs on the device that has this place in the report.
  Transaction(Call& call, const Routine& routine, const Workers& workers, const ReadyDevice& gemm,
              ReadyDevice dense, int place);

  // Its info; nothing if the device has not finished it, or never began for lack of memory on either side.
  std::optional<Index> run();

  // After run() has given nothing: what is left for the split backend.
  [[nodiscard]] Matrices rest() const;
  // Once that has given this info. If the device's result was in doubt, the CPU's shows who was at fault.
  void judge(Index info);

 private:
  [[nodiscard]] bool keeps_columns() const { return is_by_columns_ && routine_.sources[1].empty(); }
  [[nodiscard]] bool fits_the_link() const;
  [[nodiscard]] ReplayRecipe record() const;
  [[nodiscard]] std::shared_ptr<HostTask> copy_aside();
  void put_back();
  bool take_pivots(DeviceState& state) const;
  [[nodiscard]] bool can_be_tested(Index info) const;
  [[nodiscard]] Misfit misfit(Index info);
  void trust();
  void book(WorkerOutcome done, double part, double flops_redone = 0);

  Call& call_;
  const Routine& routine_;
  const int pool_threads_;
  const int threads_;
  const ReadyDevice& gemm_;
  const ReadyDevice dense_;
  const int place_;
  const bool is_by_columns_;  // the second matrix is
  // What the verdict knows this call by.
  const Extent size_;
  const std::string use_;
  const bool is_first_of_its_kind_;
  // Both backends' results get the same random vector. With another, only one's squares might overflow.
  const std::uint32_t seed_;

  std::shared_ptr<const Recording> recording_;
  Workspaces workspaces_;
  std::optional<Workspaces::Lease> aside_;
  Matrices given_;  // where they are as they were given
  Index finished_cols_ = 0;
  std::optional<Misfit> doubt_;
  bool has_unproved_pivot_ = false;
};

}  // namespace hetero::detail
