// Looking at a device's kernels, and tuning them. Multiplying needs neither.
#pragma once

#include <hetero/export.h>

#include <cstdint>
#include <functional>
#include <hetero/options.hpp>
#include <hetero/view.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hetero {

// What OpenCL lets a device lack in f32 and c64. In double precision it must have both.
struct FloatSupport {
  bool keeps_denormals = false;  // otherwise it takes numbers below 1.2e-38 for zero
  bool rounds_division = false;  // correctly; otherwise a quotient may be off by 2.5 units in the last place
};

// `device` is an index from list_devices(). Throws if it is not there.
HETERO_API FloatSupport float_support(int device, const Options& options = {});

// One multiply kernel, built, self-tested and timed on one device.
struct KernelTrial {
  std::string name;  // "matrix-unit", "portable" or "vector"; an emulation's ends in its method
  std::string source;
  std::string build_options;
  std::string build_log;
  std::string binary;                  // PTX on NVIDIA
  std::optional<std::string> failure;  // a failed build, a wrong result, or a driver that fell silent
  double gflops = 0;                   // the kernel alone, without transfers
};

// Builds each kind of kernel that suits the device, afresh, the preferred one first. `device` is an index
// from list_devices(). Each is timed on a size x size product; size 0 picks one that takes a moment.
// Of the options, precision, cache and timeout apply; with emulation=on, that comes last. Throws if the
// device is not there.
HETERO_API std::vector<KernelTrial> examine_kernels(int device, Type type, std::int64_t size = 0,
                                                    const Options& options = {});

// Tries kernel parameters for about `seconds`, checks each one's result, and stores the fastest in the
// cache folder, where later contexts find it. Returns that one; `on_trial` sees them all.
HETERO_API KernelTrial tune(int device, Type type, double seconds, const Options& options = {},
                            const std::function<void(const KernelTrial&)>& on_trial = {});

}  // namespace hetero
