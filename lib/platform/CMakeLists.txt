# Every call to the operating system. The headers here are the interface, and each folder has one system's side.
find_package(Threads REQUIRED)

set(posix_sources
  posix/console.cpp posix/environment.cpp posix/file.cpp posix/host.cpp posix/opencl_loader.cpp
  posix/private_file.cpp posix/process.cpp posix/thread.cpp posix/time.cpp)
set(linux_sources
  linux/cores.cpp linux/gpus.cpp linux/inherited_drivers.cpp linux/libraries.cpp linux/limits.cpp linux/memory.cpp
  linux/signals.cpp)
set(other_unix_sources generic/gpus.cpp generic/signals.cpp generic/unix.cpp)
set(windows_sources
  generic/gpus.cpp generic/signals.cpp windows/condition.cpp windows/console.cpp windows/cores.cpp windows/environment.cpp
  windows/file.cpp windows/host.cpp windows/memory.cpp windows/opencl_loader.cpp windows/private_file.cpp
  windows/process.cpp windows/registry.cpp windows/thread.cpp windows/time.cpp)

function(add_platform name)
  add_library(${name} STATIC folder_lock.cpp thread_room.cpp ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${name} PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

if(WIN32)
  add_platform(hetero_platform ${windows_sources})
  target_link_libraries(hetero_platform PUBLIC advapi32 setupapi $<$<BOOL:${MSVC}>:delayimp>)
  # Only the doctor should load setupapi.dll.
  set_source_files_properties(windows/registry.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_platform(hetero_platform ${posix_sources} ${linux_sources})
  if(HETERO_BUILD_TESTS)
    add_platform(hetero_platform_other_unix ${posix_sources} ${other_unix_sources})
  endif()
else()
  add_platform(hetero_platform ${posix_sources} ${other_unix_sources})
endif()

# For a program of ours, whose strings are all UTF-8.
add_library(hetero_program INTERFACE)
if(MSVC)
  target_sources(hetero_program INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/windows/utf8.manifest)
elseif(WIN32)
  target_sources(hetero_program INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/windows/utf8.rc)
endif()
