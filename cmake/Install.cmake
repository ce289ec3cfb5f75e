# The CMake package and the .deb. Each folder installs its own targets, adding libraries to the export set `onnx2ir`.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/onnx2ir)
configure_file(${CMAKE_CURRENT_LIST_DIR}/onnx2irConfig.cmake.in onnx2irConfig.cmake @ONLY)
write_basic_package_version_file(onnx2irConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/onnx2irConfig.cmake ${PROJECT_BINARY_DIR}/onnx2irConfigVersion.cmake
  DESTINATION ${package_folder})
install(EXPORT onnx2ir NAMESPACE onnx2ir:: FILE onnx2irTargets.cmake DESTINATION ${package_folder})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
if(ONNX2IR_NOTICES)
  install(FILES ${ONNX2IR_NOTICES} DESTINATION ${CMAKE_INSTALL_DOCDIR})
endif()
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The onnx2ir project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libpugixml-dev")
include(CPack)
