# One libFuzzer target for each reader; docs/files.md has the commands.
find_package(ICU REQUIRED COMPONENTS uc)
find_package(ZLIB REQUIRED)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
get_target_property(reader_folder hetero_cli_files SOURCE_DIR)
get_target_property(reader_sources hetero_cli_files SOURCES)
list(TRANSFORM reader_sources PREPEND ${reader_folder}/)

add_library(hetero_cli_files_fuzzed STATIC EXCLUDE_FROM_ALL ${reader_sources})
target_include_directories(hetero_cli_files_fuzzed PUBLIC ${reader_folder} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(hetero_cli_files_fuzzed PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(hetero_cli_files_fuzzed PUBLIC -g -O1 -fsanitize=fuzzer-no-link ${sanitizers})
target_link_options(hetero_cli_files_fuzzed PUBLIC -fsanitize=fuzzer ${sanitizers})
target_link_libraries(hetero_cli_files_fuzzed PUBLIC fmt::fmt ICU::uc ZLIB::ZLIB)

function(add_reader_fuzzer name prefix)
  add_executable(${name} EXCLUDE_FROM_ALL read_fuzzer.cpp)
  target_compile_definitions(${name} PRIVATE READER_PREFIX="${prefix}")
  target_link_libraries(${name} PRIVATE hetero_cli_files_fuzzed)
endfunction()

add_reader_fuzzer(fuzz_npy "\\223NUMPY")
add_reader_fuzzer(fuzz_matrix_market "%%MatrixMarket")
add_reader_fuzzer(fuzz_delimited "")
