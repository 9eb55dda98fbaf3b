add_test(NAME package.half_installed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/half_installed.sh ${PROJECT_SOURCE_DIR})

# A sanitized library cannot be linked into the plain programs that these tests build.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

function(add_package_test way)
  add_test(NAME package.${way} ${ARGN}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(package.${way} PROPERTIES
    SKIP_RETURN_CODE 77 TIMEOUT 900
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endfunction()

foreach(way standard deb)
  add_package_test(${way})
endforeach()
# These build the examples, so they run only under `ctest -C slow`.
foreach(way installed eigen)
  add_package_test(${way} CONFIGURATIONS slow)
  set_tests_properties(package.${way} PROPERTIES LABELS slow)
endforeach()
# This builds the whole library again.
add_package_test(fetched CONFIGURATIONS exhaustive)
set_tests_properties(package.fetched PROPERTIES LABELS exhaustive)
# These write the build folder's install manifest.
set_tests_properties(package.installed package.eigen package.deb PROPERTIES RESOURCE_LOCK install_manifest)
