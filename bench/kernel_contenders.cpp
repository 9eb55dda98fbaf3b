// libhetero's multiply kernels alone, on the first device. The library times and self-tests them.
#include <algorithm>
#include <hetero/diagnostics.hpp>
#include <stdexcept>

#include "contender.hpp"

namespace bench {
namespace {

std::optional<hetero::KernelTrial> try_kernel(const std::string& kernel, hetero::Type type, int size) {
  const auto trials = hetero::examine_kernels(0, type, size);
  const auto trial = std::ranges::find(trials, kernel, &hetero::KernelTrial::name);
  return trial != trials.end() ? std::optional(*trial) : std::nullopt;
}

Contender kernel_contender(const std::string& kernel, const char* rival) {
  const auto suits = [kernel](const Product& product) {
    constexpr int small = 128;
    return product.m == product.n && product.n == product.k && !product.transpose_a && !product.transpose_b &&
           try_kernel(kernel, product.type, small);
  };
  const auto warm_up = [kernel](const Operands& operands) -> Turn {
    return [kernel, product = operands.product()](const Timer&) {
      const auto trial = try_kernel(kernel, product.type, product.n);
      if (!trial || trial->failure)
        throw std::runtime_error(trial ? trial->failure.value_or("") : "it is gone");
      return Sample{.seconds = product.gflop() / trial->gflops};
    };
  };
  return {.name = kernel + "-kernel",
          .group = "kernels",
          .role = Role::resident,
          .rival = rival,
          .suits = suits,
          .warm_up = warm_up,
          .takes_halves = true,
          .times_itself = true};
}

}  // namespace

void add_kernels(Contenders& all, const Machine& machine) {
  if (machine.devices.empty()) return;
  all.push_back(machine.has_gpu() ? kernel_contender("matrix-unit", "cublas-resident")
                                  : kernel_contender("vector", "clblast-resident"));
  all.push_back(kernel_contender("portable", "clblast-resident"));
}

}  // namespace bench
