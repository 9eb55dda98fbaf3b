// libhetero's routines other than gemm: with its default devices, and with none.
#include "contender.hpp"

namespace bench {
namespace {

// The first calls learn the split of each of the routine's products.
constexpr int warm_up_calls = 3;

Turn warm_up_routine(const Operands& operands, const hetero::Options& options) {
  const auto context = std::make_shared<hetero::Context>(options);
  const auto matrices = routine_operands(operands);
  context->prepare(hetero::Type::f64);
  hetero::Report first;
  for (int call = 0; call < (options.devices ? 1 : warm_up_calls); ++call) {
    matrices->restore();
    run_routine(*context, *matrices, first);
  }
  return [context, matrices](double budget) {
    hetero::Report report;
    const double seconds = matrices->time(budget, [&] { run_routine(*context, *matrices, report); });
    return Sample{.seconds = seconds, .share = 1 - report.workers[0].share};
  };
}

}  // namespace

void add_hetero_routines(Contenders& all) {
  all.push_back({.name = "hetero",
                 .group = "hetero",
                 .warm_up = [](const Operands& operands) { return warm_up_routine(operands, {}); },
                 .takes_routines = true});
  all.push_back(
      {.name = "cpu",
       .group = "cores",
       .rival = "openblas",
       .cpu_share = 1,
       .warm_up = [](const Operands& operands) { return warm_up_routine(operands, {.devices = "none"}); },
       .takes_routines = true});
}

}  // namespace bench
