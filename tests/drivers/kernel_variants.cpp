// Usage: kernel_variants gpu|cpu LOCAL_BYTES LARGEST_GROUP VECTOR_BYTES NVIDIA_CAPABILITY
// Prints, as JSON, each kernel that the library may choose for such a device.
#include <iostream>
#include <nlohmann/json.hpp>

#include "ops/batch/batch_kernel.hpp"
#include "ops/device/dense_kernels.hpp"
#include "ops/gemm/emulation_kernels.hpp"

int main(int argc, char** argv) {
  using namespace hetero;
  using namespace hetero::detail;
  if (argc != 6) return 2;
  Traits device;
  device.info.kind = std::string_view(argv[1]) == "cpu" ? DeviceKind::cpu : DeviceKind::gpu;
  device.info.has_fp64 = true;
  device.local_bytes = std::stoi(argv[2]);
  device.largest_group = std::stoi(argv[3]);
  device.vector_bytes = std::stoi(argv[4]);
  device.nvidia_capability = std::stoi(argv[5]);

  nlohmann::json variants;
  // The complex types use the real types' kernels.
  for (const Arithmetic& arithmetic :
       {Arithmetic{Type::f32}, {Type::f32, Precision::tf32}, {Type::f64}, {Type::f16}, {Type::bf16}}) {
    for (const KernelSpec& spec : default_specs(device, arithmetic)) {
      variants.push_back({{"name", spec.name},
                          {"source", GemmKernels::source_of(spec)},
                          {"options", GemmKernels::options_of(spec, device, arithmetic)}});
    }
    const auto emulated = arithmetic.with_emulation();
    if (!emulated) continue;
    const KernelSpec native = default_specs(device, arithmetic).front();
    variants.push_back({{"name", native.name},
                        {"source", GemmKernels::source_of(native)},
                        {"options", GemmKernels::options_of(native, device, arithmetic, true)}});
    for (const KernelSpec& spec : default_specs(device, *emulated)) {
      variants.push_back({{"name", spec.name},
                          {"source", EmulationKernels::source_of(spec, *emulated)},
                          {"options", EmulationKernels::options_of(spec, native, device, *emulated)}});
    }
  }
  for (const Type type : {Type::f32, Type::f64, Type::f16}) {
    for (const int per_item : {1, 4})
      variants.push_back({{"name", "batch"},
                          {"source", BatchKernel::source()},
                          {"options", BatchKernel::options_of(type, 16, per_item)}});
  }
  for (const Type type : {Type::f32, Type::c128})
    variants.push_back({{"name", "dense"},
                        {"source", DenseKernels::source_of(type)},
                        {"options", DenseKernels::options_of(device, type, dense_variants.front())}});
  std::cout << variants << '\n';
}
