#include "ops/gemm/tile_check.hpp"

#include <cmath>
#include <limits>
#include <random>

#include "core/clock.hpp"
#include "core/merge.hpp"

namespace hetero::detail {
namespace {

// Enough for every thread to have some, and short enough that staging never waits long.
constexpr double elements_per_chunk = 1 << 19;
constexpr Index chunk_grain = 96;  // whole slivers for every CPU kernel

template <class T>
using RealOf = decltype(std::abs(T{}));

// Splits `range` so that each part covers about elements_per_chunk, at `cost` elements for each index.
Index chunk_count(Range range, Index cost) {
  return std::clamp<Index>(Index(double(range.size()) * double(cost) / elements_per_chunk), 1,
                           ceil_div(range.size(), chunk_grain));
}

Range chunk_of(Range range, Index chunks, Index index) {
  const Range part = part_of(range.size(), chunks, index, chunk_grain);
  return {range.begin + part.begin, range.begin + part.end};
}

// The sum of sign * value, for each part of a complex number, and of the squares. Independent lanes let the
// compiler use vectors without reordering anything.
template <class Real>
std::pair<Scalar, double> weigh(const Real* values, const Real* signs, Index count, bool complex) {
  constexpr Index lanes = 16;
  std::array<Real, lanes> sums{};
  std::array<Real, lanes> squares{};
  const auto add = [&](Index at, Index lane) {
    sums[lane] += signs[at + lane] * values[at + lane];
    squares[lane] += values[at + lane] * values[at + lane];
  };
  Index at = 0;
  for (; at + lanes <= count; at += lanes) {
    for (Index lane = 0; lane < lanes; ++lane) add(at, lane);
  }
  for (Index lane = 0; at + lane < count; ++lane) add(at, lane);
  Scalar sum = 0;
  double square = 0;
  for (Index lane = 0; lane < lanes; ++lane) {
    sum += complex && lane % 2 == 1 ? Scalar(0, sums[lane]) : Scalar(sums[lane]);
    square += squares[lane];
  }
  return {sum, square};
}

template <class T>
long double norm_of(const Operand& operand, Index outer, Range depth) {
  const T* line = reinterpret_cast<const T*>(operand.data) + outer * operand.outer_stride;
  long double sum = 0;
  for (Index p = depth.begin; p < depth.end; ++p)
    sum += std::norm(std::complex<long double>(line[p * operand.depth_stride]));
  return std::sqrt(sum);
}

}  // namespace

TileCheck::TileCheck(const Problem& problem, const Workload& workload, Scope scope, double input_error,
                     CpuWorker& cpu)
    : problem_(problem), workload_(workload), scope_(scope), input_error_(input_error), cpu_(cpu) {
  problem_.alpha = 1;
  problem_.beta = 0;
  // First as elements, to multiply with; then with each sign under both parts of a complex number, to weigh.
  const Index count = workload.cell[row_axis];
  signs_.resize(2 * count * element_bytes(problem.type));
  std::minstd_rand random(std::uint32_t(std::int64_t(now() * 1e6)));
  with_type(problem.type, [&]<class T>(T) {
    T* signs = reinterpret_cast<T*>(signs_.data());
    for (Index i = 0; i < count; ++i) {
      // Unequal sizes, so that two equal errors cannot cancel.
      const auto sign = RealOf<T>((random() % 2 == 0 ? 1 : -1) * (0.75 + double(random() % 1024) / 2048));
      signs[i] = sign;
      std::fill_n(reinterpret_cast<RealOf<T>*>(signs + count + i), reals_per_element(problem.type), sign);
    }
  });
}

std::pair<const TileCheck::Projection*, Index> TileCheck::find(const Box& box) {
  const std::lock_guard lock(mutex_);
  for (const Projection& projection : projections_) {
    const auto rows = std::ranges::find(projection.rows, box.rows);
    if (rows != projection.rows.end() && projection.depth == box.depth &&
        projection.cols.clipped_to(box.cols) == box.cols) {
      return {&projection, rows - projection.rows.begin()};
    }
  }
  return {nullptr, 0};
}

std::vector<std::shared_ptr<HostTask>> TileCheck::prepare(const Box& tile) {
  if (find(tile).first != nullptr) return {};
  Projection next{{tile.rows}, tile.cols, tile.depth, {}, {}};
  const Index cell = workload_.cell[row_axis];
  const Range all_rows = workload_.whole.rows;
  const auto cell_at = [&](Index row) {
    return all_rows.clipped_to({round_down(row, cell), round_down(row, cell) + cell});
  };
  if (scope_ == Scope::every_tile && tile.rows == cell_at(tile.rows.begin)) {
    // One pass over B serves several whole cells of rows, and all their tiles.
    constexpr Index cells_per_pass = 16;
    const Range band =
        all_rows.clipped_to({round_down(tile.rows.begin, cell * cells_per_pass),
                             round_down(tile.rows.begin, cell * cells_per_pass) + cell * cells_per_pass});
    next.rows.clear();
    for (Index row = band.begin; row < band.end; row = next.rows.back().end)
      next.rows.push_back(cell_at(row));
    next.cols = workload_.whole.cols;
  }
  const Index ranges = std::ssize(next.rows);
  next.of_a.resize(ranges * next.depth.size() * element_bytes(problem_.type));
  next.of_product.resize(ranges * next.cols.size() * element_bytes(problem_.type));

  const std::lock_guard lock(mutex_);
  Projection& projection = projections_.emplace_back(std::move(next));
  const Index parts = chunk_count(tile.depth, tile.rows.size());
  const Index strips = chunk_count(projection.cols, tile.depth.size());
  return {std::make_shared<HostTask>(std::nullopt, tile, int(ranges * parts),
                                     [this, &projection, parts](int chunk) {
                                       project_a(projection, chunk / parts,
                                                 chunk_of(projection.depth, parts, chunk % parts));
                                     }),
          std::make_shared<HostTask>(std::nullopt, tile, int(strips), [this, &projection, strips](int chunk) {
            project_product(projection, chunk_of(projection.cols, strips, chunk));
          })};
}

// The vectors go in as columns, for which the CPU has a kernel that does not pack.
void TileCheck::project_a(Projection& projection, Index range, Range depth) const {
  const Operand a = problem_.a.from(projection.rows[range].begin, depth.begin, problem_.type);
  Problem product = problem_;
  product.m = depth.size();
  product.n = 1;
  product.k = projection.rows[range].size();
  product.a = {a.data, a.depth_stride, a.outer_stride, a.conjugated};
  product.b = {signs_.data(), 1, 1, false};
  product.ldc = projection.depth.size();
  product.c = projection.of_a.data();
  product.c = product.c_at(depth.begin - projection.depth.begin, range);
  cpu_.multiply(product);
}

void TileCheck::project_product(Projection& projection, Range cols) const {
  Problem product = problem_;
  product.m = cols.size();
  product.n = std::ssize(projection.rows);
  product.k = projection.depth.size();
  product.a = problem_.b.from(cols.begin, projection.depth.begin, problem_.type);
  product.b = {projection.of_a.data(), product.k, 1, false};
  product.ldc = projection.cols.size();
  product.c = projection.of_product.data();
  product.c = product.c_at(cols.begin - projection.cols.begin, 0);
  cpu_.multiply(product);
}

bool TileCheck::plausible(const Box& part, const std::byte* product, Index ld) {
  const auto [projection, range] = find(part);
  const Index at = range * projection->cols.size() + part.cols.begin - projection->cols.begin;
  const std::byte* first = projection->of_product.data() + at * element_bytes(problem_.type);
  return with_type(problem_.type, [&]<class T>(T) {
    using Real = RealOf<T>;
    // Rounding errors add up like a random walk, so they stay well below this for all but special inputs.
    const double relative =
        8 * input_error_ + 4 * std::numeric_limits<Real>::epsilon() *
                               (4 + std::sqrt(double(part.depth.size() + part.rows.size())));
    const auto* signs = reinterpret_cast<const Real*>(signs_.data() + signs_.size() / 2);
    for (Index j = 0; j < part.cols.size(); ++j) {
      const auto [sum, squares] =
          weigh(reinterpret_cast<const Real*>(product + j * ld * sizeof(T)), signs,
                part.rows.size() * reals_per_element(problem_.type), is_complex(problem_.type));
      const Scalar expected = reinterpret_cast<const T*>(first)[j];
      if (!std::isfinite(squares) || !(std::abs(sum - expected) <= relative * std::sqrt(squares)))
        return false;
    }
    return true;
  });
}

bool within_rounding(const Problem& problem, double input_error, const std::byte* product, Index ld,
                     const std::byte* right) {
  const Box part = problem.whole();
  return with_type(problem.type, [&]<class T>(T) {
    using Limits = std::numeric_limits<RealOf<T>>;
    const auto steps = static_cast<long double>(2 * part.depth.size() + 4);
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
        const long double flushed = steps * Limits::min() * (1 + row_norms[i] + col_norm);
        if (!(std::abs(found - own) <= (4 * input_error + steps * Limits::epsilon()) * size + flushed))
          return false;
      }
    }
    return true;
  });
}

bool has_nonzero(const Lines& lines) {
  for (Index line = 0; line < lines.count; ++line) {
    const std::byte* first = lines.data + line * lines.pitch;
    if (std::any_of(first, first + lines.bytes, [](std::byte byte) { return byte != std::byte{0}; }))
      return true;
  }
  return false;
}

bool TileCheck::merge(const Problem& target, const Box& part, const std::byte* product, Index ld) {
  const Index element = element_bytes(problem_.type);
  std::vector<std::byte> right;
  if (found_wrong_ || !plausible(part, product, ld)) {
    Problem again = problem_.part(part);
    right.resize(again.m * again.n * element);
    again.c = right.data();
    again.ldc = again.m;
    cpu_.multiply(again);
    if (!found_wrong_ && !within_rounding(again, input_error_, product, ld, right.data()))
      found_wrong_ = true;
    if (found_wrong_ || scope_ == Scope::every_tile) std::tie(product, ld) = std::pair(right.data(), again.m);
  }
  detail::merge(target.part(part), product, ld);
  return has_nonzero({product, part.rows.size() * element, part.cols.size(), ld * element});
}

}  // namespace hetero::detail
