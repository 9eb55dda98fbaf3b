// cuBLAS with copies and without, and cuBLASXt at the fastest of its settings.
#include <cublasXt.h>
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "contender.hpp"
#include "cuda.hpp"
#include "timing.hpp"

namespace bench {
namespace {

// Calls call(gemm, one) with the function for the product's type. `gemms` are in hetero::Type's order.
template <class Call, class... Gemms>
void with_gemm(const Product& product, Call call, Gemms... gemms) {
  const std::tuple by_type{gemms...};
  switch (product.type) {
    case hetero::Type::f32: return require(call(std::get<0>(by_type), 1.0F));
    case hetero::Type::f64: return require(call(std::get<1>(by_type), 1.0));
    case hetero::Type::c64: return require(call(std::get<2>(by_type), cuComplex{1, 0}));
    case hetero::Type::c128: return require(call(std::get<3>(by_type), cuDoubleComplex{1, 0}));
    default: throw std::invalid_argument("this cuBLAS function has no 16-bit form with sums in f32");
  }
}

cublasOperation_t op(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

// cuBLAS and cuBLASXt take the same arguments.
template <class Handle, class... Gemms>
void cuda_multiply(Handle handle, const Product& p, const void* a, const void* b, void* c, Gemms... gemms) {
  const auto call = [&]<class T>(auto gemm, T one) {
    const T zero{};
    return gemm(handle, op(p.transpose_a), op(p.transpose_b), p.m, p.n, p.k, &one, static_cast<const T*>(a),
                p.lda(), static_cast<const T*>(b), p.ldb(), &zero, static_cast<T*>(c), p.m);
  };
  with_gemm(p, call, gemms...);
}

void cuda_multiply_batch(cublasHandle_t handle, const Product& p, const void* a, const void* b, void* c) {
  const auto call = [&]<class T>(auto gemm, T one) {
    const T zero{};
    return gemm(handle, op(p.transpose_a), op(p.transpose_b), p.m, p.n, p.k, &one, static_cast<const T*>(a),
                p.lda(), 1LL * p.m * p.k, static_cast<const T*>(b), p.ldb(), 1LL * p.k * p.n, &zero,
                static_cast<T*>(c), p.m, 1LL * p.m * p.n, p.count);
  };
  with_gemm(p, call, cublasSgemmStridedBatched, cublasDgemmStridedBatched, cublasCgemmStridedBatched,
            cublasZgemmStridedBatched);
}

// C is of the operands' type, and the sums are in f32.
void cuda_multiply_halves(cublasHandle_t handle, const Product& p, const void* a, const void* b, void* c) {
  const cudaDataType type = p.type == hetero::Type::f16 ? CUDA_R_16F : CUDA_R_16BF;
  const float one = 1;
  const float zero = 0;
  if (p.count == 1) {
    return require(cublasGemmEx(handle, op(p.transpose_a), op(p.transpose_b), p.m, p.n, p.k, &one, a, type,
                                p.lda(), b, type, p.ldb(), &zero, c, type, p.m, CUBLAS_COMPUTE_32F,
                                CUBLAS_GEMM_DEFAULT));
  }
  require(cublasGemmStridedBatchedEx(handle, op(p.transpose_a), op(p.transpose_b), p.m, p.n, p.k, &one, a,
                                     type, p.lda(), 1LL * p.m * p.k, b, type, p.ldb(), 1LL * p.k * p.n, &zero,
                                     c, type, p.m, 1LL * p.m * p.n, p.count, CUBLAS_COMPUTE_32F,
                                     CUBLAS_GEMM_DEFAULT));
}

class CublasRun {
 public:
  explicit CublasRun(const Operands& operands)
      : operands_(operands),
        product_(operands.product()),
        a_(cuda_allocate(product_.a_bytes())),
        b_(cuda_allocate(product_.b_bytes())),
        c_(cuda_allocate(product_.c_bytes())) {
    // Otherwise it may add up the parts of a long sum in 16 bits.
    if (product_.is_half())
      require(cublasSetMathMode(handle_.get(), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    upload();
    multiply();
  }

  Sample take_turn(bool resident, const Timer& timer) {
    operands_.spoil(operands_.c());
    require(cudaMemset(c_.get(), 0, product_.c_bytes()));
    require(cudaDeviceSynchronize());
    const double seconds = timer([&] {
      if (!resident) upload();
      multiply();
      if (!resident) download();
    });
    if (resident) download();
    return {.seconds = seconds, .error = operands_.check(operands_.c())};
  }

 private:
  void upload() {
    require(cudaMemcpy(a_.get(), operands_.a(), product_.a_bytes(), cudaMemcpyHostToDevice));
    require(cudaMemcpy(b_.get(), operands_.b(), product_.b_bytes(), cudaMemcpyHostToDevice));
  }

  void multiply() {
    if (product_.is_half()) {
      cuda_multiply_halves(handle_.get(), product_, a_.get(), b_.get(), c_.get());
    } else if (product_.count > 1) {
      cuda_multiply_batch(handle_.get(), product_, a_.get(), b_.get(), c_.get());
    } else {
      cuda_multiply(handle_.get(), product_, a_.get(), b_.get(), c_.get(), cublasSgemm, cublasDgemm,
                    cublasCgemm, cublasZgemm);
    }
    require(cudaDeviceSynchronize());
  }

  void download() {
    require(cudaMemcpy(operands_.c(), c_.get(), product_.c_bytes(), cudaMemcpyDeviceToHost));
  }

  const Operands& operands_;
  Product product_;
  std::shared_ptr<void> a_;
  std::shared_ptr<void> b_;
  std::shared_ptr<void> c_;
  std::shared_ptr<cublasContext> handle_ = cublas_handle();
};

struct XtSetting {
  int block = 0;
  bool pinning = false;
};

// Leaves out what cannot win: blocks beyond the matrices, small blocks on a large product (each is sent
// many times over), and large copies from pageable memory, which are slower than pinning it first.
std::vector<XtSetting> xt_settings(const Product& product) {
  const int smallest = product.gflop() > 2000 ? 4096 : product.gflop() > 200 ? 2048 : 1024;
  const int longest = std::max({product.m, product.n, product.k});
  std::vector<XtSetting> settings;
  for (int block = smallest; block <= 8192; block *= 2) {
    settings.push_back({block, true});
    if (product.bytes() < (std::size_t{256} << 20)) settings.push_back({block, false});
    if (block >= longest) break;
  }
  return settings;
}

class XtRun {
 public:
  XtRun(const Operands& operands, XtSetting setting) : operands_(operands), setting_(setting) {
    cublasXtHandle_t handle = nullptr;
    require(cublasXtCreate(&handle));
    handle_.reset(handle, cublasXtDestroy);
    int device = 0;
    require(cublasXtDeviceSelect(handle, 1, &device));
    require(cublasXtSetBlockDim(handle, setting.block));
    require(cublasXtSetPinningMemMode(
        handle, setting.pinning ? CUBLASXT_PINNING_ENABLED : CUBLASXT_PINNING_DISABLED));
    multiply();
  }

  Sample operator()(const Timer& timer) const {
    operands_.spoil(operands_.c());
    const double seconds = timer([this] { multiply(); });
    return {.seconds = seconds,
            .setting = fmt::format("block {}{}", setting_.block, setting_.pinning ? ", pinning" : ""),
            .error = operands_.check(operands_.c())};
  }

 private:
  void multiply() const {
    cuda_multiply(handle_.get(), operands_.product(), operands_.a(), operands_.b(), operands_.c(),
                  cublasXtSgemm, cublasXtDgemm, cublasXtCgemm, cublasXtZgemm);
  }

  const Operands& operands_;
  XtSetting setting_;
  std::shared_ptr<cublasXtContext> handle_;
};

Turn fastest_xt(const Operands& operands) {
  constexpr double trial_seconds = 0.02;
  Turn fastest;
  double least = std::numeric_limits<double>::infinity();
  for (const XtSetting setting : xt_settings(operands.product())) {
    const XtRun run(operands, setting);
    if (const double seconds = run(Timer(trial_seconds)).seconds; seconds < least) {
      least = seconds;
      fastest = run;
    }
  }
  return fastest;
}

}  // namespace

void add_cublas(Contenders& all) {
  if (!has_cuda_device()) return;
  const SharedPerProduct<CublasRun> shared;
  for (const bool resident : {false, true}) {
    all.push_back({.name = resident ? "cublas-resident" : "cublas",
                   .group = resident ? "floor" : "peers",
                   .role = resident ? Role::resident : Role::peer,
                   .warm_up = [=](const Operands& operands) -> Turn {
                     return [resident, run = shared.get(operands)](const Timer& timer) {
                       return run->take_turn(resident, timer);
                     };
                   },
                   .takes_batches = true,
                   .takes_halves = true});
  }
  all.push_back({.name = "cublasxt", .group = "peers", .role = Role::peer, .warm_up = fastest_xt});
}

}  // namespace bench
