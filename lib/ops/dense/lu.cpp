// LU is recursive. A left-looking order would download less, but would swap rows across the whole matrix for
// every panel, and in column-major memory each swapped entry costs a cache line.
#include "ops/dense/lu.hpp"

#include "ops/dense/lu_panel.hpp"
#include "ops/dense/triangular.hpp"

namespace hetero::detail {
namespace {

constexpr Triangle unit_lower{Triangle::lower, 1};
// A very tall matrix gets narrower panels.
constexpr Index most_panel_bytes = 64 << 20;

class Lu {
 public:
  Lu(Sequence& steps, const Block& a, Pivots pivots)
      : steps_(steps),
        a_(a),
        pivots_(pivots),
        width_(std::clamp<Index>(most_panel_bytes / (a.rows * element_bytes(a.type)), 1,
                                 std::min(steps.block_size(), a.cols))),
        workspace_(steps.cpu().workspaces(), LuPanel::workspace_bytes(steps, a.type, a.rows, width_)) {}

  Index factor() {
    const Range square{0, std::min(a_.rows, a_.cols)};
    update_and_begin({}, square);
    finish(square);
    find_u(square, {square.end, a_.cols});
    return info_;
  }

 private:
  // Factors these columns, whose first panel is done.
  void finish(Range cols) {
    if (cols.size() <= width_) return;
    const Index middle = cols.begin + ceil_div(cols.size(), 2 * width_) * width_;
    const Range left{cols.begin, middle};
    const Range right{middle, cols.end};
    finish(left);
    find_u(left, right);
    update_and_begin(left, right);
    finish(right);
    swap_rows(right, left);
  }

  void find_u(Range left, Range right) {
    swap_rows(left, right);
    solve_triangular(steps_, a_.part(left, left).only(unit_lower), a_.part(left, right));
  }

  // Look-ahead: the first panel is updated first, and the CPU factors it while the devices update the rest.
  void update_and_begin(Range left, Range right) {
    const Range first = right.clipped_to({right.begin, right.begin + width_});
    const Index ahead = steps_.has_devices() ? first.end : right.end;
    const Range below{right.begin, a_.rows};
    const Block l = ahead < right.end ? steps_.keep(a_.part(below, left)) : a_.part(below, left);
    const auto subtract = [&](Range cols, Task* task) {
      steps_.multiply(-1, l, a_.part(left, cols), 1, a_.part(below, cols), task);
    };
    LuPanel panel(steps_, a_, first, pivots_, workspace_.data());
    subtract({right.begin, ahead}, nullptr);
    subtract({ahead, right.end}, &panel);
    if (info_ == 0) info_ = panel.info();
  }

  void swap_rows(Range rows, Range cols) {
    steps_.run(RowSwaps(a_.columns(cols), pivots_, rows, RowSwaps::forwards, steps_.threads()));
  }

  Sequence& steps_;
  const Block a_;
  const Pivots pivots_;
  const Index width_;
  const Workspaces::Lease workspace_;
  Index info_ = 0;
};

}  // namespace

Index lu(Sequence& steps, const Block& matrix, Pivots pivots) {
  // The factors of a matrix's conjugate are its factors' conjugates, so the stored values will do.
  return matrix.empty() ? 0 : Lu(steps, matrix.conjugated ? matrix.conjugate() : matrix, pivots).factor();
}

void lu_solve(Sequence& steps, Side side, const Block& factors, Pivots pivots, const Block& b) {
  const Block l = factors.only(unit_lower);
  const Block u = factors.only({Triangle::upper});
  if (side == Side::left) {
    steps.run(RowSwaps(b, pivots, {0, factors.rows}, RowSwaps::forwards, steps.threads()));
    solve_triangular(steps, l, b);
    solve_triangular(steps, u, b);
  } else {
    solve_triangular(steps, u.transposed(), b.transposed());
    solve_triangular(steps, l.transposed(), b.transposed());
    steps.run(RowSwaps(b.transposed(), pivots, {0, factors.rows}, RowSwaps::backwards, steps.threads()));
  }
}

}  // namespace hetero::detail
