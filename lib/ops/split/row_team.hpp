// A panel on all threads, each with rows of its own, which stay in its cache from column to column.
#pragma once

#include "core/entries.hpp"
#include "ops/split/cpu_team.hpp"
#include "ops/split/lockstep.hpp"

namespace hetero::detail {

template <class T>
class RowTeam : public CpuTile {
 public:
  [[nodiscard]] int threads() const final { return threads_; }

 protected:
  // Each column of the panel takes about so many multiplications.
  RowTeam(const CpuTeam& team, double points)
      : threads_(team.threads_in_lockstep(points)),
        parts_(team.parts_in_lockstep(threads_)),
        lockstep_(threads_, parts_),
        kernel_(team.vectors()) {}

  // No two parts share a cache line.
  [[nodiscard]] Range rows_of(int part, Index rows, Index first = 0) const {
    return part_of(rows, parts_, part, 16).clipped_to({first, rows});
  }

  // y += A * x, and z += adjoint(A) * u, for a column-major block. Either pair may be null.
  void multiply(const Block& a, const T* x, T* y, const T* u = nullptr, T* z = nullptr) const {
    if (!a.empty()) kernel_.multiply({a.data, a.rows, a.cols, a.col_stride}, x, y, u, z);
  }
  void add_dots(const Block& a, const T* u, T* z) const { multiply(a, nullptr, nullptr, u, z); }

  const int threads_;
  const int parts_;
  Lockstep lockstep_;
  const VectorKernel& kernel_;
};

}  // namespace hetero::detail
