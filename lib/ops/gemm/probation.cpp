#include "ops/gemm/probation.hpp"

#include <cmath>
#include <limits>

#include "core/merge.hpp"

namespace hetero::detail {
namespace {

template <class T>
long double norm_of(const Block& operand, Index outer, Range depth) {
  std::vector<T> line(depth.size());
  copy(operand.part({outer, outer + 1}, depth).transposed(),
       {type_of<T>, reinterpret_cast<std::byte*>(line.data()), depth.size(), 1});
  long double sum = 0;
  for (const T value : line) sum += std::norm(std::complex<long double>(value));
  return std::sqrt(sum);
}

// `right` is the CPU's plain product.
bool within_rounding(const Problem& problem, double extra_error, const std::byte* product, Index ld,
                     const std::byte* right) {
  const Box part = problem.whole();
  return with_type(problem.type, [&]<class T>(T) {
    using Limits = std::numeric_limits<decltype(std::abs(T{}))>;
    const auto terms = static_cast<long double>(2 * part.depth.size() + 4);
    std::vector<long double> row_norms(part.rows.size(), -1);
    for (Index j = 0; j < part.cols.size(); ++j) {
      const long double col_norm = norm_of<T>(problem.b, j, part.depth);
      for (Index i = 0; i < part.rows.size() && std::isfinite(col_norm); ++i) {
        const std::complex<long double> found = reinterpret_cast<const T*>(product)[i + j * ld];
        const std::complex<long double> own = reinterpret_cast<const T*>(right)[i + j * part.rows.size()];
        if (found == own) continue;
        if (row_norms[i] < 0) row_norms[i] = norm_of<T>(problem.a, i, part.depth);
        // By Cauchy-Schwarz this bounds every partial sum. Near overflow, or with a NaN, any result is fair.
        const long double size = row_norms[i] * col_norm;
        if (!(size < Limits::max() / 4) || !(row_norms[i] + col_norm < Limits::max() / 4)) continue;
        // A device may flush denormals, in its inputs as well.
        const long double flushed = terms * Limits::min() * (1 + row_norms[i] + col_norm);
        if (!(std::abs(found - own) <= (4 * extra_error + terms * Limits::epsilon()) * size + flushed))
          return false;
      }
    }
    return true;
  });
}

}  // namespace

void Probation::Trial::note(const Lines& result) {
  for (Index line = 0; line < result.count && !is_evidence; ++line) {
    const std::byte* first = result.data + line * result.pitch;
    if (std::any_of(first, first + result.bytes, [](std::byte byte) { return byte != std::byte{0}; }))
      is_evidence = true;
  }
}

Probation::Trial* Probation::begin(const Box& tile, const Extent& launch) {
  return every_tile_ || !verdict_.trusts(launch) ? &trials_.emplace_back(tile, launch) : nullptr;
}

void Probation::merge(Trial& trial, const Problem& target, const std::byte* product, Index ld,
                      bool in_doubt) {
  const Index element = element_bytes(target.type);
  std::vector<std::byte> right;
  if (in_doubt || found_wrong_) {
    right.resize(target.m * target.n * element);
    const Problem again = target.product_into(right.data());
    cpu_.multiply(again);
    if (!found_wrong_ && !within_rounding(again, extra_error_, product, ld, right.data())) blame();
    if (merges_own_result()) std::tie(product, ld) = std::pair(right.data(), again.m);
  }
  detail::merge(target, product, ld);
  trial.note({product, target.m * element, target.n, ld * element});
}

void Probation::confirm(const Box& piece) {
  if (found_wrong_) {
    if (every_tile_) throw std::runtime_error("check=on found a wrong result");
    verdict_.reject();
    verdict_.save();
    throw std::runtime_error("the check of a kernel's first tiles found a wrong result");
  }
  const auto ends_with_piece = [&](Axis axis) { return piece[axis].end == trials_.front().tile[axis].end; };
  if (trials_.empty() || !std::ranges::all_of(all_axes, ends_with_piece)) return;
  if (trials_.front().is_evidence && !verdict_.trusts(trials_.front().launch))
    verdict_.trust(trials_.front().launch);
  trials_.pop_front();
  verdict_.save();
}

}  // namespace hetero::detail
