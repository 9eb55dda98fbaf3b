#include "ops/gemm/tile_check.hpp"

#include <cmath>
#include <limits>
#include <random>

#include "core/clock.hpp"
#include "core/entries.hpp"

namespace hetero::detail {
namespace {

// Enough for every thread to have some, and short enough that staging never waits long.
constexpr double elements_per_chunk = 1 << 19;
constexpr Index chunk_grain = 96;  // whole slivers for every CPU kernel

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

}  // namespace

TileCheck::TileCheck(const Problem& problem, const Box& whole, Index cell_rows, const Probation& probation,
                     CpuWorker& cpu)
    : problem_(problem.product_into(nullptr)),
      whole_(whole),
      cell_rows_(cell_rows),
      every_tile_(probation.checks_every_tile()),
      extra_error_(probation.extra_error()),
      cpu_(cpu) {
  // First as elements, to multiply with; then with each sign under both parts of a complex number, to weigh.
  const Index count = cell_rows;
  signs_.resize(2 * count * element_bytes(problem.type));
  std::minstd_rand random(fresh_seed());
  with_type(problem.type, [&]<class T>(T) {
    T* signs = reinterpret_cast<T*>(signs_.data());
    for (Index i = 0; i < count; ++i) {
      const auto sign = RealOf<T>(random_weight(random));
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
  const Index cell = cell_rows_;
  const Range all_rows = whole_.rows;
  const auto cell_at = [&](Index row) {
    return all_rows.clipped_to({round_down(row, cell), round_down(row, cell) + cell});
  };
  if (every_tile_ && tile.rows == cell_at(tile.rows.begin)) {
    // One pass over B serves several whole cells of rows, and all their tiles.
    constexpr Index cells_per_pass = 16;
    const Range band =
        all_rows.clipped_to({round_down(tile.rows.begin, cell * cells_per_pass),
                             round_down(tile.rows.begin, cell * cells_per_pass) + cell * cells_per_pass});
    next.rows.clear();
    for (Index row = band.begin; row < band.end; row = next.rows.back().end)
      next.rows.push_back(cell_at(row));
    next.cols = whole_.cols;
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
  Problem product = problem_;
  product.m = depth.size();
  product.n = 1;
  product.k = projection.rows[range].size();
  product.a = problem_.a.part(projection.rows[range], depth).transposed();
  product.b = {problem_.type, const_cast<std::byte*>(signs_.data()), 1, product.k};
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
  product.a = problem_.b.part(cols, projection.depth);
  product.b = {problem_.type, projection.of_a.data(), product.n, product.k, product.k, 1};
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
        8 * extra_error_ + 4 * std::numeric_limits<Real>::epsilon() *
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

}  // namespace hetero::detail
