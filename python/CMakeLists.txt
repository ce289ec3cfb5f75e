add_library(onnx2ir_python MODULE)
onnx2ir_sources(onnx2ir_python COLD USES onnx2ir_api)
target_link_libraries(onnx2ir_python PRIVATE nlohmann_json::nlohmann_json self_contained)
target_compile_definitions(onnx2ir_python PRIVATE ONNX2IR_BUILDING_LIBRARY)
# It shows its C interface alone, so that nothing in it meets another package's copy of ONNX's messages.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: onnx2ir_*; local: *; };\n")
  target_link_options(onnx2ir_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
endif()

# With this folder of the build on PYTHONPATH, the package works uninstalled.
set_target_properties(onnx2ir_python PROPERTIES OUTPUT_NAME _converter PREFIX "" SUFFIX .so
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/onnx2ir INSTALL_RPATH_USE_LINK_PATH ON)
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} onnx2ir/*.py onnx2ir/py.typed)
foreach(file IN LISTS package_files)
  configure_file(${file} ${file} COPYONLY)
endforeach()

if(SKBUILD)
  install(TARGETS onnx2ir_python DESTINATION onnx2ir COMPONENT wheel EXCLUDE_FROM_ALL)
  install(TARGETS onnx2ir DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel EXCLUDE_FROM_ALL)
  if(ONNX2IR_NOTICES)
    install(FILES ${ONNX2IR_NOTICES} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel EXCLUDE_FROM_ALL)
  endif()
endif()
