// Runs one product again and again, each time from the same inputs, and checks each result if asked.
#pragma once

#include <functional>
#include <hetero/hetero.hpp>
#include <optional>

#include "run/checker.hpp"
#include "run/run.hpp"

namespace hetero::cli {

using ProgressCallback = std::function<void(double)>;

// Turns the progress of one of `steps` steps, counted from 0, into that of all. Empty if `overall` is.
ProgressCallback step_progress(const ProgressCallback& overall, int step, int steps);

class Runner {
 public:
  Runner(Context& context, const Product& product, Precision precision, bool verifies);

  // Waits for the devices to build the kernel of a batch, which Context::prepare leaves to its first use.
  void prepare_batch();

  Run run(bool traces, const ProgressCallback& progress) { return run_in(context_, {}, traces, progress); }

  // Goes `rounds` times through the fixed splits 0, 0.1 ... 1, with adaptive runs in between, so that a
  // change in the machine's speed meets all alike. `all_cores`, if not null, has no devices and runs once a
  // round.
  Sweep sweep(int rounds, Context* all_cores, const ProgressCallback& progress);

  [[nodiscard]] const Matrix& result() const { return result_; }

  // The worst of all runs so far; none if they are not checked.
  [[nodiscard]] const std::optional<Verdict>& verdict() const { return verdict_; }

 private:
  Run run_in(Context& context, const std::optional<Split>& split, bool traces,
             const ProgressCallback& progress);
  void multiply(Context& context, std::int64_t count, const CallOptions& call);
  [[nodiscard]] Matrix result_of(std::int64_t index) const;

  Context& context_;
  Product product_;
  Matrix result_;                  // those of a batch side by side
  std::vector<Checker> checkers_;  // one for each product, if they are checked
  std::optional<Verdict> verdict_;
  std::optional<double> first_start_;
};

}  // namespace hetero::cli
