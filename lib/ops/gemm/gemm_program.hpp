// Which multiply kernel a device gets: the tuned one, else the first default that builds and is right.
// And whether it gets an emulation beside that.
#pragma once

#include "opencl/kernel_choice.hpp"
#include "ops/gemm/multiplier.hpp"

namespace hetero::detail {

struct GemmProgram final : Program {
  GemmProgram(Chosen<Multiplier> direct_kernels, Chosen<Multiplier> emulation_kernels)
      : direct(std::move(direct_kernels)), emulation(std::move(emulation_kernels)) {}

  [[nodiscard]] ProgramFacts facts() const override {
    ProgramFacts facts = direct.kernels->facts();
    if (emulation.kernels) facts.for_large = std::make_shared<ProgramFacts>(emulation.kernels->facts());
    return facts;
  }

  // Those whose facts were planned with.
  [[nodiscard]] const Chosen<Multiplier>& with(const ProgramFacts& planned) const {
    return planned.converts() ? emulation : direct;
  }

  Chosen<Multiplier> direct;
  Chosen<Multiplier> emulation;
};

// Throws if no kernel works. An emulation that does not is left out.
std::unique_ptr<GemmProgram> build_best_kernels(const Connection& connection, const Arithmetic& arithmetic);

// Whether an earlier build has left its choice in the cache, and so its binary too.
bool has_chosen_kernels(const std::filesystem::path& cache, const Traits& device,
                        const Arithmetic& arithmetic);

// Whether an emulation is worth building and timing. `native_gflops` is called only if that decides it.
bool may_gain_by_emulating(const Traits& device, Type type, const std::function<double()>& native_gflops);

// In the order in which they would be tried.
std::vector<KernelSpec> specs_by_preference(const std::filesystem::path& cache, const Traits& device,
                                            const Arithmetic& arithmetic);

// The place of the first spec that `works`, from `first` on and round again. No table says how fast a card's
// matrix units are, or how many registers it has. So with `gflops`, a kernel that counts on either gives way
// to the next plain one if that is clearly faster.
std::optional<std::size_t> choose_spec(std::span<const KernelSpec> specs, std::size_t first,
                                       const std::function<bool(std::size_t)>& works,
                                       const std::function<double(std::size_t)>& gflops);

}  // namespace hetero::detail
