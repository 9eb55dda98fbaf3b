add_executable(hetero_blas_test decisions_test.cpp)
target_link_libraries(hetero_blas_test PRIVATE hetero_blas_parts GTest::gtest_main)
set_target_properties(hetero_blas_test PROPERTIES ENABLE_EXPORTS ON)  # for its xerbla
add_test(NAME blas.parts COMMAND hetero_blas_test)
set(environment XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache)
set_tests_properties(blas.parts PROPERTIES ENVIRONMENT "${environment}")

# A sanitized library cannot be preloaded into plain programs.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

add_executable(hetero_blas_memory_test memory_test.cpp)
target_link_libraries(hetero_blas_memory_test PRIVATE hetero::blas GTest::gtest_main ${CMAKE_DL_LIBS})
target_compile_definitions(hetero_blas_memory_test PRIVATE HETERO_BLAS_ENGINE="$<TARGET_FILE:hetero_blas_engine>")
set_target_properties(hetero_blas_memory_test PROPERTIES ENABLE_EXPORTS ON)  # for its operator new
add_test(NAME blas.memory COMMAND hetero_blas_memory_test)

# Each script is given the library to preload, and exits with 77 if a program that it needs is missing.
function(add_preload_test name script)
  add_test(NAME blas.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:hetero_blas> ${ARGN})
  set_tests_properties(blas.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT "${environment}")
endfunction()

# It runs under `ctest -C LABEL -L LABEL`.
function(add_lapack_test label name type options)
  add_preload_test(lapack_${type}_${name} lapack.sh /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/lapack ${type} ${options} ${ARGN}
                   CONFIGURATIONS ${label})
  set_tests_properties(blas.lapack_${type}_${name} PROPERTIES LABELS ${label} COST 90)
endfunction()

foreach(type s d c z)
  add_preload_test(netlib_${type} netlib.sh /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/blas ${type})
endforeach()
# Each run takes over a minute. So the slow tests give one backend a real type, and the other a complex one.
set(parts linear eigen generalised singular)
foreach(type s d c z)
  foreach(split 0.5 1)
    set(label exhaustive)
    if("${type} ${split}" MATCHES "d 1|c 0.5")
      set(label slow)
    endif()
    add_lapack_test(${label} ${split} ${type} split=${split} ${parts})
  endforeach()
endforeach()
add_lapack_test(slow emulated d "split=1 emulation=on" eigen singular)
foreach(program octave r)
  add_preload_test(${program} ${program}.sh CONFIGURATIONS slow)
  set_tests_properties(blas.${program} PROPERTIES LABELS slow)
endforeach()
add_preload_test(python python.sh)
if(HETERO_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME blas.signs COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=$<TARGET_FILE:hetero_blas>
    "HETERO_OPTIONS=devices=none split=0 cache=off log=calls"
    ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/signs_test.py)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Optional.cmake)
find_library(HETERO_SCALAPACK scalapack-openmpi)
find_program(HETERO_MPIEXEC NAMES mpiexec.openmpi mpiexec)
find_optional(scalapack MODULES ompi-c LIBRARIES ${HETERO_SCALAPACK} HEADER mpi.h SYMBOL MPI_Init WITHOUT "its test")
if(TARGET optional::scalapack AND HETERO_MPIEXEC)
  add_executable(pdgemm ${PROJECT_SOURCE_DIR}/examples/pdgemm.c)
  target_link_libraries(pdgemm PRIVATE optional::scalapack)
  add_preload_test(scalapack scalapack.sh ${HETERO_MPIEXEC} $<TARGET_FILE:pdgemm>)
endif()
