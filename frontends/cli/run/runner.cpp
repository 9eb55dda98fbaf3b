#include "run/runner.hpp"

#include <cmath>

#include "base/interrupt.hpp"
#include "platform/time.hpp"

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
      result_(Matrix::zeros(product.a.type, product.a.rows, product.b.cols * product.count(),
                            result_layout(product))) {
  for (std::int64_t index = 0; verifies && index < product.count(); ++index) {
    Product one = product;
    one.a = one.a.nth(index);
    one.b = one.b.nth(index);
    if (one.c) one.c = one.c->nth(index);
    checkers_.emplace_back(one, precision);
  }
}

Matrix Runner::result_of(std::int64_t index) const {
  Matrix first = result_;
  first.cols = product_.b.cols;
  return first.nth(index);
}

void Runner::multiply(Context& context, std::int64_t count, const CallOptions& call) {
  with_element(result_.type, [&]<class T>(T) {
    const auto gemm = [&](auto view_of) {
      context.gemm(narrowed<SumType<T>>(product_.alpha), view_of(product_.a), view_of(product_.b),
                   narrowed<SumType<T>>(product_.beta), view_of(result_of(0)), call);
    };
    if (!product_.batch) return gemm([](const Matrix& matrix) { return matrix.view<T>(); });
    gemm([&](const Matrix& first) { return batch(first.view<T>(), count, first.size()); });
  });
}

void Runner::prepare_batch() {
  Report report;
  multiply(context_, 0, {.report = &report});
  constexpr std::int64_t enough = 8;
  if (report.workers.size() > 1)
    multiply(context_, std::min(product_.count(), enough),
             {.split = Split::fixed(1), .stop = interrupt_token()});
}

Run Runner::run_in(Context& context, const std::optional<Split>& split, bool traces,
                   const ProgressCallback& progress) {
  throw_if_interrupted();
  if (product_.c) {
    Matrix all = *product_.c;
    all.cols = result_.cols;
    copy_elements(all, result_);
  } else if (!checkers_.empty() || !first_start_) {
    // An element that the run leaves out must not pass on an earlier run's value. This also takes the
    // page faults out of the first run's time.
    fill(result_, std::nan(""));
  }

  Run run;
  const double start = detail::now();
  if (!first_start_) first_start_ = start;
  run.start_seconds = start - *first_start_;
  const CallOptions call{&run.report, split, progress, interrupt_token(), traces ? &run.trace : nullptr};
  multiply(context, product_.count(), call);

  for (std::int64_t index = 0; index < std::ssize(checkers_); ++index) {
    Verdict verdict = checkers_[index].check(result_of(index));
    verdict.col += index * product_.b.cols;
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
