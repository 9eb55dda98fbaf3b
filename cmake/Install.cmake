# Installs the library with its CMake package and pkg-config file. The installed tree can be moved.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hetero)

install(TARGETS hetero EXPORT hetero)
install(DIRECTORY include/hetero TYPE INCLUDE)

# The library's dependencies are all private, so the exported target is the whole package.
install(EXPORT hetero NAMESPACE hetero:: FILE heteroConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(heteroConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/heteroConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hetero.pc.in hetero.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hetero.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
if(HETERO_BUILD_BLAS)
  configure_file(cmake/hetero-blas.pc.in hetero-blas.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/hetero-blas.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME libhetero)
  set(CPACK_PACKAGE_CONTACT "The libhetero developers")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS opencl-icd)
  include(CPack)
endif()
