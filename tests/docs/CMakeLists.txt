set(manual_test ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${Python_EXECUTABLE})
add_test(NAME manual.links COMMAND ${manual_test} Links)
add_test(NAME manual.examples CONFIGURATIONS slow COMMAND ${manual_test} Examples)
set_tests_properties(manual.examples PROPERTIES
  LABELS slow TIMEOUT 900 RESOURCE_LOCK install_manifest ENVIRONMENT POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache)
