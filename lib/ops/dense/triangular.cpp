#include "ops/dense/triangular.hpp"

#include <limits>

#include "core/merge.hpp"
#include "ops/dense/blocking.hpp"
#include "ops/dense/substitution.hpp"

namespace hetero::detail {
namespace {

// An upper triangle is taken from its last row to its first.
Range rows_of(const Block& t, Range steps) {
  return t.triangle.side == Triangle::lower ? steps : Range{t.rows - steps.end, t.rows - steps.begin};
}

Block part_of_triangle(const Block& t, Range rows, Range cols) {
  const Block part = t.part(rows_of(t, rows), rows_of(t, cols));
  return rows == cols ? part : part.only({});
}

// Multiplying by T undoes the steps of solving with it, last first.
void substitute(Sequence& steps, Substitution::Way way, const Block& triangle, const Block& right_sides) {
  const bool solves = way == Substitution::solves;
  // Few right-hand sides fill few of a strip's lanes, so products should do more of the work.
  const Index size = right_sides.cols <= 16 ? std::min<Index>(64, steps.block_size()) : steps.block_size();
  // Look-ahead: the devices update one half of B's columns while the CPU substitutes in the other.
  const int halves = steps.has_devices() && right_sides.cols >= 8 * size ? 2 : 1;
  const bool is_held = right_sides.cols >= 4 * size && steps.devices_hold(right_sides);
  const Blocking blocking{triangle.rows, size, is_held ? Blocking::left_looking : Blocking::recursive};
  const Block t = halves > 1 ? steps.keep(triangle) : triangle;
  const Block b = blocking.count() > 2 ? steps.keep(right_sides.only({})) : right_sides.only({});
  // A triangular B has only zeros to the right of the rows that are finished.
  const auto part_of_b = [&](int half, Range rows, Range finished) {
    const Range cols = part_of(b.cols, halves, half, size);
    return b.part(rows_of(t, rows), right_sides.triangle ? cols.clipped_to({0, finished.end}) : cols);
  };
  const auto update = [&](int half, Blocking::Update what, Task* task) {
    steps.multiply(solves ? -1 : 1, part_of_triangle(t, what.target, what.source),
                   part_of_b(half, what.source, what.source), 1, part_of_b(half, what.target, what.source),
                   task);
  };

  Blocking::Update due;  // what the last substitution has made possible in its half
  for (Index turn = 0; turn < blocking.count(); ++turn) {
    const Index index = solves ? turn : blocking.count() - 1 - turn;
    const Range block = blocking.block(index);
    for (int half = 0; half < halves; ++half) {
      Substitution diagonal(steps, way, part_of_triangle(t, block, block), part_of_b(half, block, block));
      if (halves == 2) {
        update(1 - half, due, &diagonal);
      } else {
        update(half, due, nullptr);
        steps.run(diagonal);
      }
      due = blocking.before(solves ? index + 1 : index);
    }
  }
}

template <class Real>
bool is_finite(const Lines& lines) {
  Real others = 0;
  for (Index line = 0; line < lines.count; ++line) {
    const auto* values = reinterpret_cast<const Real*>(lines.data + line * lines.pitch);
    for (Index i = 0; i < lines.bytes / Index(sizeof(Real)); ++i)
      others = std::abs(values[i]) <= std::numeric_limits<Real>::max() ? others : 1;
  }
  return others == 0;
}

// B = T * B, band by band of rows. Each band of T is copied with its zeros and ones written out, so that
// devices can multiply by its diagonal block too.
class FilledBands {
 public:
  FilledBands(Sequence& steps, Block t, const Block& b, Index height)
      : steps_(steps),
        t_(std::move(t)),
        b_(steps.keep(b)),
        blocking_{b.rows, height, Blocking::left_looking},
        chunk_(std::min(b.cols, most_bytes / (height * element_bytes(b.type)))),
        band_(steps.cpu().workspaces(), height * b.rows * element_bytes(b.type)),
        product_(steps.cpu().workspaces(), height * chunk_ * element_bytes(b.type)) {}

  // For each of the two copies.
  static constexpr Index most_bytes = 64 << 20;

  void multiply() {
    for (Index index = blocking_.count(); index-- > 0;) {
      const Range block = blocking_.block(index);
      const Block band = steps_.keep(fill(rows_of(t_, block), rows_of(t_, {0, block.end})));
      for (Index col = 0; col < b_.cols; col += chunk_)
        multiply(band, block, {col, std::min(b_.cols, col + chunk_)});
    }
  }

 private:
  Block fill(Range rows, Range cols) {
    const Block stored = t_.part(rows, cols);
    Block band = stored.gapless_in(band_.data());
    for_lines(stored, band, [](const Block& from, const Block& to) {
      scale(product_of(0, {}, {}, 0, to.only(from.triangle.complement())));
      copy(from.only({}).operand(), to.only(from.triangle));
    });
    for (Index i = 0; i < band.rows && is_unit(t_); ++i)
      with_type(band.type,
                [&]<class T>(T) { *reinterpret_cast<T*>(band.at(i, rows.begin - cols.begin + i)) = 1; });
    return band;
  }

  void multiply(const Block& band, Range block, Range cols) {
    const auto rows_of_b = [&](Range some) { return b_.part(rows_of(t_, some), cols); };
    const Block target = rows_of_b(block);
    const Block product = target.gapless_in(product_.data());
    std::atomic<bool> finite{true};
    for_lines(target, product, [&](const Block& given, const Block&) {
      if (!(is_double(given.type) ? is_finite<double> : is_finite<float>)(given.lines())) finite = false;
    });
    if (finite) {
      steps_.multiply(1, band, rows_of_b({0, block.end}), 0, product);
      return for_lines(target, product, [](const Block& to, const Block& from) { copy(from.operand(), to); });
    }
    // The zeros would turn an infinity into NaN, in rows that it does not reach.
    substitute(steps_, Substitution::multiplies, part_of_triangle(t_, block, block), target);
    steps_.multiply(1, part_of_triangle(t_, block, {0, block.begin}), rows_of_b({0, block.begin}), 1, target);
  }

  // For two blocks of one size and layout.
  template <class Function>
  void for_lines(const Block& first, const Block& second, const Function& function) {
    if (!first.is_col_major()) return for_lines(first.transposed(), second.transposed(), function);
    steps_.run(ForColumns(first, steps_.threads(),
                          [&](Range cols) { function(first.columns(cols), second.columns(cols)); }));
  }

  Sequence& steps_;
  const Block t_;
  const Block b_;
  const Blocking blocking_;
  const Index chunk_;  // of B's columns
  const Workspaces::Lease band_;
  const Workspaces::Lease product_;
};

}  // namespace

void solve_triangular(Sequence& steps, const Block& t, const Block& b) {
  substitute(steps, Substitution::solves, t, b);
}

void multiply_triangular(Sequence& steps, const Block& t, const Block& b) {
  const bool uses_devices = t.rows >= 3 * steps.block_size() && b.cols >= t.rows / 2 && steps.devices_hold(b);
  std::optional<FilledBands> bands;
  try {
    // Bands of an eighth waste an eighth of the flops.
    const Index eighth = round_up(ceil_div(t.rows, 8), steps.block_size());
    if (uses_devices)
      bands.emplace(steps, t, b,
                    std::min(eighth, FilledBands::most_bytes / (t.rows * element_bytes(t.type))));
  } catch (const std::bad_alloc&) {
    // The other way needs no memory.
  }
  bands ? bands->multiply() : substitute(steps, Substitution::multiplies, t, b);
}

}  // namespace hetero::detail
