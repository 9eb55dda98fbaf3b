# Optional packages. One counts as present only if a program builds with it, since a half-installed one has
# its tools or its description, but not its headers or its library.
include_guard()
include(CheckSymbolExists)
find_package(PkgConfig QUIET)

# Makes the target optional::<name> if SYMBOL, from HEADER, compiles and links with the pkg-config MODULES and
# the given INCLUDES and LIBRARIES. Otherwise it says that WITHOUT is left out.
function(find_optional name)
  cmake_parse_arguments(ARG "" "HEADER;SYMBOL;WITHOUT" "MODULES;INCLUDES;LIBRARIES" ${ARGN})
  if(ARG_MODULES AND PkgConfig_FOUND)
    pkg_check_modules(${name} QUIET ${ARG_MODULES})
  endif()
  set(CMAKE_REQUIRED_INCLUDES ${${name}_INCLUDE_DIRS} ${ARG_INCLUDES})
  set(CMAKE_REQUIRED_LIBRARIES ${${name}_LINK_LIBRARIES} ${ARG_LIBRARIES})
  set(CMAKE_REQUIRED_QUIET ON)
  if(NOT "${CMAKE_REQUIRED_INCLUDES};${CMAKE_REQUIRED_LIBRARIES}" MATCHES "-NOTFOUND")
    check_symbol_exists(${ARG_SYMBOL} ${ARG_HEADER} HETERO_HAS_${name})
  endif()
  if(NOT HETERO_HAS_${name})
    message(STATUS "${name} is missing or incomplete, so ${ARG_WITHOUT} is left out")
    # It may be installed before the next run.
    unset(HETERO_HAS_${name} CACHE)
    unset(${name}_FOUND CACHE)
    return()
  endif()
  add_library(optional::${name} INTERFACE IMPORTED)
  foreach(folder IN LISTS CMAKE_REQUIRED_INCLUDES)
    if(IS_DIRECTORY ${folder})
      target_include_directories(optional::${name} INTERFACE ${folder})
    endif()
  endforeach()
  target_link_libraries(optional::${name} INTERFACE ${CMAKE_REQUIRED_LIBRARIES})
endfunction()
