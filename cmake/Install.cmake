# The library's headers and files, a pkg-config file and a CMake package.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/opmark)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/opmark TYPE INCLUDE)
set_target_properties(opmark_shared PROPERTIES EXPORT_NAME opmark)
install(TARGETS opmark_shared EXPORT opmark)
install(TARGETS opmark_static)
install(EXPORT opmark NAMESPACE opmark:: FILE opmark-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(opmark-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/opmark-config-version.cmake DESTINATION ${package_folder})

# Relative to the file itself, so that `cmake --install --prefix` works.
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/opmark.pc.in opmark.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/opmark.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
