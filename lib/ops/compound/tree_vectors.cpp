#include "ops/compound/tree_vectors.hpp"

#include "core/entries.hpp"

namespace hetero::detail {
namespace {

constexpr Index largest_node_for_one_thread = 300;

// What each of the rooms holds.
enum Room : std::size_t { band_of_node, band_of_root, even_levels, odd_levels };

Range relative_to(Range part, Range whole) { return {part.begin - whole.begin, part.end - whole.begin}; }

// Calls function(cols) for equal bands of so many columns.
template <class Function>
void in_bands(Index cols, Index widest, const Function& function) {
  const Index count = ceil_div(cols, widest);
  for (Index index = 0; index < count; ++index) function(part_of(cols, count, index));
}

// Calls function(row, col) in an order that suits a copy between a column-major block and one of either
// layout.
template <class Function>
void for_entries(Range rows, Range cols, bool by_columns, const Function& function) {
  constexpr Index width = 16;
  for (Index first = cols.begin; first < cols.end; first += by_columns ? 1 : width) {
    const Index end = by_columns ? first + 1 : std::min(cols.end, first + width);
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index col = first; col < end; ++col) function(row, col);
    }
  }
}

}  // namespace

// The means for one node: a single thread, or all the workers.
class TreeVectors::Bench {
 public:
  Bench(TreeVectors& owner, bool is_alone) : owner_(owner), is_alone_(is_alone) {}

  // Some columns of the node's orthogonal matrix, which last until the next call.
  Block band(const Node& node, Vectors side, Range cols) {
    const Block block = room(band_of_node, node.span(side).size(), cols.size());
    const auto fill = [&](Range some) {
      std::vector<double> column(block.rows);
      std::vector<double> scratch;
      for (Index col = some.begin; col < some.end; ++col) {
        node.column(side, cols.begin + col, column, scratch);
        is_double(block.type) ? void(std::ranges::copy(column, &Entries<double>{block}(0, col)))
                              : void(std::ranges::transform(column, &Entries<float>{block}(0, col),
                                                            [](double x) { return float(x); }));
      }
    };
    is_alone_ ? fill({0, block.cols}) : owner_.stages_.for_columns(block, fill);
    return block;
  }

  Block room(Room which, Index rows, Index cols) {
    if (!is_alone_) return owner_.room(which, rows, cols);
    own_.at(which).resize(rows * cols);
    return shape(owner_.real_, rows, cols).gapless_in(reinterpret_cast<std::byte*>(own_.at(which).data()));
  }

  void multiply(const Product& product) {
    is_alone_ ? owner_.stages_.cpu().multiply(product.problem()) : owner_.stages_.host().multiply(product);
  }
  void copy(const Block& from, const Block& to) {
    is_alone_ ? detail::copy(from, to) : owner_.stages_.host().copy(from, to, Direction::forwards);
  }
  template <class Function>
  void for_parts(const Block& block, const Function& function) {
    is_alone_ ? function(Range{0, block.rows}, Range{0, block.cols})
              : owner_.stages_.host().for_parts(block, function);
  }

 private:
  TreeVectors& owner_;
  const bool is_alone_;
  std::array<std::vector<double>, 2> own_;
};

TreeVectors::TreeVectors(Stages& stages, const Tree& tree, Type type)
    : stages_(stages), tree_(tree), real_(real_type(type)) {}

// Fresh memory is dear, so each room serves again if it is large enough.
Block TreeVectors::room(std::size_t which, Index rows, Index cols) {
  Block& held = rooms_.at(which);
  const Block wanted = shape(real_, rows, cols);
  if (held.data == nullptr || held.padded_bytes() < wanted.padded_bytes())
    held = stages_.host().temporary(wanted);
  return wanted.like_it_in(held.data);
}

template <class Function>
void TreeVectors::for_nodes(const std::vector<Node*>& level, const Function& function) {
  std::vector<const Node*> small;
  Bench together(*this, false);
  for (const Node* node : level)
    node->rows().size() <= largest_node_for_one_thread ? small.push_back(node) : function(*node, together);
  const auto rows = double(level.front()->rows().size());
  stages_.for_each(std::ssize(small), rows * rows * (rows + 100), [&](Range some) {
    Bench alone(*this, true);
    for (Index index = some.begin; index < some.end; ++index) function(*small[index], alone);
  });
}

