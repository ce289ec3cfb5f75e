add_executable(onnx2ir)
onnx2ir_sources(onnx2ir COLD USES onnx2ir_tools)
target_link_libraries(onnx2ir PRIVATE CLI11::CLI11 fast_allocator self_contained)
target_compile_definitions(onnx2ir PRIVATE ONNX2IR_VERSION="${PROJECT_VERSION}")

# Dependencies from outside the system's folders, such as a conda environment's, stay findable.
set_target_properties(onnx2ir PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS onnx2ir EXPORT onnx2ir)

# What the program prints about itself, in the places where the shells and man look.
if(NOT CMAKE_CROSSCOMPILING AND NOT WIN32)
  set(formats bash zsh man)
  set(places ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/onnx2ir ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions/_onnx2ir
    ${CMAKE_INSTALL_MANDIR}/man1/onnx2ir.1)
  foreach(format place IN ZIP_LISTS formats places)
    add_custom_command(TARGET onnx2ir POST_BUILD COMMAND onnx2ir reference ${format} > reference.${format})
    cmake_path(GET place PARENT_PATH folder)
    cmake_path(GET place FILENAME name)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/reference.${format} DESTINATION ${folder} RENAME ${name})
  endforeach()
endif()
