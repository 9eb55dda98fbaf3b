# A project of its own: cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=<where hetero is installed>
cmake_minimum_required(VERSION 3.22)
project(hetero_examples LANGUAGES C CXX)

find_package(hetero 0.1 REQUIRED)

add_executable(multiply_cpp multiply.cpp)
target_link_libraries(multiply_cpp PRIVATE hetero::hetero)

add_executable(multiply_c multiply.c)
target_link_libraries(multiply_c PRIVATE hetero::hetero)

foreach(job vector_add reduce particles transpose mandelbrot)
  add_executable(${job} ${job}.cpp)
  target_link_libraries(${job} PRIVATE hetero::hetero)
endforeach()

find_package(Eigen3 NO_MODULE)
if(Eigen3_FOUND)
  foreach(example multiply_eigen solve_eigen decompose_eigen)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE hetero::hetero Eigen3::Eigen)
  endforeach()
endif()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(compare_splits compare_splits.cpp)
  target_link_libraries(compare_splits PRIVATE hetero::hetero benchmark::benchmark)
endif()
