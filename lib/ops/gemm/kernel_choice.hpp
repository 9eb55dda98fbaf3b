// Which multiply kernel a device gets: the tuned one, else the first default that builds and is right.
#pragma once

#include "ops/gemm/kernels.hpp"
#include "store/verdict_file.hpp"

namespace hetero::detail {

struct GemmProgram final : Program {
  GemmProgram(std::unique_ptr<GemmKernels> built, Verdict known)
      : kernels(std::move(built)), verdict(std::move(known)) {}

  [[nodiscard]] ProgramFacts facts() const override { return kernels->facts(); }

  std::unique_ptr<GemmKernels> kernels;
  Verdict verdict;
};

// Throws if no kernel works.
std::unique_ptr<GemmProgram> build_best_kernels(const Connection& connection, const Arithmetic& arithmetic);

// In the order in which they would be tried.
std::vector<KernelSpec> specs_by_preference(const std::filesystem::path& cache, const Traits& device,
                                            const Arithmetic& arithmetic);

// The place of the first spec that `works`, from `first` on and round again. No table says how fast a card's
// matrix units are, so with `gflops` their kernel gives way to a plain one that is clearly faster.
std::optional<std::size_t> choose_spec(std::span<const KernelSpec> specs, std::size_t first,
                                       const std::function<bool(std::size_t)>& works,
                                       const std::function<double(std::size_t)>& gflops);

}  // namespace hetero::detail
