#include "ops/compound/tree.hpp"

#include <numeric>

#include "ops/condensed/bisection.hpp"

namespace hetero::detail {
namespace {

// The signs depend on where the matrix is cut, so this and the depths are LAPACK's.
constexpr Index largest_leaf = 25;

std::size_t depth_for(Index rows, bool is_bidiagonal) {
  std::size_t depth = 0;
  for (; rows > largest_leaf; rows = is_bidiagonal ? rows / 2 : ceil_div(rows, 2)) ++depth;
  return depth;
}

// Divides them by the power of two that brings the largest to about 1, and returns that.
double normalise(Diagonals matrix) {
  const auto [d, e] = matrix;
  const double largest = std::max(largest_of(d), largest_of(e));
  const double unit = largest > 0 ? std::ldexp(1.0, std::ilogb(largest)) : 1;
  for (const auto numbers : {d, e}) {
    for (double& each : numbers) each /= unit;
  }
  return unit;
}

}  // namespace

Tree::Tree(Stages& stages, Type type, bool is_bidiagonal, Deflation deflation, std::vector<double> d,
           std::vector<double> e)
    : kind_{is_bidiagonal, roundoff_of(type), int(deflation) * roundoff_of(type), 0},
      d_(std::move(d)),
      e_(std::move(e)) {
  const double unit = normalise({d_, e_});
  std::vector<double> entries;
  for (Index i = 0; is_bidiagonal && i < 2 * size() - 1; ++i)
    entries.push_back((i % 2 == 0 ? d_ : e_)[i / 2]);

  for (Index begin = 0, end = 1; end <= size(); ++end) {
    if (end < size() && !falls_apart_after(end - 1)) continue;
    const Range rows{std::exchange(begin, end), end};
    const Diagonals part{std::span(d_).subspan(rows.begin, rows.size()),
                         std::span(e_).subspan(rows.begin, rows.size() - 1)};
    units_.push_back(normalise(part));
    kind_.norm = std::max(largest_of(part.d), largest_of(part.e));
    roots_.push_back(add_node(rows, false, depth_for(rows.size(), is_bidiagonal)));
  }
  for (const auto& level : levels_) solve(stages, level);
  rank();
  if (is_bidiagonal) refine_small_values(stages, entries);
  for (double& value : values_) value *= unit;
}

bool Tree::falls_apart_after(Index row) const {
  if (kind_.is_bidiagonal) return size() > largest_leaf && std::abs(e_[row]) < kind_.roundoff;
  return std::abs(e_[row]) <=
         kind_.roundoff * std::sqrt(std::abs(d_[row])) * std::sqrt(std::abs(d_[row + 1]));
}

const Node* Tree::add_node(Range rows, bool has_extra_column, std::size_t level) {
  std::array<const Node*, 2> children{};
  if (level > 0) {
    const Index cut = rows.begin + rows.size() / 2;
    children = {add_node({rows.begin, cut}, kind_.is_bidiagonal, level - 1),
                add_node({cut + (kind_.is_bidiagonal ? 1 : 0), rows.end}, has_extra_column, level - 1)};
  }
  levels_.resize(std::max(levels_.size(), level + 1));
  return levels_[level].emplace_back(
      &nodes_.emplace_back(kind_, Diagonals{d_, e_}, rows, has_extra_column, children[0], children[1]));
}

// The roots of all its nodes are shared out together, so the threads are as busy at the top as among the
// leaves.
void Tree::solve(Stages& stages, const std::vector<Node*>& level) {
  std::vector<std::pair<Node*, Index>> columns;
  for (Node* node : level) {
    for (Index index = 0; index < node->span(Vectors::right).size(); ++index)
      columns.emplace_back(node, index);
  }
  const double rows = double(columns.size()) / double(level.size());
  const auto for_nodes = [&](double flops_each, void (Node::*step)()) {
    stages.for_each(std::ssize(level), flops_each, [&](Range some) {
      for (Index index = some.begin; index < some.end; ++index) (level[index]->*step)();
    });
  };
  // In the time of a division, a core does so many flops of a product.
  constexpr double division = 30;
  const auto for_columns = [&](double divisions_per_row, const auto& step) {
    stages.for_each(std::ssize(columns), division * divisions_per_row * rows, [&](Range some) {
      std::vector<double> scratch;
      for (const auto& [node, index] : std::span(columns).subspan(some.begin, some.size()))
        step(*node, index, scratch);
    });
  };
  const bool has_leaves = level.front()->is_leaf();
  for_nodes(has_leaves ? 5000 * rows * rows : 2000 * rows, &Node::begin);
  if (!has_leaves) {
    for_columns(5, [](Node& node, Index index, auto& /*scratch*/) { node.find_root(index); });
    for_columns(1, [](Node& node, Index index, auto& /*scratch*/) { node.fit_z(index); });
  }
  for_nodes(1000 * rows, &Node::sort);
  for_columns(2, [](Node& node, Index index, auto& scratch) { node.finish_column(index, scratch); });
}

// By selection, which leaves equal values of different roots in LAPACK's order.
void Tree::rank() {
  const double sign = kind_.is_bidiagonal ? -1 : 1;
  std::vector<Index> columns;
  for (std::size_t index = 0; index < roots_.size(); ++index) {
    const Range rows = roots_[index]->rows();
    for (Index turn = 0; turn < rows.size(); ++turn) {
      const Index own = kind_.is_bidiagonal ? rows.size() - 1 - turn : turn;
      columns.push_back(rows.begin + own);
      values_.push_back(sign * roots_[index]->values()[own] * units_[index]);
    }
  }
  ranks_.resize(size());
  for (Index rank = 0; rank < size(); ++rank) {
    const Index next =
        roots_.size() == 1 ? rank : std::min_element(values_.begin() + rank, values_.end()) - values_.begin();
    std::swap(values_[rank], values_[next]);
    std::swap(columns[rank], columns[next]);
    ranks_[columns[rank]] = rank;
    values_[rank] *= sign;
  }
}

// Divide and conquer finds each only to the rounding of the largest, where the bidiagonal matrix determines
// all its digits.
void Tree::refine_small_values(Stages& stages, std::span<const double> entries) {
  const double largest = values_.front();
  std::ranges::reverse(values_);
  const Index count = std::ranges::lower_bound(values_, 0x1p-10 * largest) - values_.begin();
  constexpr Index some = values_bisected_at_once;
  stages.for_each(ceil_div(count, some), 1e4 * double(entries.size()), [&](Range parts) {
    for (Index first = parts.begin * some; first < std::min(count, parts.end * some); first += some) {
      refine_singular_values(entries, first, std::span(values_).subspan(first, std::min(some, count - first)),
                             128 * kind_.roundoff * largest, kind_.roundoff);
    }
  });
  std::ranges::sort(values_, std::greater{});
}

}  // namespace hetero::detail
