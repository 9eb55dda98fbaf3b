// OpenBLAS, on as many threads as hetero's CPU pool and on one.
#include <cblas.h>
#include <fmt/core.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "contender.hpp"
#include "table.hpp"
#include "timing.hpp"

namespace bench {
namespace {

void openblas_multiply(const Operands& operands, int index) {
  const Product& p = operands.product();
  with_element(p.type, [&]<class T>(T zero) {
    const auto call = [&](auto gemm, auto alpha, auto beta) {
      gemm(CblasColMajor, p.transpose_a ? CblasTrans : CblasNoTrans,
           p.transpose_b ? CblasTrans : CblasNoTrans, p.m, p.n, p.k, alpha,
           p.view_a<T>(operands.a(), index).data(), p.lda(), p.view_b<T>(operands.b(), index).data(), p.ldb(),
           beta, p.view_c<T>(operands.c(), index).data(), p.m);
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

Sample openblas_turn(const Operands& operands, int threads, const Timer& timer) {
  // A long batch goes fastest with a thread for each matrix.
  const int count = operands.product().count;
  const int at_once = count >= threads ? threads : 1;
  tbb::task_arena arena(at_once);
  openblas_set_num_threads(threads / at_once);
  operands.spoil(operands.c());
  const double seconds = timer([&] {
    if (count == 1) return openblas_multiply(operands, 0);
    arena.execute(
        [&] { tbb::parallel_for(0, count, [&](int index) { openblas_multiply(operands, index); }); });
  });
  const double error = operands.check(operands.c());
  wait_until_idle();  // its threads spin for a tenth of a second, which would slow the next contender
  return {
      .seconds = seconds, .setting = fmt::format("{}*{}", openblas_get_corename(), threads), .error = error};
}

Contender openblas_contender(const char* name, const char* group, int threads) {
  return {.name = name,
          .group = group,
          .role = Role::peer,
          .cpu_share = 1,
          .warm_up = [threads](const Operands& operands) -> Turn {
            openblas_turn(operands, threads, Timer());
            return
                [&operands, threads](const Timer& timer) { return openblas_turn(operands, threads, timer); };
          },
          .takes_batches = true};
}

}  // namespace

std::string describe_openblas(const Machine& machine) {
  return openblas_get_config() + remark_on_openblas(openblas_get_corename(), machine.cpu_kernel);
}

void add_openblas(Contenders& all, const Machine& machine) {
  all.push_back(openblas_contender("openblas", "peers", machine.threads));
  all.push_back(openblas_contender("openblas-1", "cores", 1));
}

}  // namespace bench
