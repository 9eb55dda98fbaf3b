# Included by project(). Adds what the tests need under an emulator, once they have been defined.
set(slow_clock ${CMAKE_CURRENT_LIST_DIR}/slow_clock.cpp)
cmake_language(DEFER CALL target_sources library_test PRIVATE ${slow_clock})
cmake_language(DEFER CALL target_sources dense_test PRIVATE ${slow_clock})