void TreeVectors::form_all(Vectors side, const Block& to, Direction direction) {
  const Index n = tree_.size();
  const auto& levels = tree_.levels();
  const auto is_root = [&](const Node& node) {
    return *std::ranges::lower_bound(tree_.roots(), node.rows().begin + 1, {},
                                     [](const Node* root) { return root->rows().end; }) == &node;
  };
  // A level's vectors stand side by side, in a strip as tall as the largest of them.
  std::array<Index, 2> heights{};
  for (std::size_t level = 1; level < levels.size(); ++level) {
    for (const Node* node : levels[level])
      heights[(level - 1) % 2] = std::max(heights[(level - 1) % 2], node->rows().size() / 2 + 2);
  }
  const std::array strips{room(even_levels, heights[0], n), room(odd_levels, heights[1], n)};
  const auto place_of = [&](const Node& node, std::size_t level) {
    return strips[level % 2].part({0, node.span(side).size()}, node.span(side));
  };
  const Index widest = std::max<Index>(largest_node_for_one_thread + 1, ceil_div(n, 4));
  room(band_of_node, n, std::min(n, widest));
  if (tree_.roots().size() > 1) stages_.host().set_zero(to);

  const auto deliver = [&](const Block& band, Index first_row, Index first_col, Bench& bench) {
    with_type(to.type, [&]<class T>(T) {
      const Entries<RealOf<T>> from(band);
      const Entries<T> target(to);
      bench.for_parts(to.part({0, band.rows}, {0, band.cols}), [&](Range rows, Range cols) {
        for_entries(rows, cols, to.is_col_major(), [&](Index row, Index col) {
          const Index place = direction == Direction::forwards ? first_row + row : n - 1 - first_row - row;
          target(place, tree_.rank_of_column(first_col + col)) = from(row, col);
        });
      });
    });
  };
  for (std::size_t level = 0; level < levels.size(); ++level) {
    for_nodes(levels[level], [&](const Node& node, Bench& bench) {
      const Range span = node.span(side);
      if (span.size() > widest) {
        const auto kept = [&](int child) {
          return std::make_shared<KeptMatrix>(
              KeptMatrix{place_of(*node.children()[child], level - 1).lines(), true});
        };
        stages_.host().keep({kept(0), kept(1)});
      }
      in_bands(span.size(), widest, [&](Range cols) {
        const Block own = bench.band(node, side, cols);
        const Block result = is_root(node) ? bench.room(band_of_root, own.rows, own.cols)
                                           : place_of(node, level).columns(cols);
        Range plain{0, span.size()};  // the rows that no child has
        for (const Node* child : node.children()) {
          if (child == nullptr) continue;
          const Range rows = relative_to(child->span(side), span);
          bench.multiply({1, place_of(*child, level - 1), own.band(rows), 0, result.band(rows), true});
          plain = rows.begin == 0 ? Range{rows.end, plain.end} : Range{plain.begin, rows.begin};
        }
        copy(own.band(plain), result.band(plain));
        if (is_root(node)) deliver(result, span.begin, span.begin + cols.begin, bench);
      });
      if (span.size() > widest) stages_.host().keep({});
    });
  }
}

// X is real. Its rows count the roots' columns on one side of the product, and the matrix's rows on the
// other.
void TreeVectors::apply_to_columns(Vectors side, bool transposed, const Block& x) {
  const auto& levels = tree_.levels();
  const Index widest = std::clamp<Index>(x.cols, 128, 1024);
  room(band_of_node, x.rows, std::min(x.rows, widest));
  const Block sums = room(odd_levels, x.rows, x.cols);
  for (std::size_t turn = 0; turn < levels.size(); ++turn) {
    for_nodes(levels[transposed ? turn : levels.size() - 1 - turn], [&](const Node& node, Bench& bench) {
      const Block given = x.band(node.span(side));
      const Block found = sums.band(node.span(side));
      in_bands(given.rows, widest, [&](Range cols) {
        const Block own = bench.band(node, side, cols);
        bench.multiply(transposed ? Product{1, own.transposed(), given, 0, found.band(cols), true}
                                  : Product{1, own, given.band(cols), cols.begin == 0 ? 0 : 1, found, true});
      });
      bench.copy(found, given);
    });
  }
}

void TreeVectors::form(Vectors side, Range ranks, const Block& to, Direction direction) {
  const Index n = tree_.size();
  if (to.empty()) return;
  if (ranks.size() == n) return form_all(side, to, direction);
  with_type(to.type, [&]<class T>(T) {
    const Entries<RealOf<T>> x(room(even_levels, n, ranks.size()));
    stages_.host().set_zero(x);
    for (Index col = 0; col < n; ++col) {
      const Index rank = tree_.rank_of_column(col);
      if (rank >= ranks.begin && rank < ranks.end) x(col, rank - ranks.begin) = 1;
    }
    apply_to_columns(side, false, x);
    stages_.host().for_parts(to, [&](Range rows, Range cols) {
      for_entries(rows, cols, to.is_col_major(), [&, target = Entries<T>(to)](Index row, Index col) {
        target(row, col) = x(direction == Direction::forwards ? row : n - 1 - row, col);
      });
    });
  });
}

void TreeVectors::apply(Vectors side, bool transposed, const Block& x) {
  if (x.empty()) return;
  with_type(x.type, [&]<class T>(T) {
    // Real and imaginary parts are columns of their own.
    constexpr Index reals = std::is_floating_point_v<T> ? 1 : 2;
    const Entries<RealOf<T>> parts(room(even_levels, x.rows, reals * x.cols));
    const auto exchange = [&](bool by_rank, bool loads) {
      stages_.for_columns(x, [&, given = Entries<T>(x)](Range cols) {
        for_entries({0, x.rows}, cols, x.is_col_major(), [&](Index row, Index col) {
          auto* const entry =
              reinterpret_cast<RealOf<T>*>(&given(by_rank ? tree_.rank_of_column(row) : row, col));
          for (Index part = 0; part < reals; ++part)
            loads ? parts(row, reals * col + part) = entry[part]
                  : entry[part] = parts(row, reals * col + part);
        });
      });
    };
    exchange(!transposed, true);
    apply_to_columns(side, transposed, parts);
    exchange(transposed, false);
  });
}

}  // namespace hetero::detail
