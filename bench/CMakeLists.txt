find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenCL REQUIRED)
find_package(TBB REQUIRED)

add_library(hetero_bench_core STATIC
  ceilings.cpp entries.cpp operands.cpp product.cpp routine_operands.cpp table.cpp timing.cpp)
target_link_libraries(hetero_bench_core PUBLIC
  hetero::hetero hetero_platform benchmark::benchmark fmt::fmt OpenCL::OpenCL TBB::tbb)

add_executable(hetero_bench hetero_contenders.cpp kernel_contenders.cpp main.cpp output.cpp tournament.cpp)
target_link_libraries(hetero_bench PRIVATE hetero_bench_core hetero_program CLI11::CLI11)
# From 1.8 on, Google Benchmark wants a unit after a time. Before, it refused one.
target_compile_definitions(hetero_bench PRIVATE
  HETERO_BENCH_UNIT_OF_TIME="$<$<VERSION_GREATER_EQUAL:${benchmark_VERSION},1.8>:s>")
# CUDA's libraries are seldom on the loader's path.
set_target_properties(hetero_bench PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS hetero_bench RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})

add_executable(hetero_bench_jobs jobs.cpp)
target_link_libraries(hetero_bench_jobs PRIVATE hetero_bench_core)

foreach(program first_calls memory)
  add_executable(hetero_bench_${program} ${program}.cpp)
  target_link_libraries(hetero_bench_${program} PRIVATE hetero_bench_core)
endforeach()

add_executable(hetero_bench_overhead overhead.cpp)
target_link_libraries(hetero_bench_overhead PRIVATE hetero_objects benchmark::benchmark)

function(add_peer name)
  find_optional(${name} ${ARGN} WITHOUT "that peer")
  if(TARGET optional::${name})
    string(TOUPPER ${name} macro)
    target_sources(hetero_bench PRIVATE ${name}_contenders.cpp)
    target_compile_definitions(hetero_bench PRIVATE HETERO_BENCH_${macro})
    target_link_libraries(hetero_bench PRIVATE optional::${name})
  endif()
endfunction()

include(${PROJECT_SOURCE_DIR}/cmake/Optional.cmake)
add_peer(openblas MODULES openblas HEADER cblas.h SYMBOL openblas_set_num_threads)
if(TARGET optional::openblas)
  target_sources(hetero_bench PRIVATE openblas_routines.cpp)
endif()
add_peer(clblast MODULES clblast HEADER clblast_c.h SYMBOL CLBlastSgemm)
find_package(CUDAToolkit 11.5 QUIET)
if(TARGET CUDA::cublas AND TARGET CUDA::cudart_static)
  add_peer(cublas LIBRARIES CUDA::cublas CUDA::cudart_static HEADER cublasXt.h SYMBOL cublasXtCreate)
endif()
if(TARGET optional::cublas AND TARGET CUDA::cusolver)
  add_peer(cusolver LIBRARIES CUDA::cusolver CUDA::cudart_static HEADER cusolverDn.h SYMBOL cusolverDnXgetrf)
endif()

if(HETERO_BUILD_TESTS)
  find_package(GTest REQUIRED)
  add_executable(hetero_bench_test bench_test.cpp)
  target_link_libraries(hetero_bench_test PRIVATE hetero_bench_core GTest::gtest_main GTest::gmock)
  add_test(NAME bench.parts COMMAND hetero_bench_test)

  # The exit status says whether every result was right.
  add_test(NAME bench.program COMMAND hetero_bench --types f32,c128,bf16 --shapes 97x65x33:tn --rounds 1 --seconds 0
                                      --contenders hetero,split=0.5,cores)
  add_test(NAME bench.routines COMMAND hetero_bench --types f64 --shapes 150 --rounds 1 --seconds 0 --contenders
                                       cpu,peers --routines symm,syrk,syr2k,trmm,trsm,lu,solve,invert,cholesky)
  set(environment XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache)
  set_tests_properties(bench.program bench.routines PROPERTIES ENVIRONMENT "${environment}")
  if(NOT WIN32)
    add_test(NAME bench.flags COMMAND ${PROJECT_SOURCE_DIR}/tests/bench/flags_test.py $<TARGET_FILE:hetero_bench>)
    set_tests_properties(bench.flags PROPERTIES ENVIRONMENT "${environment}")
  endif()
endif()
