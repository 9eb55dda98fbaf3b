#include "run/runner.hpp"

#include <cmath>

#include "base/interrupt.hpp"

namespace hetero::cli {
namespace {

// That of the old C; else by columns, as in BLAS, unless both factors lie by rows, as in NumPy.
Layout result_layout(const Product& product) {
  if (product.c) return product.c->layout;
  return product.a.layout == product.b.layout && !product.is_random ? product.a.layout : Layout::col_major;
}

}  // namespace

Runner::Runner(Context& context, const Product& product, Precision precision, bool verifies)
    : context_(context),
      product_(product),
      result_(Matrix::zeros(product.a.type, product.a.rows, product.b.cols, result_layout(product))) {
  if (verifies) checker_.emplace(product, precision);
}

Run Runner::run(const std::optional<Split>& split, bool traces, const ProgressCallback& progress) {
  throw_if_interrupted();
  if (product_.c) {
    copy_elements(*product_.c, result_);
  } else if (checker_ || !first_start_) {
    // An element that the run leaves out must not pass on an earlier run's value. This also takes the
    // page faults out of the first run's time.
    fill(result_, std::nan(""));
  }

  Run run;
  const auto start = std::chrono::steady_clock::now();
  if (!first_start_) first_start_ = start;
  run.start_seconds = std::chrono::duration<double>(start - *first_start_).count();
  const CallOptions call{&run.report, split, progress, interrupt_token(), traces ? &run.trace : nullptr};
  with_element(result_.type, [&]<class T>(T) {
    context_.gemm(narrowed<T>(product_.alpha), product_.a.view<T>(), product_.b.view<T>(),
                  narrowed<T>(product_.beta), result_.view<T>(), call);
  });

  if (checker_) {
    const Verdict verdict = checker_->check(result_);
    if (!verdict_ || verdict.part_of_bound > verdict_->part_of_bound) verdict_ = verdict;
  }
  return run;
}

Sweep Runner::sweep(int rounds, const ProgressCallback& progress) {
  constexpr int points = 11;
  constexpr int fixed_runs_per_adaptive = 4;
  Sweep sweep;
  for (int point = 0; point < points; ++point) sweep.fixed.push_back({point / (points - 1.0)});
  for (int step = 0; step < rounds * points; ++step) {
    const auto run_at = [&](const Split& split, double part_done) {
      ProgressCallback overall;
      if (progress)
        overall = [&](double part) { progress((step + std::max(part, part_done)) / (rounds * points)); };
      return run(split, false, overall).report;
    };
    // Up, then down: no split always follows the same one.
    const int position = step % points;
    SweepPoint& point = sweep.fixed[step / points % 2 == 0 ? position : points - 1 - position];
    point.reports.push_back(run_at(Split::fixed(*point.split), 0));
    if (position % fixed_runs_per_adaptive == 1)
      sweep.adaptive.reports.push_back(run_at(Split::automatic(), 1));
  }
  return sweep;
}

}  // namespace hetero::cli
