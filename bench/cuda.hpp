// What the contenders on CUDA share.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <memory>
#include <stdexcept>

namespace bench {

inline void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(fmt::format("CUDA: {}", cudaGetErrorString(status)));
}

inline void require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(fmt::format("cuBLAS: {}", cublasGetStatusString(status)));
  }
}

inline bool has_cuda_device() {
  int devices = 0;
  return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0;
}

inline std::shared_ptr<void> cuda_allocate(std::size_t bytes) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

inline std::shared_ptr<cublasContext> cublas_handle() {
  cublasHandle_t handle = nullptr;
  require(cublasCreate(&handle));
  return {handle, cublasDestroy};
}

}  // namespace bench
