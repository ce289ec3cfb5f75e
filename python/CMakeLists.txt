find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(onnx2ir_python NO_EXTRAS)
onnx2ir_sources(onnx2ir_python USES onnx2ir_api)
# The module shows one symbol, so that nothing in it meets another package's copy of ONNX's messages.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__native; local: *; };\n")
  target_link_options(onnx2ir_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
endif()

# With this folder of the build on PYTHONPATH, the package works uninstalled.
set_target_properties(onnx2ir_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/onnx2ir INSTALL_RPATH_USE_LINK_PATH ON)
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} onnx2ir/*.py onnx2ir/*.pyi onnx2ir/py.typed)
foreach(file IN LISTS package_files)
  configure_file(${file} ${file} COPYONLY)
endforeach()

if(SKBUILD)
  install(TARGETS onnx2ir_python DESTINATION onnx2ir COMPONENT wheel)
  install(TARGETS onnx2ir DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()
