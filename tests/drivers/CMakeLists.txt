# Other OpenCL drivers and compilers. The target `driver_tests` builds what they need, and
# `ctest -C drivers -L drivers` runs them; `./dev drivers` does both, after unpacking the drivers.
set(HETERO_DRIVERS ${PROJECT_SOURCE_DIR}/build/drivers CACHE PATH "Where the drivers to test are unpacked")
add_custom_target(driver_tests)

function(add_driver_test name script)
  add_test(NAME drivers.${name} CONFIGURATIONS drivers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${name} ${ARGN})
  set_tests_properties(drivers.${name} PROPERTIES LABELS drivers SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

add_executable(kernel_variants EXCLUDE_FROM_ALL kernel_variants.cpp)
target_link_libraries(kernel_variants PRIVATE hetero_objects)
target_compile_options(kernel_variants PRIVATE -O0)
add_dependencies(driver_tests kernel_variants)
foreach(target nvidia ptxas amd cpu)
  add_driver_test(${target} compile_kernels.py $<TARGET_FILE:kernel_variants>)
endforeach()

if(HETERO_BUILD_CLI)
  foreach(job vector_add reduce particles transpose mandelbrot)
    add_executable(example_${job} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/${job}.cpp)
    target_link_libraries(example_${job} PRIVATE hetero::hetero)
    add_dependencies(driver_tests example_${job})
    list(APPEND examples $<TARGET_FILE:example_${job}>)
  endforeach()
  add_dependencies(driver_tests hetero_gemm dense_test faults_test)
  foreach(driver intel pocl mesa)
    add_driver_test(${driver} run_driver.py ${HETERO_DRIVERS}/${driver} $<TARGET_FILE:hetero_gemm>
                    $<TARGET_FILE:dense_test> $<TARGET_FILE:faults_test> ${examples})
  endforeach()
  set_tests_properties(drivers.intel PROPERTIES COST 100)  # the longest starts first
endif()
