find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(cli_test
  checker_test.cpp
  delimited_test.cpp
  gzip_test.cpp
  labelled_tables_test.cpp
  matrix_market_test.cpp
  npy_test.cpp
  octave_test.cpp
  show_test.cpp
  writing_test.cpp)
target_include_directories(cli_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cli_test PRIVATE
  hetero_cli_parts hetero_program GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_compile_options(cli_test PRIVATE -O0)  # a third of the time to compile, for a second more to run
if(WIN32)
  # The whole program is tested in targets/windows. One test for all cases, since each start under Wine is slow.
  add_test(NAME cli_test COMMAND cli_test --gtest_brief=1)
  return()
endif()

target_sources(cli_test PRIVATE doctor_test.cpp links_test.cpp program_device_test.cpp program_test.cpp)
target_compile_definitions(cli_test PRIVATE
  HETERO_GEMM_PATH="$<TARGET_FILE:hetero_gemm>" HETERO_TEST_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")
add_dependencies(cli_test hetero_gemm)
gtest_discover_tests(cli_test TEST_PREFIX cli. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 900 PROPERTIES TIMEOUT 900)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(fuzz)
endif()
