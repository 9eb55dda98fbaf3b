// Runs one product again and again, each time from the same inputs, and checks each result if asked.
#pragma once

#include <chrono>
#include <functional>
#include <hetero/hetero.hpp>
#include <optional>

#include "run/checker.hpp"
#include "run/run.hpp"

namespace hetero::cli {

using ProgressCallback = std::function<void(double)>;

class Runner {
 public:
  Runner(Context& context, const Product& product, Precision precision, bool verifies);

  Run run(const std::optional<Split>& split, bool traces, const ProgressCallback& progress);

  // Goes `rounds` times through the fixed splits 0, 0.1 ... 1, with adaptive runs in between, so that a
  // change in the machine's speed meets all alike.
  Sweep sweep(int rounds, const ProgressCallback& progress);

  [[nodiscard]] const Matrix& result() const { return result_; }

  // The worst of all runs so far; none if they are not checked.
  [[nodiscard]] const std::optional<Verdict>& verdict() const { return verdict_; }

 private:
  Context& context_;
  Product product_;
  Matrix result_;
  std::optional<Checker> checker_;
  std::optional<Verdict> verdict_;
  std::optional<std::chrono::steady_clock::time_point> first_start_;
};

}  // namespace hetero::cli
