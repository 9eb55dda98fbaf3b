find_package(GTest REQUIRED)
include(GoogleTest)
add_subdirectory(platform)
if(HETERO_BUILD_CLI)
  add_subdirectory(cli)
endif()

add_library(hetero_test_support STATIC support/main.cpp)
if(WIN32)
  target_sources(hetero_test_support PRIVATE support/windows/pages.cpp)
else()
  target_sources(hetero_test_support PRIVATE support/posix/pages.cpp)
endif()
target_include_directories(hetero_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(hetero_test_support PUBLIC hetero_platform GTest::gmock GTest::gtest)

# One CTest test for each program, since starting a driver takes longer than most cases do.
function(add_library_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE hetero_objects hetero_test_support)
  target_compile_options(${name} PRIVATE -O1)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  # PoCL's own cache spares it compiling the same kernels in every test.
  # These take longest, and a cost makes them start first.
  set_tests_properties(${name} PROPERTIES
    COST 100 TIMEOUT 900 ENVIRONMENT POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache)
endfunction()

function(add_cases name configuration filter)
  add_test(NAME ${name}.${configuration} CONFIGURATIONS ${configuration}
           COMMAND ${name} --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name}.${configuration} PROPERTIES
    LABELS ${configuration} TIMEOUT 900 ENVIRONMENT POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache)
endfunction()

# Leaves the cases that match `filter` to `ctest -C slow`, and those that match a third argument to `-C exhaustive`.
function(set_slow_cases name filter)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-${filter})
  add_cases(${name} slow ${filter}-${ARGN})
  if(ARGN)
    add_cases(${name} exhaustive ${ARGN})
  endif()
endfunction()

add_library_test(library_test
  library/arithmetic_test.cpp
  library/async_test.cpp
  library/batch_test.cpp
  library/device_test.cpp
  library/emulation_test.cpp
  library/flags_test.cpp
  library/half_test.cpp
  library/host_opencl_test.cpp
  library/interface_test.cpp
  library/job_test.cpp
  library/kernel_choice_test.cpp
  library/mixed_cores_test.cpp
  library/processor_test.cpp
  library/property_test.cpp
  library/stored_files_test.cpp)
target_compile_definitions(library_test PRIVATE HETERO_RELEASED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/library/released")
find_package(Eigen3 REQUIRED NO_MODULE)
target_link_libraries(library_test PRIVATE Eigen3::Eigen)
set_slow_cases(library_test "Emulated/2.*:Emulated/3.EachEntry*:*AMillionTerms*")
add_library_test(dense_test dense/calls_test.cpp dense/eigen_test.cpp
  dense/factor_test.cpp dense/large_test.cpp dense/ldl_test.cpp
  dense/level3_test.cpp dense/misfit_test.cpp dense/qr_test.cpp dense/reference.cpp dense/spectral_test.cpp)
target_link_libraries(dense_test PRIVATE Eigen3::Eigen)
# Where the decompositions are slow to test, one real and one complex type stand for the four.
set(decompositions_in_other_types Qr/0.*:Qr/3.*:Ldl/0.*:Ldl/3.*:Spectral/0.*:Spectral/3.*)
if(WIN32)
  set_slow_cases(dense_test Large.*:Factor/3.*:Level3/3.*:${decompositions_in_other_types})
else()
  # PoCL takes half a minute to build each type's kernels, and no other quick test needs those of c64.
  set_slow_cases(dense_test Large.*:*/2.*:Qr/0.*:Ldl/0.*:Spectral/0.*)
endif()
if(HETERO_BUILD_BLAS)
  add_subdirectory(blas)
endif()

if(HETERO_BUILD_PYTHON AND NOT WIN32)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run.sh ${Python_EXECUTABLE} ${PROJECT_BINARY_DIR})
  set_tests_properties(python PROPERTIES
    COST 50 TIMEOUT 900 ENVIRONMENT "XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache;POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache")
  if(HETERO_BUILD_BLAS AND HETERO_BUILD_BENCH)
    add_subdirectory(docs)
  endif()
endif()

if(WIN32)
  add_subdirectory(targets/windows)
  return()
endif()
add_library_test(schedule_test schedule/partitioner_test.cpp schedule/simulation.cpp schedule/triangle_test.cpp)
set_slow_cases(schedule_test "SixteenDevices/*")
add_subdirectory(drivers)
add_subdirectory(faults)
add_subdirectory(package)
include(Sanitizers.cmake)
