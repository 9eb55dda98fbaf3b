#include "ops/gemm/kernel_choice.hpp"

#include <fmt/format.h>

#include <set>

#include "opencl/errors.hpp"
#include "ops/gemm/exact_product.hpp"
#include "ops/gemm/self_test.hpp"
#include "ops/gemm/tuning_file.hpp"

namespace hetero::detail {
namespace {

// Matrix units are either level with the plain kernel or better, or else many times slower. So noise does
// not carry a card across this line, which would change the bits of a fixed split.
constexpr double clearly_faster = 2;

struct Candidates {
  Candidates(const std::filesystem::path& cache, const Traits& device, const Arithmetic& arithmetic)
      : tuned(load_tuning(cache, device, arithmetic)),
        specs(default_specs(device, arithmetic)),
        verdict(cache, device.key(), fmt::format("{} {}", type_name(arithmetic.type), arithmetic.real_name()),
                [&] {
                  if (tuned) specs.insert(specs.begin(), *tuned);
                  std::string text;
                  for (const KernelSpec& spec : specs)
                    text += GemmKernels::options_of(spec, device, arithmetic) + GemmKernels::source_of(spec);
                  return text;
                }()) {}

  std::optional<KernelSpec> tuned;
  std::vector<KernelSpec> specs;
  Verdict verdict;
};

// Even with no cache folder, the full self-test is run once in a process, and not for each context.
void self_test(const Connection& connection, GemmKernels& kernels, bool passed_before) {
  static std::mutex mutex;
  static auto& passed = *new std::set<std::string>;
  const std::string name = kernels.program().key() + type_name(kernels.type());
  std::unique_lock lock(mutex);
  passed_before |= passed.contains(name);
  lock.unlock();
  if (passed_before) return quick_self_test(connection, kernels);
  full_self_test(connection, kernels);
  lock.lock();
  passed.insert(name);
}

std::unique_ptr<GemmKernels> build_and_test(const Connection& connection, const KernelSpec& spec,
                                            const Arithmetic& arithmetic, bool passed_before,
                                            BuiltProgram::From from = BuiltProgram::From::cache_or_source) {
  auto kernels = std::make_unique<GemmKernels>(connection, spec, arithmetic, from);
  try {
    self_test(connection, *kernels, passed_before);
  } catch (const std::exception&) {
    if (!kernels->program().came_from_cache()) throw;
    return build_and_test(connection, spec, arithmetic, passed_before, BuiltProgram::From::source);
  }
  kernels->program().save();
  return kernels;
}

}  // namespace

std::optional<std::size_t> choose_spec(std::span<const KernelSpec> specs, std::size_t first,
                                       const std::function<bool(std::size_t)>& works,
                                       const std::function<double(std::size_t)>& gflops) {
  for (std::size_t tried = 0; tried < specs.size(); ++tried) {
    const std::size_t place = (first % specs.size() + tried) % specs.size();
    if (!works(place)) continue;
    if (!gflops || specs[place].name != matrix_unit_kernel) return place;
    for (std::size_t rival = place + 1; rival < specs.size(); ++rival) {
      if (specs[rival].name != matrix_unit_kernel && works(rival))
        return gflops(rival) > clearly_faster * gflops(place) ? rival : place;
    }
    return place;
  }
  return std::nullopt;
}

std::vector<KernelSpec> specs_by_preference(const std::filesystem::path& cache, const Traits& device,
                                            const Arithmetic& arithmetic) {
  auto [tuned, specs, verdict] = Candidates(cache, device, arithmetic);
  std::rotate(specs.begin(), specs.begin() + Index(verdict.kernel() % specs.size()), specs.end());
  return specs;
}

std::unique_ptr<GemmProgram> build_best_kernels(const Connection& connection, const Arithmetic& arithmetic) {
  Candidates candidates(connection.settings.cache, connection.traits, arithmetic);
  Verdict& verdict = candidates.verdict;
  std::map<std::size_t, std::unique_ptr<GemmKernels>> built;
  std::string first_failure;
  bool lasting = true;  // no kernel was passed over for a reason that may go away
  const auto works = [&](std::size_t place) {
    const KernelSpec& spec = candidates.specs[place];
    try {
      built[place] =
          build_and_test(connection, spec, arithmetic, verdict.settled() && place == verdict.kernel());
      return true;
    } catch (const std::exception& error) {
      if (first_failure.empty()) first_failure = fmt::format("the {} kernel: {}", spec.name, describe(error));
      lasting &= dynamic_cast<const BuildError*>(&error) != nullptr ||
                 dynamic_cast<const WrongResult*>(&error) != nullptr;
      return false;
    }
  };
  std::function<double(std::size_t)> gflops;
  if (!verdict.settled() && !candidates.tuned)
    gflops = [&](std::size_t place) { return time_briefly(connection, *built[place]); };
  const auto chosen = choose_spec(candidates.specs, verdict.kernel(), works, gflops);
  if (!chosen) throw std::runtime_error("no kernel works on this device; " + first_failure);
  verdict.settle_on(*chosen, lasting);
  verdict.save();
  return std::make_unique<GemmProgram>(std::move(built[*chosen]), std::move(verdict));
}

}  // namespace hetero::detail
