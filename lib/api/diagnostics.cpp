// examine_kernels() and tune(): kernels on trial, each on a connection of its own, since a kernel that
// faults takes its whole OpenCL context with it.
#include <fmt/format.h>

#include <hetero/diagnostics.hpp>

#include "api/options.hpp"
#include "api/validate.hpp"
#include "opencl/device_set.hpp"
#include "opencl/errors.hpp"
#include "ops/gemm/emulation_kernels.hpp"
#include "ops/gemm/gemm_program.hpp"
#include "ops/gemm/self_test.hpp"
#include "ops/gemm/tuning_file.hpp"

namespace hetero {
namespace detail {
namespace {

struct Tried {
  KernelTrial trial;
  Index size = 0;  // of the product that was timed
};

// The smallest product that takes long enough to time, or the largest that is sure to fit.
Index size_to_time(const Connection& connection, Multiplier& kernels) {
  constexpr double long_enough = 0.008;
  Index size = 128;
  while (size < 8192 &&
         64 * size * size * reals_per_element(kernels.type()) * 2 <= connection.traits.largest_buffer &&
         flops_per_point(kernels.type()) * std::pow(double(size), 3) * 1e-9 /
                 time_multiply(connection, kernels, {size, size, size}) <
             long_enough) {
    size *= 2;
  }
  return size;
}

class Examiner {
 public:
  Examiner(int device, Type type, const Options& options) {
    check_type(type);
    const Settings settings = resolve(options);
    settings_ = settings.for_devices();
    arithmetic_ = {type, settings.precision};
    if (settings.emulation == Emulation::on) emulated_ = arithmetic_.with_emulation();
    device_ = device_at(await_devices(settings_), device);
    if (is_double(type) && !device_.info.has_fp64) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("{} has no double precision: use f32 or c64", device_.info.name));
    }
  }

  [[nodiscard]] std::vector<KernelSpec> specs_in_use() const {
    return specs_by_preference(settings_.cache, device_, arithmetic_);
  }

  [[nodiscard]] std::vector<KernelSpec> emulation_specs() const {
    return emulated_ ? default_specs(device_, *emulated_) : std::vector<KernelSpec>{};
  }

  [[nodiscard]] std::vector<KernelSpec> specs_to_tune() const { return specs_to_try(device_, arithmetic_); }
  [[nodiscard]] bool has_cache() const { return !settings_.cache.empty(); }
  [[nodiscard]] bool driver_is_stuck() const { return stuck_; }

  void store(const KernelSpec& spec) const {
    if (save_tuning(settings_.cache, device_, arithmetic_, spec)) return;
    throw Error(ErrorCode::invalid_option,
                fmt::format("the tuning cannot be stored in {}: name another folder with the option cache",
                            reinterpret_cast<const char*>(settings_.cache.u8string().c_str())));
  }

  Tried try_spec(const KernelSpec& spec, Index size, bool with_binary) {
    return try_kernels(spec.name, GemmKernels::source_of(spec),
                       GemmKernels::options_of(spec, device_, arithmetic_), size, with_binary,
                       [spec, arithmetic = arithmetic_](const Connection& connection) {
                         return GemmKernels(connection, spec, arithmetic, BuiltProgram::From::source);
                       });
  }

  // With `native` to redo what it cannot prove.
  KernelTrial try_emulation(const KernelSpec& spec, const KernelSpec& native, Index size) {
    return try_kernels(fmt::format("{}-{}", spec.name, emulated_->method().name),
                       EmulationKernels::source_of(spec, *emulated_),
                       EmulationKernels::options_of(spec, native, device_, *emulated_), size, true,
                       [spec, native, arithmetic = *emulated_](const Connection& connection) {
                         return EmulationKernels(connection, spec, native, arithmetic,
                                                 BuiltProgram::From::source);
                       })
        .trial;
  }

