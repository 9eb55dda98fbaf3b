# Folders depend one way: commands -> doctor -> show -> run -> base, and commands -> files -> base.
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_path(LIBUV_INCLUDE_DIR uv.h REQUIRED)
find_library(LIBUV_LIBRARY NAMES uv libuv REQUIRED)

# The readers need the library's headers only, so a fuzzer can be built without the library.
add_library(hetero_cli_files STATIC
  base/interrupt.cpp
  base/matrix.cpp
  base/memory.cpp
  base/output_file.cpp
  base/parallel.cpp
  base/words.cpp
  files/bytes.cpp
  files/cells.cpp
  files/delimited.cpp
  files/dialect.cpp
  files/margins.cpp
  files/matrix_file.cpp
  files/matrix_market.cpp
  files/npy.cpp
  files/numbers.cpp
  files/octave.cpp
  files/totals.cpp)
target_include_directories(hetero_cli_files PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(hetero_cli_files PUBLIC fmt::fmt hetero_platform PRIVATE Eigen3::Eigen ICU::uc ZLIB::ZLIB)

add_library(hetero_cli_parts STATIC
  doctor/child_process.cpp
  doctor/diagnosis.cpp
  doctor/probes.cpp
  doctor/race.cpp
  run/checker.cpp
  run/error_bound.cpp
  run/projection.cpp
  run/random.cpp
  run/run.cpp
  run/runner.cpp
  show/json.cpp
  show/page.cpp
  show/plots.cpp
  show/progress_bar.cpp
  show/svg.cpp
  show/sweep_tables.cpp
  show/tables.cpp
  show/tracks.cpp)
target_link_libraries(hetero_cli_parts
  PUBLIC hetero_cli_files hetero::hetero
  PRIVATE nlohmann_json::nlohmann_json ${LIBUV_LIBRARY})
target_include_directories(hetero_cli_parts SYSTEM PRIVATE ${LIBUV_INCLUDE_DIR})
if(WIN32)
  target_sources(hetero_cli_parts PRIVATE doctor/windows/drivers.cpp doctor/windows/gpus.cpp doctor/windows/system.cpp)
else()
  target_sources(hetero_cli_parts PRIVATE doctor/unix/diagnosis.cpp doctor/unix/machine.cpp doctor/unix/system.cpp)
endif()

add_executable(hetero_gemm
  commands/devices.cpp
  commands/measurer.cpp
  commands/multiply.cpp
  commands/operands.cpp
  commands/report.cpp
  commands/request.cpp
  main.cpp)
target_link_libraries(hetero_gemm PRIVATE hetero_cli_parts hetero_program CLI11::CLI11)
# Nothing here is hot, and CLI11 is slow to optimise.
target_compile_options(hetero_gemm PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)

set_target_properties(hetero_gemm PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS hetero_gemm RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
