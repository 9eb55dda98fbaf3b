// OpenBLAS's routines other than gemm, its LAPACK included, on as many threads as hetero's CPU pool.
#include <cblas.h>
#include <fmt/core.h>

#include "contender.hpp"

extern "C" {
void dgetrf_(const int* m, const int* n, double* a, const int* lda, int* pivots, int* info);
void dgetri_(const int* n, double* a, const int* lda, const int* pivots, double* work, const int* size,
             int* info);
void dgesv_(const int* n, const int* sides, double* a, const int* lda, int* pivots, double* b, const int* ldb,
            int* info);
void dpotrf_(const char* uplo, const int* n, double* a, const int* lda, int* info, std::size_t uplo_length);
}

namespace bench {
namespace {

void openblas_routine(RoutineOperands& x, std::vector<int>& pivots, std::vector<double>& work) {
  const int m = x.product.m;
  const int n = x.product.n;
  const int k = x.product.k;
  const int work_size = int(work.size());
  int info = 0;
  switch (x.product.routine) {
    case Routine::symm:
      return cblas_dsymm(CblasColMajor, CblasLeft, CblasLower, m, n, 1, x.a, m, x.b, m, 0, x.result, m);
    case Routine::syrk:
      return cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, m, k, 1, x.a, m, 0, x.result, m);
    case Routine::syr2k:
      return cblas_dsyr2k(CblasColMajor, CblasLower, CblasNoTrans, m, k, 1, x.a, m, x.b, m, 0, x.result, m);
    case Routine::trmm:
    case Routine::trsm:
      return (x.product.routine == Routine::trmm ? cblas_dtrmm : cblas_dtrsm)(
          CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, m, n, 1, x.a, m, x.result, m);
    case Routine::solve: return dgesv_(&m, &n, x.factors.data(), &m, pivots.data(), x.result, &m, &info);
    case Routine::cholesky: return dpotrf_("L", &m, x.result, &m, &info, 1);
    default:
      dgetrf_(&m, &m, x.result, &m, pivots.data(), &info);
      std::copy(pivots.begin(), pivots.end(), x.pivots.begin());
      if (x.product.routine == Routine::invert)
        dgetri_(&m, x.result, &m, pivots.data(), work.data(), &work_size, &info);
  }
}

}  // namespace

void add_openblas_routines(Contenders& all, const Machine& machine) {
  const auto warm_up = [threads = machine.threads](const Operands& operands) {
    const Turn turn = [threads, matrices = routine_operands(operands)](const Timer& timer) {
      constexpr std::size_t beyond_its_block_size = 256;
      std::vector<int> pivots(matrices->pivots.size());
      std::vector<double> work(pivots.size() * beyond_its_block_size);
      openblas_set_num_threads(threads);
      return Sample{.seconds = matrices->time(timer, [&] { openblas_routine(*matrices, pivots, work); }),
                    .setting = fmt::format("{}*{}", openblas_get_corename(), threads)};
    };
    turn(Timer());
    return Turn(turn);
  };
  all.push_back({.name = "openblas",
                 .group = "peers",
                 .role = Role::peer,
                 .cpu_share = 1,
                 .warm_up = warm_up,
                 .takes_gemm = false,
                 .takes_routines = true});
}

}  // namespace bench
