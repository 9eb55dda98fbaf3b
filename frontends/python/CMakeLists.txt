find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS
  core/arrays.cpp core/direct.cpp core/linalg_loops.cpp core/matmul_loop.cpp core/module.cpp
  core/orthogonal_loops.cpp core/ufuncs.cpp)
set(nanobind_library nanobind-static)
if(TARGET nanobind-static-ft)  # for a free-threaded Python
  set(nanobind_library nanobind-static-ft)
endif()
target_compile_options(${nanobind_library} PRIVATE -w)
set_target_properties(${nanobind_library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(_core PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
# Python's own folder of headers may hold the distribution's NumPy, so the one that was asked for goes first.
target_include_directories(_core SYSTEM BEFORE PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_core PRIVATE hetero_blas_parts)
if(TARGET hetero_blas_names)
  target_sources(_core PRIVATE core/redirect.cpp core/stopwatches.cpp)
  target_link_libraries(_core PRIVATE hetero_blas_names)
  target_link_options(_core PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/frontends/blas/exports.map)
else()
  target_sources(_core PRIVATE core/no_redirect.cpp)
endif()
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

# The component `python` is the whole package. A wheel holds no links, so the library goes by its soname alone.
set(component COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY hetero DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)
install(TARGETS _core DESTINATION hetero ${component})
if(WIN32)
  # Python looks for a module's DLLs in its own folder.
  install(PROGRAMS $<TARGET_FILE:hetero> $<TARGET_FILE:hetero_gemm> DESTINATION hetero ${component})
  return()
endif()
install(TARGETS hetero_gemm DESTINATION hetero/${CMAKE_INSTALL_BINDIR} ${component})
install(PROGRAMS $<TARGET_FILE:hetero> DESTINATION hetero/${CMAKE_INSTALL_LIBDIR}
        RENAME $<TARGET_SONAME_FILE_NAME:hetero> ${component})
