cmake_minimum_required(VERSION 3.22)
project(hetero VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "One matrix multiply, split between OpenCL devices and CPU threads")

if(PROJECT_IS_TOP_LEVEL)
  include(CTest)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

include(CMakeDependentOption)
option(HETERO_BUILD_CLI "Build hetero_gemm" ${PROJECT_IS_TOP_LEVEL})
option(HETERO_BUILD_BLAS "Build libhetero_blas" ${PROJECT_IS_TOP_LEVEL})
option(HETERO_BUILD_BENCH "Build the benchmarks" OFF)
option(HETERO_WERROR "Treat warnings as errors" OFF)
cmake_dependent_option(HETERO_BUILD_TESTS "Build the tests" ON "PROJECT_IS_TOP_LEVEL;BUILD_TESTING" OFF)

include(GNUInstallDirs)
include(cmake/Settings.cmake)

add_subdirectory(kernels)
add_subdirectory(lib)
if(HETERO_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(HETERO_BUILD_BENCH)
  add_subdirectory(bench)
endif()
