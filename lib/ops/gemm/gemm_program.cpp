#include "ops/gemm/gemm_program.hpp"

#include <fmt/format.h>

#include <bit>
#include <set>

#include "ops/gemm/emulation_kernels.hpp"
#include "ops/gemm/self_test.hpp"
#include "ops/gemm/tuning_file.hpp"

namespace hetero::detail {
namespace {

// A kernel is either level with its plainer rival or better, or else many times slower. So noise does not
// carry a card across this line, which would change the bits of a fixed split.
constexpr double clearly_faster = 2;
// Emulation gains more in larger products than in the one that is timed, so it needs less of a lead.
constexpr double least_emulation_gain = 1.2;

struct Candidates {
  Candidates(const std::filesystem::path& cache, const Traits& device, const Arithmetic& arithmetic)
      : tuned(load_tuning(cache, device, arithmetic)), specs(default_specs(device, arithmetic)) {
    if (tuned) specs.insert(specs.begin(), *tuned);
    std::string text;
    for (const KernelSpec& spec : specs)
      text += GemmKernels::options_of(spec, device, arithmetic) + GemmKernels::source_of(spec);
    verdict = std::make_shared<Verdict>(
        cache, device.key(), fmt::format("{} {}", type_name(arithmetic.type), arithmetic.method().key), text);
  }

  std::optional<KernelSpec> tuned;
  std::vector<KernelSpec> specs;
  std::shared_ptr<Verdict> verdict;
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

// `arguments` follow the spec in the kernels' constructor.
template <class Kernels, class... Arguments>
KernelChoice<Multiplier> choice_among(const Connection& connection, const std::vector<KernelSpec>& specs,
                                      std::shared_ptr<Verdict> verdict, const Arguments&... arguments) {
  std::vector<std::string> names(specs.size());
  std::ranges::transform(specs, names.begin(), &KernelSpec::name);
  return {std::move(verdict),
          {std::move(names),
           [&](std::size_t place, BuiltProgram::From from) {
             return std::make_unique<Kernels>(connection, specs[place], arguments..., from);
           },
           [&](Multiplier& kernels, bool passed_before) { self_test(connection, kernels, passed_before); }}};
}

Chosen<Multiplier> choose_direct(const Connection& connection, const Arithmetic& arithmetic) {
  const Candidates candidates(connection.settings.cache, connection.traits, arithmetic);
  auto choice = choice_among<GemmKernels>(connection, candidates.specs, candidates.verdict, arithmetic);
  std::function<double(std::size_t)> gflops;
  // A data centre chip's matrix units are known to be fast, which spares its first start the rival's build.
  if (!candidates.verdict->settled() && !candidates.tuned && !is_data_centre_chip(connection.traits))
    gflops = [&](std::size_t place) { return time_briefly(connection, choice[place]); };
  return choice.settle_on(choose_spec(
      candidates.specs, candidates.verdict->kernel(), [&](std::size_t place) { return choice.works(place); },
      gflops));
}

Chosen<Multiplier> choose_emulation(const Connection& connection, Multiplier& native,
                                    const Arithmetic& arithmetic, bool is_forced) {
  const Traits& device = connection.traits;
  std::vector<KernelSpec> specs = default_specs(device, arithmetic);
  // Sixteen products in floats would not be clearly faster than one in doubles on any card.
  if (!is_forced) std::erase_if(specs, std::not_fn(&KernelSpec::uses_matrix_units));
  if (specs.empty() || connection.settings.memory_on(device) < memory_for_emulation) return {};
  std::string candidates = native.programs().front()->key();
  for (const KernelSpec& spec : specs) {
    candidates += EmulationKernels::options_of(spec, native.spec(), device, arithmetic) +
                  EmulationKernels::source_of(spec, arithmetic);
  }
  // With little memory the timed launches are smaller, and must not decide for a context that has plenty.
  const auto memory = std::uint64_t(std::min(connection.settings.memory_on(device), memory_for_timing));
  const std::string wish = is_forced ? "on" : fmt::format("auto {}", std::bit_floor(memory));
  const auto verdict = std::make_shared<Verdict>(
      connection.settings.cache, device.key(),
      fmt::format("{} {} {}", type_name(arithmetic.type), arithmetic.method().key, wish), candidates);
  const bool competes = !is_forced && !verdict->settled();
  const Extent least = arithmetic.method().conversion->least_size;
  double timed = 0;
  const auto native_gflops = [&] {
    if (timed == 0) timed = time_with_packing(connection, native, least);
    return timed;
  };
  auto choice = choice_among<EmulationKernels>(connection, specs, verdict, native.spec(), arithmetic);
  if (competes && !may_gain_by_emulating(device, arithmetic.type, native_gflops))
    return choice.settle_on(choice.none());
  const std::size_t place = choice.first_or_none();
  const bool is_too_slow =
      competes && place != choice.none() &&
      time_with_packing(connection, choice[place], least) < least_emulation_gain * native_gflops();
  return choice.settle_on(is_too_slow ? choice.none() : place);
}

}  // namespace

std::optional<std::size_t> choose_spec(std::span<const KernelSpec> specs, std::size_t first,
                                       const std::function<bool(std::size_t)>& works,
                                       const std::function<double(std::size_t)>& gflops) {
  const auto place = first_that_works(specs.size(), first, works);
  if (!place || !gflops || !(specs[*place].uses_matrix_units() || specs[*place].may_spill())) return place;
  for (std::size_t rival = *place + 1; rival < specs.size(); ++rival) {
    if (!specs[rival].uses_matrix_units() && works(rival))
      return gflops(rival) > clearly_faster * gflops(*place) ? rival : *place;
  }
  return place;
}

std::vector<KernelSpec> specs_by_preference(const std::filesystem::path& cache, const Traits& device,
                                            const Arithmetic& arithmetic) {
  auto [tuned, specs, verdict] = Candidates(cache, device, arithmetic);
  std::rotate(specs.begin(), specs.begin() + Index(verdict->kernel() % specs.size()), specs.end());
  return specs;
}

bool has_chosen_kernels(const std::filesystem::path& cache, const Traits& device,
                        const Arithmetic& arithmetic) {
  return Candidates(cache, device, arithmetic).verdict->settled();
}

bool may_gain_by_emulating(const Traits& device, Type type, const std::function<double()>& native_gflops) {
  // A gaming card's three products of halves take longer than one of floats.
  if (!is_double(type)) return is_data_centre_chip(device);
  // For each compute unit. Gaming cards do 4, and data centre cards 128 or more.
  constexpr double flops_per_cycle = 16;
  return native_gflops() * 1e3 <= flops_per_cycle * device.info.compute_units * device.clock_mhz;
}

std::unique_ptr<GemmProgram> build_best_kernels(const Connection& connection, const Arithmetic& arithmetic) {
  const Emulation wish = connection.settings.emulation;
  Chosen<Multiplier> direct = choose_direct(connection, arithmetic);
  Chosen<Multiplier> emulation;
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
