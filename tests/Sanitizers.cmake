# Instrumented copies of the library and of some tests. They are made by the target `sanitized_tests`, and run
# by `ctest -C sanitized -L sanitized`.
add_custom_target(sanitized_tests)

# What the library links with, without its objects.
add_library(hetero_dependencies INTERFACE)
target_link_libraries(hetero_dependencies INTERFACE $<LINK_ONLY:hetero_objects>)

function(instrument target sanitizers)
  target_compile_options(${target} PRIVATE -fsanitize=${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  # Warnings are unreliable on instrumented code, and the linters have the originals.
  target_compile_options(${target} PRIVATE -w)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# An object library with those sources of `original` that match `pattern`, less any that are named after it.
function(add_instrumented_copy name original pattern sanitizers)
  get_target_property(folder ${original} SOURCE_DIR)
  get_target_property(sources ${original} SOURCES)
  list(FILTER sources INCLUDE REGEX "${pattern}")
  list(REMOVE_ITEM sources "" ${ARGN})
  list(TRANSFORM sources PREPEND ${folder}/)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
    set_property(TARGET ${name} PROPERTY ${property} $<TARGET_PROPERTY:${original},${property}>)
    foreach(source ${sources})
      get_property(value SOURCE ${source} TARGET_DIRECTORY ${original} PROPERTY ${property})
      if(value)
        set_property(SOURCE ${source} PROPERTY ${property} ${value})
      endif()
    endforeach()
  endforeach()
  get_target_property(unity ${original} UNITY_BUILD)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${unity})
  target_compile_options(${name} PRIVATE -O1 -D_GLIBCXX_ASSERTIONS)
  instrument(${name} ${sanitizers})
endfunction()

# Of two copies of an inline function the linker keeps the first, so list instrumented objects first.
function(add_sanitized_test name sanitizers)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_executable(${name} EXCLUDE_FROM_ALL ${objects})
  target_link_libraries(${name} PRIVATE hetero_test_support hetero_dependencies)
  target_link_options(${name} PRIVATE -fsanitize=${sanitizers})
  add_dependencies(sanitized_tests ${name})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 CONFIGURATIONS sanitized)
  # g++ 12's runtime misreads the size of some thread-local blocks, and its leak check then crashes.
  set(environment POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache UBSAN_OPTIONS=print_stacktrace=1
      ASAN_OPTIONS=intercept_tls_get_addr=0
      LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp:print_suppressions=0)
  set_tests_properties(${name} PROPERTIES LABELS sanitized TIMEOUT 1200 ENVIRONMENT "${environment}")
endfunction()

# The tests' own objects are used as they are, which spares compiling them a second time.
add_instrumented_copy(asan_objects hetero_objects . address,undefined)
# With its checks inline, this one takes six minutes to compile.
target_compile_options(asan_objects PRIVATE --param=asan-instrumentation-with-call-threshold=0)
add_instrumented_copy(asan_platform hetero_platform . address,undefined)
add_instrumented_copy(asan_kernels hetero_cpu_kernels . address,undefined)
foreach(test library_test dense_test faults_test concurrency_test)
  add_sanitized_test(${test}_asan address,undefined asan_objects asan_platform asan_kernels ${test})
endforeach()
target_link_libraries(faults_test_asan PRIVATE hetero_mock_driver)
target_link_options(faults_test_asan PRIVATE $<TARGET_PROPERTY:faults_test,LINK_OPTIONS>)
# A forked child leaves its parent's state behind on purpose, and the sanitizer's allocator can deadlock there.
# The others would take long to show nothing new. So would the longest sweeps, and most on a second route.
set_property(TEST library_test_asan APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-Emulated/0.*:Emulated/2.*:EmulatedReal/*)
set_property(TEST dense_test_asan APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-Large.*:${decompositions_in_other_types})
set_tests_properties(dense_test_asan PROPERTIES COST 90)  # or it starts last, and runs alone
set(left_out *AChild*:*AForkedChild*:*TenThousandDeviceCalls*:Oclgrind.*:Methods.Hard*:Resident.AboveN2048*
             :Resident.AFaultInAnyStage*:*Sweep.*/InPlace:ResidentSweep.*/Mapped:ResidentSweep.EachCallHangs*
             :Sweep.TheDeviceIsLost*/Mapped:Sweep.EachEventEndsNegative/Mapped)
string(JOIN "" left_out ${left_out})
foreach(sweep ADeepCheckedMultiply ABatch AJob TheStart)
  string(APPEND left_out ":Sweep.EachCallOf${sweep}Fails/Mapped")
endforeach()
foreach(sweep ATiledMultiply TwoInFlight AnLu ACholesky ATriangularSolve)
  string(APPEND left_out ":Sweep.EachCallOf${sweep}Fails/*")
endforeach()
set_property(TEST faults_test_asan APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-${left_out})
# It takes longer than all the others together, so it runs in two halves.
get_test_property(faults_test_asan ENVIRONMENT environment)
add_test(NAME faults_test_asan.2 COMMAND faults_test_asan --gtest_brief=1 CONFIGURATIONS sanitized)
set_tests_properties(faults_test_asan faults_test_asan.2 PROPERTIES
  LABELS sanitized COST 100 TIMEOUT 1200 ENVIRONMENT "${environment};GTEST_TOTAL_SHARDS=2")
set_property(TEST faults_test_asan APPEND PROPERTY ENVIRONMENT GTEST_SHARD_INDEX=0)
set_property(TEST faults_test_asan.2 APPEND PROPERTY ENVIRONMENT GTEST_SHARD_INDEX=1)

# oneTBB and the drivers are not instrumented. So the pool gets plain threads, and a driver's own accesses are ignored.
add_instrumented_copy(tsan_objects hetero_objects . thread executor/tbb_spawner.cpp)
target_sources(tsan_objects PRIVATE faults/plain_threads.cpp)
add_instrumented_copy(tsan_platform hetero_platform . thread)
add_instrumented_copy(tsan_kernels hetero_cpu_kernels . thread)
add_instrumented_copy(tsan_concurrency concurrency_test . thread)
add_instrumented_copy(tsan_races faults_test "races_test|rig" thread)
foreach(test concurrency races)
  add_sanitized_test(${test}_test_tsan thread tsan_objects tsan_platform tsan_kernels tsan_${test})
endforeach()
target_link_libraries(races_test_tsan PRIVATE hetero_mock_driver)
set_property(TEST races_test_tsan APPEND PROPERTY ENVIRONMENT TSAN_OPTIONS=ignore_noninstrumented_modules=1)
