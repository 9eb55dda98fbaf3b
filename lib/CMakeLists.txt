add_subdirectory(platform)

find_package(TBB REQUIRED)
find_package(OpenCL REQUIRED)
find_path(OPENCL_CLHPP_INCLUDE_DIR CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS} REQUIRED
          DOC "OpenCL-CLHPP, from the package opencl-clhpp-headers")
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# The objects stand apart from the shared library so that tests can reach what it hides.
add_library(hetero_objects OBJECT
  api/c_api.cpp
  api/context.cpp
  api/diagnostics.cpp
  api/instance.cpp
  api/options.cpp
  api/orthogonal_routines.cpp
  api/report_json.cpp
  api/routines.cpp
  api/validate.cpp
  core/block.cpp
  core/copy.cpp
  core/flags_due.cpp
  core/merge.cpp
  cpu/cpu_worker.cpp
  cpu/instruction_set.cpp
  executor/async_call.cpp
  executor/call.cpp
  executor/call_log.cpp
  executor/executor.cpp
  executor/host_queue.cpp
  executor/plain_spawner.cpp
  executor/pool.cpp
  executor/step.cpp
  executor/tbb_spawner.cpp
  opencl/build.cpp
  opencl/device.cpp
  opencl/device_set.cpp
  opencl/device_worker.cpp
  opencl/discovery.cpp
  opencl/driver_thread.cpp
  opencl/errors.cpp
  opencl/identity.cpp
  opencl/pinned.cpp
  opencl/pipeline.cpp
  ops/batch/batch_kernel.cpp
  ops/batch/batch_passes.cpp
  ops/batch/batch_work.cpp
  ops/compound/eigh.cpp
  ops/compound/ldl_solve.cpp
  ops/compound/scaling.cpp
  ops/compound/svd.cpp
  ops/compound/tree.cpp
  ops/compound/tree_vectors.cpp
  ops/condensed/bisection.cpp
  ops/condensed/node.cpp
  ops/condensed/qr_iteration.cpp
  ops/condensed/secular_equation.cpp
  ops/dense/cholesky.cpp
  ops/dense/ldl.cpp
  ops/dense/lu.cpp
  ops/dense/qr.cpp
  ops/dense/reduction.cpp
  ops/device/dense_kernels.cpp
  ops/device/device_backend.cpp
  ops/device/replay.cpp
  ops/gemm/emulation_kernels.cpp
  ops/gemm/exact_product.cpp
  ops/gemm/gemm_passes.cpp
  ops/gemm/gemm_program.cpp
  ops/gemm/gemm_work.cpp
  ops/gemm/kernel_spec.cpp
  ops/gemm/kernels.cpp
  ops/gemm/method.cpp
  ops/gemm/probation.cpp
  ops/gemm/rounded_product.cpp
  ops/gemm/self_test.cpp
  ops/gemm/tile_check.cpp
  ops/gemm/tiling.cpp
  ops/gemm/tuning_file.cpp
  ops/job/job_check.cpp
  ops/job/job_kernel.cpp
  ops/job/job_passes.cpp
  ops/job/job_work.cpp
  ops/job/parameter.cpp
  ops/routine/backends.cpp
  ops/routine/misfit.cpp
  ops/routine/routine.cpp
  ops/routine/transaction.cpp
  ops/split/lu_panel.cpp
  ops/split/split_backend.cpp
  ops/split/substituter.cpp
  schedule/cuts.cpp
  schedule/decision.cpp
  schedule/forecast.cpp
  schedule/agenda.cpp
  schedule/model.cpp
  schedule/partitioner.cpp
  schedule/plan.cpp
  store/binary_file.cpp
  store/model_file.cpp
  store/verdict_file.cpp)
target_include_directories(hetero_objects PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(hetero_objects SYSTEM PUBLIC ${OPENCL_CLHPP_INCLUDE_DIR})
target_compile_definitions(hetero_objects PRIVATE HETERO_BUILDING HETERO_VERSION="${PROJECT_VERSION}")
target_link_libraries(hetero_objects PUBLIC
  hetero_cpu_kernels hetero_opencl_kernels hetero_platform OpenCL::OpenCL
  TBB::tbb fmt::fmt nlohmann_json::nlohmann_json)
target_sources(hetero_objects INTERFACE $<TARGET_OBJECTS:hetero_cpu_kernels>)

add_library(hetero SHARED)
add_library(hetero::hetero ALIAS hetero)
target_link_libraries(hetero PRIVATE $<BUILD_INTERFACE:hetero_objects>)
target_include_directories(hetero PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(hetero PUBLIC cxx_std_20)
# It rises when a public C++ struct changes its layout, so that an older program does not load the library.
set(soversion 2)
set_target_properties(hetero PROPERTIES
  VERSION ${soversion}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH} SOVERSION ${soversion}
  RUNTIME_OUTPUT_NAME hetero${soversion})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # nodelete: oneTBB's workers, and a thread left inside a hung driver, may run our code after a dlclose.
  target_link_options(hetero PRIVATE
    LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
elseif(MSVC)
  # OpenCL.dll is loaded at the first call into it, so that a program starts on a machine without one.
  target_link_options(hetero PRIVATE LINKER:/DELAYLOAD:OpenCL.dll)
  target_link_libraries(hetero PRIVATE delayimp)
elseif(WIN32)
  # The names that Microsoft's compiler would give them.
  set_target_properties(hetero PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
  target_link_options(hetero PRIVATE LINKER:--output-def,${CMAKE_CURRENT_BINARY_DIR}/hetero.def)
endif()
