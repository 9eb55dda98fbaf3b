add_library_test(concurrency_test ${PROJECT_SOURCE_DIR}/tests/faults/concurrency_test.cpp)
target_sources(library_test PRIVATE options_test.cpp)

# CTest lists these at the end of a run.
function(skip_on_windows names reason)
  add_test(NAME "${names}: ${reason}" COMMAND ${CMAKE_COMMAND} -E echo skipped)
  set_tests_properties("${names}: ${reason}" PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endfunction()

skip_on_windows("faults_test, soak" "the mock driver is a Linux one, and they use fork and signals")
skip_on_windows("cli.Program*, cli.ChildProcess.*" "they need sh, so test_program.py stands in")
skip_on_windows("cli.Doctor.*" "they are about Linux's files, so test_doctor.py stands in")
skip_on_windows("cli.Writing.KeepsALinkAndTheFilesMode" "it needs symbolic links and POSIX modes")
skip_on_windows("host_*, package.*" "they need dlopen, QEMU or dpkg, so test_package.py stands in")
skip_on_windows("schedule_test" "its simulations take long, and do not depend on the system")
skip_on_windows("symbols" "it reads ELF files")
skip_on_windows("blas.*" "the drop-in BLAS is for Linux")
skip_on_windows("drivers.*, *_asan, *_tsan" "those drivers and the sanitizers are Linux builds")

# For test_doctor.py and test_package.py.
add_library(empty_driver SHARED hosts/empty_driver.c)
add_library(plug_in SHARED hosts/plug_in.cpp)
target_link_libraries(plug_in PRIVATE hetero::hetero)
set_target_properties(empty_driver plug_in PROPERTIES PREFIX "")
add_executable(plug_in_host hosts/plug_in_host.c)
