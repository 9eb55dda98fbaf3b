# An application that uses Eigen, against the installed package.
cmake_minimum_required(VERSION 3.22)
project(eigen_application LANGUAGES C CXX)

find_package(hetero 0.1 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(BLAS REQUIRED)

foreach(program half_operands mixed_operands)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE hetero::hetero Eigen3::Eigen)
endforeach()

add_executable(use_blas use_blas.cpp)
target_compile_definitions(use_blas PRIVATE EIGEN_USE_BLAS)
target_link_libraries(use_blas PRIVATE hetero::blas BLAS::BLAS Eigen3::Eigen)

# Like a program that calls only LAPACK, it names no function of the drop-in, and must load it all the same.
file(WRITE ${PROJECT_BINARY_DIR}/empty.c "int main(void) { return 0; }\n")
add_executable(no_direct_call ${PROJECT_BINARY_DIR}/empty.c)
target_link_options(no_direct_call PRIVATE LINKER:--as-needed)
target_link_libraries(no_direct_call PRIVATE hetero::blas)
