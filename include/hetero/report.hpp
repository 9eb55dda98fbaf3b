// What a call did: a summary per worker, and on request a timeline.
#pragma once

#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#error "libhetero needs C++20: compile with -std=c++20, or use the C interface in <hetero/hetero.h>"
#endif

#include <hetero/export.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hetero {

enum class WorkerKind { cpu, opencl };

struct WorkerReport {
  std::string name;
  WorkerKind kind = WorkerKind::cpu;
  int units = 0;       // the CPU's threads, or the device's compute units
  std::string kernel;  // such as "avx2" or "portable"; empty if the worker got nothing
  double share = 0;    // the part of the work that it really did
  double busy_seconds = 0;
  std::optional<double> predicted_seconds;
  std::optional<std::string> idle_reason;  // why it got nothing
  std::optional<std::string> failure;      // why its work went to the others
  // How a device did most of its work: "native", "tf32", "half", "residue" or "split". Else empty.
  std::string method{};
  double redone = 0;  // the part of that work which was not proved, and so was done natively
};

struct Report {
  std::string
      type;  // "f32", "f64", "c64", "c128", "f16" or "bf16"; or "job", with its size as m, and no gflops
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  double seconds = 0;
  double gflops = 0;
  std::optional<double> predicted_seconds;
  std::vector<WorkerReport> workers;  // the CPU first, then each device that has been started
  std::string
      operation{};  // as BLAS and LAPACK name it, without the type's letter: "gemm", "getrf"; or "job"
};

// One line of JSON, the same in every locale.
HETERO_API std::string to_json(const Report& report);

enum class Activity { stage, upload, multiply, download, merge };

// One activity of one worker, for the tile of C whose first element is (row, col). A tile is finished by
// the CPU's multiply or by a device's merge, so those spans cover C. When k is cut, they cover it once
// for each part, and `depth` is less than k. In a batch, `row` and `rows` count matrices.
struct Span {
  int worker = 0;  // index into Report::workers
  Activity activity = Activity::multiply;
  double start_seconds = 0;  // since the call began
  double end_seconds = 0;
  std::int64_t row = 0;
  std::int64_t col = 0;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t depth = 0;
};

using Trace = std::vector<Span>;

}  // namespace hetero
