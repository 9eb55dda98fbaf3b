// libhetero's multiply kernels alone, on the first device. The library times and self-tests them.
#include <algorithm>
#include <hetero/diagnostics.hpp>
#include <stdexcept>

#include "contender.hpp"

namespace bench {
namespace {

struct KernelTrials {
  explicit KernelTrials(const Product& product) : all(hetero::examine_kernels(0, product.type, product.n)) {}
  std::vector<hetero::KernelTrial> all;
};

Contender kernel_contender(const std::string& kernel, const char* rival,
                           const SharedPerProduct<KernelTrials>& shared) {
  return {.name = kernel + "-kernel",
          .group = "kernels",
          .role = Role::resident,
          .rival = rival,
          .suits =
              [](const Product& product) {
                return product.m == product.n && product.n == product.k && !product.transpose_a &&
                       !product.transpose_b;
              },
          .warm_up = [=](const Operands& operands) -> Turn {
            return [kernel, gflop = operands.product().gflop(),
                    trials = shared.get(operands.product())](double) {
              const auto trial = std::ranges::find(trials->all, kernel, &hetero::KernelTrial::name);
              if (trial == trials->all.end()) return Sample{.setting = "not for this device and type"};
              if (trial->failure) throw std::runtime_error(*trial->failure);
              return Sample{.seconds = gflop / trial->gflops};
            };
          },
          .takes_halves = true};
}

}  // namespace

void add_kernels(Contenders& all, const Machine& machine) {
  if (machine.devices.empty()) return;
  const SharedPerProduct<KernelTrials> shared;
  all.push_back(machine.has_gpu() ? kernel_contender("matrix-unit", "cublas-resident", shared)
                                  : kernel_contender("vector", "clblast-resident", shared));
  all.push_back(kernel_contender("portable", "clblast-resident", shared));
}

}  // namespace bench
