// cuSOLVER with copies, for the factorisations; and cuBLAS's syrk on resident data, for its floor.
#include <cusolverDn.h>

#include "contender.hpp"
#include "cuda.hpp"
#include "timing.hpp"

namespace bench {
namespace {

void require_solver(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    throw std::runtime_error(fmt::format("cuSOLVER: status {}", int(status)));
}

// All its memory is allocated beforehand, and a solve brings back only the solution.
class CusolverRun {
 public:
  explicit CusolverRun(const Operands& operands) : x_(routine_operands(operands)) {
    cusolverDnHandle_t handle = nullptr;
    require_solver(cusolverDnCreate(&handle));
    handle_.reset(handle, cusolverDnDestroy);
    cusolverDnParams_t params = nullptr;
    require_solver(cusolverDnCreateParams(&params));
    params_.reset(params, cusolverDnDestroyParams);
    std::size_t host_bytes = 0;
    require_solver(p_.routine == Routine::cholesky
                       ? cusolverDnXpotrf_bufferSize(handle, params, lower, n_, f64, a_.get(), n_, f64,
                                                     &work_bytes_, &host_bytes)
                       : cusolverDnXgetrf_bufferSize(handle, params, n_, n_, f64, a_.get(), n_, f64,
                                                     &work_bytes_, &host_bytes));
    work_ = cuda_allocate(work_bytes_);
    host_work_.resize(host_bytes);
    (*this)(Timer());
  }

  Sample operator()(const Timer& timer) {
    return {.seconds = x_->time(timer, [this] { run(); })};
  }

 private:
  static constexpr cudaDataType f64 = CUDA_R_64F;
  static constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

  void run() {
    auto* const pivots = static_cast<std::int64_t*>(pivots_.get());
    auto* const info = static_cast<int*>(info_.get());
    require(cudaMemcpy(a_.get(), x_->a, p_.a_bytes(), cudaMemcpyHostToDevice));
    require_solver(
        p_.routine == Routine::cholesky
            ? cusolverDnXpotrf(handle_.get(), params_.get(), lower, n_, f64, a_.get(), n_, f64, work_.get(),
                               work_bytes_, host_work_.data(), host_work_.size(), info)
            : cusolverDnXgetrf(handle_.get(), params_.get(), n_, n_, f64, a_.get(), n_, pivots, f64,
                               work_.get(), work_bytes_, host_work_.data(), host_work_.size(), info));
    if (p_.routine == Routine::lu)
      require(cudaMemcpy(x_->pivots.data(), pivots, n_ * sizeof *pivots, cudaMemcpyDeviceToHost));
    if (p_.routine == Routine::solve)
      require(cudaMemcpy(b_.get(), x_->b, p_.b_bytes(), cudaMemcpyHostToDevice));
    if (p_.routine == Routine::invert) {
      require(cudaMemset(b_.get(), 0, p_.b_bytes()));
      require(cudaMemcpy2D(b_.get(), (n_ + 1) * sizeof(double), ones_.data(), sizeof(double), sizeof(double),
                           n_, cudaMemcpyHostToDevice));
    }
    const bool solves = p_.routine == Routine::solve || p_.routine == Routine::invert;
    if (solves)
      require_solver(cusolverDnXgetrs(handle_.get(), params_.get(), CUBLAS_OP_N, n_, p_.n, f64, a_.get(), n_,
                                      pivots, f64, b_.get(), n_, info));
    require(cudaMemcpy(x_->result, (solves ? b_ : a_).get(), p_.c_bytes(), cudaMemcpyDeviceToHost));
  }

  std::shared_ptr<RoutineOperands> x_;
  Product p_ = x_->product;
  std::int64_t n_ = p_.m;
  std::vector<double> ones_ = std::vector<double>(n_, 1);
  std::shared_ptr<void> a_ = cuda_allocate(p_.a_bytes());
  std::shared_ptr<void> b_ = cuda_allocate(p_.b_bytes());
  std::shared_ptr<void> pivots_ = cuda_allocate(n_ * sizeof(std::int64_t));
  std::shared_ptr<void> info_ = cuda_allocate(sizeof(int));
  std::shared_ptr<void> work_;
  std::size_t work_bytes_ = 0;
  std::vector<std::byte> host_work_;
  std::shared_ptr<cusolverDnContext> handle_;
  std::shared_ptr<cusolverDnParams> params_;
};

Turn resident_syrk(const Operands& operands) {
  const Product& p = operands.product();
  const auto a = cuda_allocate(p.a_bytes());
  require(cudaMemcpy(a.get(), operands.a(), p.a_bytes(), cudaMemcpyHostToDevice));
  const Turn turn = [&p, a, c = cuda_allocate(p.c_bytes()), handle = cublas_handle(),
                     x = routine_operands(operands)](const Timer& timer) {
    const double seconds = timer([&] {
      const double one = 1;
      const double zero = 0;
      require(cublasDsyrk(handle.get(), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, p.m, p.k, &one,
                          static_cast<const double*>(a.get()), p.m, &zero, static_cast<double*>(c.get()),
                          p.m));
      require(cudaDeviceSynchronize());
    });
    require(cudaMemcpy(x->result, c.get(), p.c_bytes(), cudaMemcpyDeviceToHost));
    x->check();
    return Sample{.seconds = seconds};
  };
  turn(Timer());
  return Turn(turn);
}

}  // namespace

void add_cusolver(Contenders& all) {
  if (!has_cuda_device()) return;
  all.push_back({.name = "cusolver",
                 .group = "peers",
                 .role = Role::peer,
                 .suits = [](const Product& product) { return product.routine >= Routine::lu; },
                 .warm_up = [](const Operands& operands) { return CusolverRun(operands); },
                 .takes_gemm = false,
                 .takes_routines = true});
  all.push_back({.name = "cublas-resident",
                 .group = "floor",
                 .role = Role::resident,
                 .suits = [](const Product& product) { return product.routine == Routine::syrk; },
                 .warm_up = resident_syrk,
                 .takes_gemm = false,
                 .takes_routines = true});
}

}  // namespace bench
