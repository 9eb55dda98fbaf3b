# The drop-in BLAS has two halves; call.hpp says why.
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# The objects stand apart so that tests can reach them.
add_library(hetero_blas_parts OBJECT
  engine/arguments.cpp engine/journal.cpp engine/ranks.cpp engine/router.cpp engine/routines.cpp
  engine/contexts.cpp engine/deflation.cpp engine/finite.cpp engine/server.cpp)
target_include_directories(hetero_blas_parts PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# For the routing policy, which is all in a header.
target_include_directories(hetero_blas_parts PUBLIC ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(hetero_blas_parts PUBLIC hetero::hetero hetero_platform fmt::fmt)

# Only Linux lets one library stand in for another's names.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

# The exported names. Whoever links them defines consider().
add_library(hetero_blas_names OBJECT front/cblas.cpp front/fortran.cpp front/lapack.cpp front/spectral.cpp
  front/symbol.cpp)
target_include_directories(hetero_blas_names PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
# A program's xerbla may still throw through the front, which needs only the unwind tables.
set(front_options -fno-exceptions -funwind-tables)
target_compile_options(hetero_blas_names PRIVATE ${front_options})

# The Python package needs only those two.
if(NOT HETERO_BUILD_BLAS)
  return()
endif()

add_library(hetero_blas_engine MODULE engine/engine.cpp)
target_link_libraries(hetero_blas_engine PRIVATE hetero_blas_parts)

add_library(hetero_blas SHARED front/intercept.cpp)
add_library(hetero::blas ALIAS hetero_blas)
target_include_directories(hetero_blas PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_compile_definitions(hetero_blas PRIVATE HETERO_BLAS_ENGINE="$<TARGET_FILE_NAME:hetero_blas_engine>")
target_compile_options(hetero_blas PRIVATE ${front_options})
target_link_libraries(hetero_blas PRIVATE $<BUILD_INTERFACE:hetero_blas_names> Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(hetero_blas PRIVATE LINKER:--as-needed)
# The linker would drop it from a program that reaches BLAS only through LAPACK.
target_link_options(hetero_blas INTERFACE LINKER:--no-as-needed)
set_target_properties(hetero_blas PROPERTIES
  EXPORT_NAME blas VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} BUILD_RPATH $ORIGIN)
add_dependencies(hetero_blas hetero_blas_engine)

foreach(half hetero_blas hetero_blas_engine)
  target_link_options(${half} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${half} PROPERTIES INSTALL_RPATH $ORIGIN)
endforeach()
install(TARGETS hetero_blas EXPORT hetero)
install(TARGETS hetero_blas_engine LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
