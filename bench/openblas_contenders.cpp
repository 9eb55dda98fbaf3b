// OpenBLAS, on as many threads as hetero's CPU pool and on one.
#include <cblas.h>
#include <fmt/core.h>

#include "contender.hpp"
#include "timing.hpp"

namespace bench {
namespace {

void openblas_multiply(const Operands& operands) {
  const Product& p = operands.product();
  with_element(p.type, [&]<class T>(T zero) {
    const auto call = [&](auto gemm, auto alpha, auto beta) {
      gemm(CblasColMajor, p.transpose_a ? CblasTrans : CblasNoTrans,
           p.transpose_b ? CblasTrans : CblasNoTrans, p.m, p.n, p.k, alpha,
           static_cast<const T*>(operands.a()), p.lda(), static_cast<const T*>(operands.b()), p.ldb(), beta,
           static_cast<T*>(operands.c()), p.m);
    };
    const T one = 1;
    if constexpr (std::is_same_v<T, float>) {
      call(cblas_sgemm, one, zero);
    } else if constexpr (std::is_same_v<T, double>) {
      call(cblas_dgemm, one, zero);
    } else {
      call(p.is_single() ? cblas_cgemm : cblas_zgemm, &one, &zero);
    }
  });
}

Sample openblas_turn(const Operands& operands, int threads, double budget) {
  openblas_set_num_threads(threads);
  operands.spoil(operands.c());
  const double seconds = time_calls(budget, [&] { openblas_multiply(operands); });
  operands.check(operands.c());
  wait_until_idle();  // its threads spin for a tenth of a second, which would slow the next contender
  return {.seconds = seconds, .setting = fmt::format("{}*{}", openblas_get_corename(), threads)};
}

Contender openblas_contender(const char* name, const char* group, int threads) {
  return {.name = name,
          .group = group,
          .role = Role::peer,
          .cpu_share = 1,
          .warm_up = [threads](const Operands& operands) -> Turn {
            openblas_turn(operands, threads, 0);
            return [&operands, threads](double budget) { return openblas_turn(operands, threads, budget); };
          }};
}

}  // namespace

void add_openblas(Roster& roster, const Machine& machine) {
  roster.push_back(openblas_contender("openblas", "peers", machine.threads));
  roster.push_back(openblas_contender("openblas-1", "cores", 1));
}

}  // namespace bench
