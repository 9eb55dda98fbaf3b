if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "The CPU kernels use GNU vector types. Install Visual Studio's \"C++ Clang tools for Windows\", "
                      "and configure with -T ClangCL or -DCMAKE_CXX_COMPILER=clang-cl. Under pip, set CC and CXX "
                      "to clang-cl, and CMAKE_GENERATOR to Ninja")
endif()
find_package(Eigen3 REQUIRED NO_MODULE)

set(as_gnu "")
if(CMAKE_CXX_COMPILER_FRONTEND_VARIANT STREQUAL "MSVC")
  set(as_gnu /clang:)
endif()

# One build of the CPU kernel for each instruction set, each in a namespace of its own. They are optimised
# in every build type: unoptimised, they are useless, and would emit shared copies of inline functions.
add_library(hetero_cpu_kernels OBJECT)
target_include_directories(hetero_cpu_kernels PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(hetero_cpu_kernels PRIVATE Eigen3::Eigen)
target_compile_options(hetero_cpu_kernels PRIVATE ${as_gnu}-O3 ${as_gnu}-ffp-contract=fast)
target_compile_definitions(hetero_cpu_kernels PRIVATE NDEBUG)
set_target_properties(hetero_cpu_kernels PROPERTIES UNITY_BUILD OFF)

function(add_cpu_kernel name)
  cmake_parse_arguments(KERNEL "" "" "OPTIONS;DEFINITIONS" ${ARGN})
  list(TRANSFORM KERNEL_OPTIONS PREPEND "${as_gnu}")
  target_sources(hetero_cpu_kernels PRIVATE cpu/${name}.cpp)
  set_source_files_properties(cpu/${name}.cpp PROPERTIES
    COMPILE_OPTIONS "${KERNEL_OPTIONS}" COMPILE_DEFINITIONS "HETERO_ISA=isa_${name};${KERNEL_DEFINITIONS}")
endfunction()

# The host may use an Eigen built with other flags, and may call from a small stack.
add_cpu_kernel(baseline
  DEFINITIONS Eigen=isa_baseline_eigen EIGEN_DONT_PARALLELIZE EIGEN_STACK_ALLOCATION_LIMIT=8192)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_cpu_kernel(avx2 OPTIONS -mavx2 -mfma)
  add_cpu_kernel(avx512 OPTIONS -mavx512f -mavx512vl -mavx512dq -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  # Before it allots registers, g++ would move the loads of several terms up, and then spill sums.
  add_cpu_kernel(neon OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
embed_kernels(${CMAKE_CURRENT_BINARY_DIR}/embedded/opencl_sources.hpp
  opencl/common.cl opencl/emulate.cl opencl/line.cl opencl/multiply_batch.cl opencl/multiply_matrix_unit.cl
  opencl/multiply_narrow.cl opencl/multiply_portable.cl opencl/multiply_vector.cl opencl/operand.cl opencl/pack.cl
  opencl/ptx.cl opencl/residue.cl opencl/pairs.cl
  opencl/dense/cholesky.cl opencl/dense/group.cl opencl/dense/ldl_panel.cl opencl/dense/lu_panel.cl
  opencl/dense/lu_strips.cl opencl/dense/matrix.cl opencl/dense/qr_panel.cl opencl/dense/reduction.cl
  opencl/dense/substitute.cl opencl/dense/swap_rows.cl opencl/dense/update.cl)
add_library(hetero_opencl_kernels INTERFACE)
target_include_directories(hetero_opencl_kernels SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
