# An application that builds the library from a git URL.
cmake_minimum_required(VERSION 3.22)
project(application LANGUAGES CXX)
include(CTest)  # its own BUILD_TESTING must not turn on the library's tests

include(FetchContent)
FetchContent_Declare(hetero GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(hetero)

add_executable(multiply_cpp ${hetero_SOURCE_DIR}/examples/multiply.cpp)
target_link_libraries(multiply_cpp PRIVATE hetero::hetero)
