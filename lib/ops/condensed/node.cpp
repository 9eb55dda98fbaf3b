#include "ops/condensed/node.hpp"

#include <functional>
#include <numeric>
#include <utility>

namespace hetero::detail {
namespace {

// In several sums, which is both faster and more exact than one.
double dot(std::span<const double> x, std::span<const double> y) {
  return std::transform_reduce(x.begin(), x.end(), y.begin(), 0.0);
}

}  // namespace

// In the children's vectors the matrix is diagonal, but for z * transpose(z) or for a row z.
struct Node::Change {
  std::vector<double> d;
  std::vector<double> z;
  std::array<std::vector<double>, 2> edges;
  double unit;
  double strength;  // by which z is multiplied when it is weighed against the tolerance
  double tolerance;
};

Node::Node(const Kind& kind, Diagonals matrix, Range rows, bool has_extra_column, const Node* first,
           const Node* second)
    : kind_(kind),
      matrix_(matrix),
      rows_(rows),
      has_extra_column_(has_extra_column),
      children_{first, second} {
  if (is_leaf() || kind.is_bidiagonal) return;
  const Index cut = first->rows_.end;
  for (const Index row : {cut - 1, cut}) matrix.d[row] -= std::abs(matrix.e[cut - 1]);
}

void Node::begin() {
  for (auto& edge : edges_) edge.resize(span(Vectors::right).size());
  if (is_leaf()) return solve_leaf();
  Change joined = change();
  deflate(joined);
}

void Node::solve_leaf() {
  const Index n = rows_.size();
  const Index cols = span(Vectors::right).size();
  const Diagonals own{matrix_.d.subspan(rows_.begin, n), matrix_.e.subspan(rows_.begin, cols - 1)};
  auto& [left, right] = bases_ = {SmallBasis(kind_.is_bidiagonal ? n : 0), SmallBasis(cols)};
  kind_.is_bidiagonal ? diagonalise_bidiagonal(own, kind_.roundoff, left, right)
                      : diagonalise_tridiagonal(own, kind_.roundoff, right);
  for (Index i = 0; i < n; ++i) sources_.push_back({own.d[i], i, false});
}

Node::Change Node::change() const {
  const Node& first = *children_[0];
  const Node& second = *children_[1];
  const Index cut = first.rows_.end;
  const Index cols = span(Vectors::right).size();
  const Index offset = second.rows_.begin - rows_.begin;
  const double beside = matrix_.e[second.rows_.begin - 1];
  const double root = std::sqrt(std::abs(beside));
  const std::array factors = kind_.is_bidiagonal ? std::array{matrix_.d[cut], beside}
                                                 : std::array{root, std::copysign(root, beside)};

  Change joined{std::vector<double>(cols),
                std::vector<double>(cols),
                {first.edges_[0], std::vector<double>(offset)},
                1,
                1,
                kind_.tolerance};
  std::ranges::copy(first.values_, joined.d.begin());
  std::ranges::copy(second.values_, joined.d.begin() + offset);
  for (Index i = 0; i < cols; ++i)
    joined.z[i] = i < offset ? factors[0] * first.edges_[1][i] : factors[1] * second.edges_[0][i - offset];
  joined.edges[0].resize(cols);
  joined.edges[1].insert(joined.edges[1].end(), second.edges_[1].begin(), second.edges_[1].end());

  const double largest = largest_of(joined.d);
  joined.unit = std::max({largest, std::abs(beside), kind_.is_bidiagonal ? std::abs(factors[0]) : 0});
  if (kind_.is_bidiagonal) {
    for (double& entry : joined.z) entry /= joined.unit;
  } else {
    for (double& entry : joined.z) entry /= std::sqrt(joined.unit);
    joined.strength = std::sqrt(2 * std::abs(beside) / joined.unit);
    // What deflates keeps its child's sign, so this is exactly LAPACK's bound.
    const double of_z = std::max(largest_of(first.edges_[1]), largest_of(second.edges_[0])) / std::sqrt(2);
    joined.tolerance *= std::max(largest, of_z * kind_.norm) / joined.unit;
  }
  for (double& entry : joined.d) entry /= joined.unit;
  return joined;
}

void Node::turn(Change& change, const Turn& turn) {
  for (auto* numbers : {&change.z, change.edges.data(), &change.edges[1]})
    turn.rotation.apply((*numbers)[turn.first], (*numbers)[turn.second]);
  turns_.push_back(turn);
}

// Of two poles that are close, a rotation leaves the earlier with no z.
bool Node::deflates_against(Change& change, Index earlier, Index later) {
  const double length = std::hypot(change.z[earlier], change.z[later]);
  const Rotation rotation{change.z[later] / length, -change.z[earlier] / length};
  const double gap = change.d[later] - change.d[earlier];
  if (std::abs(kind_.is_bidiagonal ? gap : gap * rotation.c * rotation.s) > change.tolerance) return false;
  turn(change, {earlier, later, rotation});
  if (!kind_.is_bidiagonal) {
    change.d[earlier] += gap * rotation.s * rotation.s;
    change.d[later] -= gap * rotation.s * rotation.s;
  }
  return true;
}

void Node::deflate(Change& change) {
  const double tolerance = change.tolerance;
  const Index n = rows_.size();
  unit_ = change.unit;
  std::vector<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  if (kind_.is_bidiagonal) {
    // The middle row has a pole at 0, which always stays. It takes in the z of the extra column.
    const Index middle = children_[0]->rows_.size();
    const double length =
        has_extra_column_ ? std::hypot(change.z[middle], change.z[n]) : std::abs(change.z[middle]);
    if (has_extra_column_ && length > tolerance)
      turn(change, {middle, n, {change.z[middle] / length, change.z[n] / length}});
    if (length <= tolerance) change.z[middle] = tolerance;
    order.erase(order.begin() + middle);
    active_.push_back(middle);
  }
  std::ranges::stable_sort(order, {}, [&](Index index) { return change.d[index]; });
  const std::size_t fixed = active_.size();
  const auto set_aside = [&](Index index) { sources_.push_back({change.d[index] * unit_, index, false}); };
  for (const Index index : order) {
    if (change.strength * std::abs(change.z[index]) <= tolerance) {
      set_aside(index);
    } else if (active_.size() > fixed && deflates_against(change, active_.back(), index)) {
      set_aside(std::exchange(active_.back(), index));
    } else {
      active_.push_back(index);
    }
  }
  if (kind_.is_bidiagonal && active_.size() > 1)
    change.d[active_[1]] = std::max(change.d[active_[1]], tolerance / 2);

  const auto of_active = [&](const std::vector<double>& all) {
    std::vector<double> some;
    some.reserve(active_.size());
    for (const Index index : active_) some.push_back(all[index]);
    return some;
  };
  equation_ = {kind_.is_bidiagonal, of_active(change.d), of_active(change.z)};
  active_edges_ = {of_active(change.edges[0]), of_active(change.edges[1])};
  children_edges_ = std::move(change.edges);
}

void Node::find_root(Index index) {
  if (index < equation_.size()) equation_.find_root(index);
}

void Node::fit_z(Index index) {
  if (index < equation_.size()) equation_.fit_z(index);
}

void Node::sort() {
  for (Index root = 0; root < equation_.size(); ++root)
    sources_.push_back({equation_.root(root) * unit_, root, true});
  std::ranges::stable_sort(sources_, {}, &Source::value);
  for (const Source& source : sources_) values_.push_back(source.value);
  if (has_extra_column_) sources_.push_back({0, rows_.size(), false});
}

void Node::make_left(std::span<double> vector) const {
  std::ranges::transform(vector, equation_.poles(), vector.begin(), std::multiplies{});
  vector[0] = -1;
}

void Node::finish_column(Index index, std::vector<double>& scratch) {
  if (index >= std::ssize(sources_)) return;
  Source& source = sources_[index];
  auto& [left_scale, right_scale] = source.scales;
  if (is_leaf()) {
    const auto column = bases_[1].column(source.index);
    edges_[0][index] = column.front();
    edges_[1][index] = column.back();
  } else if (!source.is_root) {
    for (const int edge : {0, 1}) edges_[edge][index] = children_edges_[edge][source.index];
  } else {
    scratch.resize(active_.size());
    equation_.vector(source.index, scratch);
    // A lone root keeps its child's right vector as it is.
    const double sign = scratch.size() == 1 ? std::copysign(1, scratch[0]) : 1;
    right_scale = sign / std::sqrt(dot(scratch, scratch));
    for (const int edge : {0, 1}) edges_[edge][index] = right_scale * dot(active_edges_[edge], scratch);
    if (!kind_.is_bidiagonal) return;
    make_left(scratch);
    left_scale = sign / std::sqrt(dot(scratch, scratch));
  }
}

void Node::column(Vectors side, Index index, std::span<double> to, std::vector<double>& scratch) const {
  const Source& source = sources_[index];
  if (is_leaf()) return void(std::ranges::copy(bases_[int(side)].column(source.index), to.begin()));
  std::ranges::fill(to, 0);
  if (source.is_root) {
    scratch.resize(active_.size());
    equation_.vector(source.index, scratch);
    if (side == Vectors::left) make_left(scratch);
    const double scale = source.scales[int(side)];
    for (std::size_t pole = 0; pole < active_.size(); ++pole) to[active_[pole]] = scale * scratch[pole];
  } else {
    to[source.index] = 1;
  }
  for (auto turn = turns_.rbegin(); turn != turns_.rend(); ++turn) {
    if (turn->second < std::ssize(to)) turn->rotation.inverse().apply(to[turn->first], to[turn->second]);
  }
}

}  // namespace hetero::detail
