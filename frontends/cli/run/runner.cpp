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

ProgressCallback step_progress(const ProgressCallback& overall, int step, int steps) {
  if (!overall) return {};
  return [=](double part) { overall((step + part) / steps); };
}

Runner::Runner(Context& context, const Product& product, Precision precision, bool verifies)
    : context_(context),
      product_(product),
      result_(Matrix::zeros(product.a.type, product.a.rows, product.b.cols, result_layout(product))) {
  if (verifies) checker_.emplace(product, precision);
}

Run Runner::run_in(Context& context, const std::optional<Split>& split, bool traces,
                   const ProgressCallback& progress) {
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
    context.gemm(narrowed<T>(product_.alpha), product_.a.view<T>(), product_.b.view<T>(),
                 narrowed<T>(product_.beta), result_.view<T>(), call);
  });

  if (checker_) {
    const Verdict verdict = checker_->check(result_);
    if (!verdict_ || verdict.part_of_bound > verdict_->part_of_bound) verdict_ = verdict;
  }
  return run;
}

Sweep Runner::sweep(int rounds, Context* all_cores, const ProgressCallback& progress) {
  constexpr int points = 11;
  constexpr int fixed_runs_per_adaptive = 4;
  constexpr int adaptive_runs = 3;
  const int steps = rounds * (points + adaptive_runs + (all_cores != nullptr ? 1 : 0));
  int step = 0;
  const auto add_run = [&](SweepPoint& point, Context& context) {
    const Split split = point.split ? Split::fixed(*point.split) : Split::automatic();
    point.reports.push_back(run_in(context, split, false, step_progress(progress, step++, steps)).report);
  };

  Sweep sweep;
  for (int point = 0; point < points; ++point) sweep.fixed.push_back({point / (points - 1.0)});
  if (all_cores != nullptr) {
    sweep.all_cores = {0.0};
    run_in(*all_cores, {}, false, {});  // warms it up, as the usual runs did the other context
  }
  for (int round = 0; round < rounds; ++round) {
    if (all_cores != nullptr) add_run(*sweep.all_cores, *all_cores);
    for (int position = 0; position < points; ++position) {
      // Up, then down: no split always follows the same one.
      add_run(sweep.fixed[round % 2 == 0 ? position : points - 1 - position], context_);
      if (position % fixed_runs_per_adaptive == 1) add_run(sweep.adaptive, context_);
    }
  }
  return sweep;
}

}  // namespace hetero::cli
