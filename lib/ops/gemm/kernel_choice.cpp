#include "ops/gemm/kernel_choice.hpp"

#include <fmt/format.h>

#include <bit>
#include <set>

#include "opencl/errors.hpp"
#include "ops/gemm/exact_product.hpp"
#include "ops/gemm/self_test.hpp"
#include "ops/gemm/tuning_file.hpp"

namespace hetero::detail {
namespace {

// Matrix units are either level with the plain kernel or better, or else many times slower. So noise does not
// carry a card across this line, which would change the bits of a fixed split.
constexpr double clearly_faster = 2;
// Emulation gains more in larger products than in the one that is timed, so it needs less of a lead.
constexpr double least_emulation_gain = 1.2;

struct Candidates {
  Candidates(const std::filesystem::path& cache, const Traits& device, const Arithmetic& arithmetic)
      : tuned(load_tuning(cache, device, arithmetic)),
        specs(default_specs(device, arithmetic)),
        verdict(cache, device.key(),
                fmt::format("{} {}", type_name(arithmetic.type), arithmetic.method().key), [&] {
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
void self_test(const Connection& connection, Multiplier& kernels, bool passed_before) {
  static std::mutex mutex;
  static auto& passed = *new std::set<std::string>;
  std::string name = type_name(kernels.type());
  for (const BuiltProgram* program : kernels.programs()) name += program->key();
  std::unique_lock lock(mutex);
  passed_before |= passed.contains(name);
  lock.unlock();
  if (passed_before) return quick_self_test(connection, kernels);
  full_self_test(connection, kernels);
  lock.lock();
  passed.insert(name);
}

// Builds and tests kernels, and remembers why it passed any over.
struct Attempts {
  // Null if it fails. `arguments` follow the spec in the kernels' constructor.
  template <class Kernels, class... Arguments>
  std::unique_ptr<Kernels> build(bool passed_before, const KernelSpec& spec, const Arguments&... arguments) {
    for (const auto from : {BuiltProgram::From::cache_or_source, BuiltProgram::From::source}) {
      std::unique_ptr<Kernels> kernels;
      try {
        kernels = std::make_unique<Kernels>(connection, spec, arguments..., from);
        self_test(connection, *kernels, passed_before);
        for (const BuiltProgram* program : kernels->programs()) program->save();
        return kernels;
      } catch (const std::exception& error) {
        if (kernels && std::ranges::any_of(kernels->programs(), &BuiltProgram::came_from_cache)) continue;
        if (first_failure.empty())
          first_failure = fmt::format("the {} kernel: {}", spec.name, describe(error));
        lasting &= dynamic_cast<const BuildError*>(&error) != nullptr ||
                   dynamic_cast<const WrongResult*>(&error) != nullptr;
        break;
      }
    }
    return nullptr;
  }

  const Connection& connection;
  std::string first_failure{};
  bool lasting = true;  // no kernel was passed over for a reason that may go away
};

Chosen<GemmKernels> choose_direct(const Connection& connection, const Arithmetic& arithmetic) {
  Candidates candidates(connection.settings.cache, connection.traits, arithmetic);
  Verdict& verdict = candidates.verdict;
  Attempts attempts{connection};
  std::map<std::size_t, std::unique_ptr<GemmKernels>> built;
  const auto works = [&](std::size_t place) {
    built[place] = attempts.build<GemmKernels>(verdict.settled() && place == verdict.kernel(),
                                               candidates.specs[place], arithmetic);
    return built[place] != nullptr;
  };
  std::function<double(std::size_t)> gflops;
  if (!verdict.settled() && !candidates.tuned)
    gflops = [&](std::size_t place) { return time_briefly(connection, *built[place]); };
  const auto chosen = choose_spec(candidates.specs, verdict.kernel(), works, gflops);
  if (!chosen) throw std::runtime_error("no kernel works on this device; " + attempts.first_failure);
  verdict.settle_on(*chosen, attempts.lasting);
  verdict.save();
  return {std::move(built[*chosen]), std::move(verdict)};
}

// The verdict's place after the last spec stands for no emulation.
std::optional<Chosen<EmulationKernels>> choose_emulation(const Connection& connection, GemmKernels& native,
                                                         const Arithmetic& arithmetic, bool is_forced) {
  const Traits& device = connection.traits;
  std::vector<KernelSpec> specs = default_specs(device, arithmetic);
  // Sixteen products in floats would not be clearly faster than one in doubles on any card.
  if (!is_forced) std::erase_if(specs, std::not_fn(&KernelSpec::uses_matrix_units));
  if (specs.empty() || connection.settings.memory_on(device) < memory_for_emulation) return std::nullopt;
  std::string candidates = native.program().key();
  for (const KernelSpec& spec : specs) {
    candidates += EmulationKernels::options_of(spec, native.spec(), device, arithmetic) +
                  EmulationKernels::source_of(spec, arithmetic);
  }
  // With little memory the timed launches are smaller, and must not decide for a context that has plenty.
  const auto memory = std::uint64_t(std::min(connection.settings.memory_on(device), memory_for_timing));
  const std::string wish = is_forced ? "on" : fmt::format("auto {}", std::bit_floor(memory));
  Verdict verdict(connection.settings.cache, device.key(),
                  fmt::format("{} {} {}", type_name(arithmetic.type), arithmetic.method().key, wish),
                  candidates);
  const bool competes = !is_forced && !verdict.settled();
  const Extent least = arithmetic.method().conversion->automatic.least_size;
  double timed = 0;
  const auto native_gflops = [&] {
    if (timed == 0) timed = time_with_packing(connection, native, least);
    return timed;
  };
  std::size_t place = !competes || may_gain_by_emulating(device, arithmetic.type, native_gflops)
                          ? verdict.kernel()
                          : specs.size();
  Attempts attempts{connection};
  std::unique_ptr<EmulationKernels> kernels;
  for (; place < specs.size(); ++place) {
    kernels = attempts.build<EmulationKernels>(verdict.settled() && place == verdict.kernel(), specs[place],
                                               native.spec(), arithmetic);
    if (kernels) break;
  }
  if (kernels && competes &&
      time_with_packing(connection, *kernels, least) < least_emulation_gain * native_gflops())
    kernels.reset();
  verdict.settle_on(kernels ? place : specs.size(), attempts.lasting);
  verdict.save();
  if (!kernels) return std::nullopt;
  return {{std::move(kernels), std::move(verdict)}};
}

}  // namespace

std::optional<std::size_t> choose_spec(std::span<const KernelSpec> specs, std::size_t first,
                                       const std::function<bool(std::size_t)>& works,
                                       const std::function<double(std::size_t)>& gflops) {
  for (std::size_t tried = 0; tried < specs.size(); ++tried) {
    const std::size_t place = (first % specs.size() + tried) % specs.size();
    if (!works(place)) continue;
    if (!gflops || !specs[place].uses_matrix_units()) return place;
    for (std::size_t rival = place + 1; rival < specs.size(); ++rival) {
      if (!specs[rival].uses_matrix_units() && works(rival))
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

bool may_gain_by_emulating(const Traits& device, Type type, const std::function<double()>& native_gflops) {
  // A gaming card's three products of halves take longer than one of floats.
  if (!is_double(type)) return is_data_centre_chip(device);
  // For each compute unit. Gaming cards do 4, and data centre cards 128 or more.
  constexpr double flops_per_cycle = 16;
  return native_gflops() * 1e3 <= flops_per_cycle * device.info.compute_units * device.clock_mhz;
}

std::unique_ptr<GemmProgram> build_best_kernels(const Connection& connection, const Arithmetic& arithmetic,
                                                Emulation wish) {
  Chosen<GemmKernels> direct = choose_direct(connection, arithmetic);
  std::optional<Chosen<EmulationKernels>> emulation;
  const auto emulated = arithmetic.with_emulation();
  if (emulated && wish != Emulation::off) {
    try {
      emulation = choose_emulation(connection, *direct.kernels, *emulated, wish == Emulation::on);
    } catch (const cl::Error&) {
      // A device that has no room for the timing can still multiply natively.
    }
  }
  return std::make_unique<GemmProgram>(std::move(direct), std::move(emulation));
}

}  // namespace hetero::detail
