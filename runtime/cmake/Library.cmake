# libonnx2ir_runtime.a, which users link and crop: the readers, the executor and the kernels in one archive.
include(${CMAKE_CURRENT_LIST_DIR}/KernelList.cmake)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels.def)

add_library(onnx2ir_stubs OBJECT)
target_include_directories(onnx2ir_stubs PRIVATE ${PROJECT_SOURCE_DIR})
foreach(name IN LISTS kernel_names)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/stub.cpp.in stubs/${name}_stub.cpp @ONLY)
  target_sources(onnx2ir_stubs PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/stubs/${name}_stub.cpp)
endforeach()

# The order matters. A linker takes the first definition that it meets after the table, which must be the real one.
set(writers "/(write[^/]*|[^/]*_writer|bin_layout|output_file|weight_stream|problem)\\.cpp\\.o$")
add_library(onnx2ir_runtime_library STATIC
  "$<FILTER:$<TARGET_OBJECTS:onnx2ir_ir>,EXCLUDE,${writers}>"
  "$<FILTER:$<TARGET_OBJECTS:onnx2ir_xml>,EXCLUDE,${writers}>"
  "$<FILTER:$<TARGET_OBJECTS:onnx2ir_runtime>,EXCLUDE,_kernel\\.cpp\\.o$>"
  "$<FILTER:$<TARGET_OBJECTS:onnx2ir_runtime>,INCLUDE,_kernel\\.cpp\\.o$>"
  $<TARGET_OBJECTS:onnx2ir_stubs>)
set_target_properties(onnx2ir_runtime_library PROPERTIES
  OUTPUT_NAME onnx2ir_runtime EXPORT_NAME runtime LINKER_LANGUAGE CXX)
add_dependencies(onnx2ir_runtime_library onnx2ir_runtime onnx2ir_xml onnx2ir_ir)
target_include_directories(onnx2ir_runtime_library INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(onnx2ir_runtime_library INTERFACE cxx_std_20)
target_link_libraries(onnx2ir_runtime_library PRIVATE fmt::fmt pugixml::pugixml Threads::Threads)

set(mapping ${PROJECT_BINARY_DIR}/cropper_mapping_cpu.cfg)
add_custom_command(OUTPUT ${mapping}
  COMMAND ${CMAKE_COMMAND} -DAR=${CMAKE_AR} -DLIBRARY=$<TARGET_FILE:onnx2ir_runtime_library> -DOUTPUT=${mapping}
          -P ${CMAKE_CURRENT_LIST_DIR}/WriteMapping.cmake
  DEPENDS onnx2ir_runtime_library ${CMAKE_CURRENT_LIST_DIR}/WriteMapping.cmake
  VERBATIM)
add_custom_target(cropper_mapping ALL DEPENDS ${mapping})

foreach(example classify time_model)
  add_executable(${example} example/${example}.cpp)
  target_link_libraries(${example} PRIVATE onnx2ir_runtime_library)
endforeach()
