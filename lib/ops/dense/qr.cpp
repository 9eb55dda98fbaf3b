#include "ops/dense/qr.hpp"

#include "ops/dense/block_reflector.hpp"
#include "ops/dense/factorisation.hpp"

namespace hetero::detail {
namespace {

// Of one block of columns, which leaves their reflectors ready to be applied together.
class Qr final : public Factorisation {
 public:
  Qr(Backend& backend, const Block& columns, const Block& tau, BlockReflector& reflector)
      : Factorisation(backend, Panel::qr, columns), tau_(tau), reflector_(reflector) {}

  void run() { factor({0, a_.cols}); }

 private:
  void before_update(Range left, Range right) override { reflector_.begin(left, true, a_, right); }
  void after_factoring(Range left, Range right) override { reflector_.join(left, right); }

  [[nodiscard]] Product update(Range left, Range cols) const override {
    return left.size() > 0 ? reflector_.last_step(left, a_, cols) : Product{};
  }

  bool factor_panel(Range cols, const Product& beside) override {
    backend_.factor_qr_panel(a_.part({cols.begin, a_.rows}, cols), tau_.band(cols), beside);
    reflector_.take(a_, tau_, cols);
    return true;
  }

  const Block tau_;
  BlockReflector& reflector_;
};

// Blocks of equal width, but for the last.
struct ReflectorBlocks {
  ReflectorBlocks(Index reflectors, Index most)
      : all{0, reflectors},
        width(std::clamp<Index>(reflectors, 1, most)),
        count(ceil_div(reflectors, width)) {}

  Range operator[](Index index) const { return all.clipped_to({index * width, (index + 1) * width}); }

  Range all;
  Index width;
  Index count;
};

void factor_qr(Backend& backend, const Block& matrix, const Block& tau, const Block& b,
               const ReflectorBlocks& blocks, BlockReflector& reflector) {
  for (Index index = 0; index < blocks.count; ++index) {
    const Range cols = blocks[index];
    const Range rows{cols.begin, matrix.rows};
    Qr(backend, matrix.part(rows, cols), tau.band(cols), reflector).run();
    reflector.apply(cols.size(), true, matrix.part(rows, {cols.end, matrix.cols}));
    reflector.apply(cols.size(), true, b.band(rows));
  }
}

// From the last block to the first, so that each meets only the trailing matrix. Q may be the factors.
void accumulate_q(Backend& backend, const Block& factors, const Block& tau, const Block& q,
                  const ReflectorBlocks& blocks, BlockReflector& reflector) {
  backend.set_identity(q.columns({tau.rows, q.cols}), tau.rows);
  for (Index index = blocks.count; index-- > 0;) {
    const Range cols = blocks[index];
    reflector.take(factors.trailing(cols.begin), tau.band(cols), {0, cols.size()});
    backend.set_identity(q.columns(cols), cols.begin);
    reflector.apply_beside_identity(cols.size(), q.trailing(cols.begin));
  }
}

}  // namespace

void qr(Backend& backend, const Block& matrix, const Block& tau, const Block& b) {
  const ReflectorBlocks blocks(tau.rows, backend.reflectors_per_block(tau.rows));
  BlockReflector reflector(backend, matrix, blocks.width, std::max(matrix.cols, b.cols));
  factor_qr(backend, matrix, tau, b, blocks, reflector);
}

void form_q(Backend& backend, const Block& factors, const Block& tau) {
  const ReflectorBlocks blocks(tau.rows, backend.reflectors_per_block(tau.rows));
  BlockReflector reflector(backend, factors, blocks.width, factors.cols);
  accumulate_q(backend, factors, tau, factors, blocks, reflector);
}

void apply_q(Backend& backend, bool adjoint, const Block& factors, const Block& tau, const Block& c) {
  // To make a block costs as much as to apply it to half as many columns.
  const ReflectorBlocks blocks(
      tau.rows, std::min(backend.reflectors_per_block(tau.rows), round_up(c.cols / 2 + 1, 16)));
  BlockReflector reflector(backend, factors, blocks.width, c.cols);
  for (Index turn = 0; turn < blocks.count; ++turn) {
    const Range some = blocks[adjoint ? turn : blocks.count - 1 - turn];
    reflector.take(factors.trailing(some.begin), tau.band(some), {0, some.size()});
    reflector.apply(some.size(), adjoint, c.band({some.begin, c.rows}));
  }
}

void explicit_qr(Backend& backend, const Block& a, const Block& q, const Block& r) {
  const Block tau = backend.temporary(shape(a.type, r.rows, 1));
  const Block factors =
      q.cols >= a.cols ? q.columns({0, a.cols}) : backend.temporary(shape(a.type, a.rows, a.cols));
  const ReflectorBlocks blocks(tau.rows, backend.reflectors_per_block(tau.rows));
  BlockReflector reflector(backend, a, blocks.width, std::max(a.cols, q.cols));
  backend.copy(a, factors, Direction::forwards);
  factor_qr(backend, factors, tau, {}, blocks, reflector);
  backend.copy(factors.band({0, r.rows}), r, Direction::forwards);
  if (!q.empty()) accumulate_q(backend, factors, tau, q, blocks, reflector);
}

}  // namespace hetero::detail
