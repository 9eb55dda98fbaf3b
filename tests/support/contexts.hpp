// Contexts for tests. Device 0 is the GPU where there is one, and otherwise PoCL.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <hetero/hetero.hpp>

#include "support/temporary_folder.hpp"

namespace hetero::test {

inline Context context_with(const std::string& options) { return Context(parse_options(options)); }

// Shared, since starting a device takes longer than most tests.
inline Context& device_context() {
  static Context context = context_with("devices=0");
  return context;
}

// For the CPU's first tile of an adaptive call. A device whose thread wakes late would find its tiles done by
// the CPU; trim() waits for that thread, which takes a tile first.
inline void let_the_device_begin(Context& context) { context.trim(); }

inline testing::AssertionResult device_did(const Report& report, double least_share, std::size_t worker = 1) {
  if (worker < report.workers.size() && !report.workers[worker].failure &&
      report.workers[worker].share >= least_share && report.workers[worker].share > 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << to_json(report);
}

}  // namespace hetero::test