 private:
  template <class Build>
  Tried try_kernels(const std::string& name, const std::string& source, const std::string& options,
                    Index size, bool with_binary, Build build_on) {
    Tried blank{{}, size};
    std::tie(blank.trial.name, blank.trial.source, blank.trial.build_options) =
        std::tie(name, source, options);
    const auto pending = thread_.submit(settings_.patience, [=, device = device_, settings = settings_] {
      Tried tried = blank;
      try {
        const Connection connection(device, settings);
        auto kernels = build_on(connection);
        const BuiltProgram& program = *kernels.programs().front();
        tried.trial.build_log = program.log();
        if (with_binary) tried.trial.binary = program.binary();
        full_self_test(connection, kernels);
        if (tried.size == 0) tried.size = size_to_time(connection, kernels);
        tried.trial.gflops = time_multiply(connection, kernels, {tried.size, tried.size, tried.size});
      } catch (const std::exception& error) {
        if (const auto* build = dynamic_cast<const BuildError*>(&error)) tried.trial.build_log = build->log;
        tried.trial.failure = describe(error);
      }
      return tried;
    });
    stuck_ = !pending.wait();
    if (!stuck_) return pending.result.get();
    blank.trial.failure = fmt::format("the driver did not answer in {:.3g} s", settings_.patience);
    return blank;
  }

  DeviceSettings settings_;
  Arithmetic arithmetic_;
  std::optional<Arithmetic> emulated_;
  Traits device_;
  DriverThread thread_{settings_.clock};
  bool stuck_ = false;
};

}  // namespace
}  // namespace detail

FloatSupport float_support(int device, const Options& options) {
  const auto devices = detail::await_devices(detail::resolve(options).for_devices());
  return detail::device_at(devices, device).floats;
}

std::vector<KernelTrial> examine_kernels(int device, Type type, std::int64_t size, const Options& options) {
  constexpr std::int64_t largest_size = 1 << 15;
  if (size < 0 || size > largest_size) {
    throw Error(ErrorCode::invalid_argument, fmt::format("the size is {}: use 0 to {}", size, largest_size));
  }
  detail::Examiner examiner(device, type, options);
  std::vector<KernelTrial> trials;
  std::optional<detail::KernelSpec> native;
  for (const detail::KernelSpec& spec : examiner.specs_in_use()) {
    const auto works = [&](const KernelTrial& trial) { return trial.name == spec.name && !trial.failure; };
    if (examiner.driver_is_stuck() || std::ranges::any_of(trials, works)) continue;
    trials.push_back(examiner.try_spec(spec, size, true).trial);
    if (!native && !trials.back().failure) native = spec;
  }
  for (const detail::KernelSpec& spec : examiner.emulation_specs()) {
    if (!native || examiner.driver_is_stuck()) break;
    if (!trials.emplace_back(examiner.try_emulation(spec, *native, size)).failure) break;
  }
  return trials;
}

KernelTrial tune(int device, Type type, double seconds, const Options& options,
                 const std::function<void(const KernelTrial&)>& on_trial) {
  const double deadline = detail::now() + seconds;
  detail::Examiner examiner(device, type, options);
  if (!examiner.has_cache()) {
    throw Error(ErrorCode::invalid_option,
                "tuning needs a folder to store its result: name one with the option cache");
  }
  std::optional<std::pair<detail::KernelSpec, detail::Tried>> best;
  std::string last_failure;
  for (const detail::KernelSpec& spec : examiner.specs_to_tune()) {
    const detail::Tried tried = examiner.try_spec(spec, best ? best->second.size : 0, false);
    if (on_trial) on_trial(tried.trial);
    last_failure = tried.trial.failure.value_or(last_failure);
    // An earlier spec is nearer the default, and keeps its place against mere noise.
    constexpr double margin = 1.02;
    if (!tried.trial.failure && (!best || tried.trial.gflops > margin * best->second.trial.gflops))
      best = {spec, tried};
    if (examiner.driver_is_stuck() || !(detail::now() < deadline)) break;
  }
  if (!best) throw Error(ErrorCode::build_failed, "no kernel works on this device: " + last_failure);
  examiner.store(best->first);
  return best->second.trial;
}

}  // namespace hetero
