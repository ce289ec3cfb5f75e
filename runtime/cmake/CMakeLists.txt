# libonnx2ir_runtime.a, which users link and crop: the readers, the executor and the kernels in one archive.
include(${CMAKE_CURRENT_LIST_DIR}/Parts.cmake)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../kernels.def ${PROJECT_SOURCE_DIR}/ir/xml/opset/families.hpp)

add_library(onnx2ir_stubs OBJECT)
target_include_directories(onnx2ir_stubs PRIVATE ${PROJECT_SOURCE_DIR})
foreach(name IN LISTS kernel_names)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/kernel_stub.cpp.in stubs/${name}_stub.cpp @ONLY)
  target_sources(onnx2ir_stubs PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/stubs/${name}_stub.cpp)
endforeach()

# The IR and its readers once more, compiled for size, since they run only briefly and every cropped library has them.
# Each source is included from a file named after its whole path, so that no two objects in the archive share a name.
get_target_property(support_sources onnx2ir_support SOURCES)
get_target_property(ir_sources onnx2ir_ir SOURCES)
get_target_property(xml_sources onnx2ir_xml SOURCES)
set(loader_sources ${support_sources} ${ir_sources} ${xml_sources})
list(FILTER loader_sources EXCLUDE REGEX "/(writer|model_info|bin_layout|output_file|block_writer|weight_stream|terminal|process|shared_library|suggestions|index_arithmetic)\\.cpp$")
add_library(onnx2ir_loader OBJECT)
foreach(source IN LISTS loader_sources)
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  cmake_path(NORMAL_PATH source)
  string(REPLACE "/" "_" name ${source})
  file(CONFIGURE OUTPUT loader/${name} CONTENT "#include \"${source}\"\n")
  target_sources(onnx2ir_loader PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/loader/${name})
endforeach()
foreach(part IN LISTS reader_parts)
  set(template ${CMAKE_CURRENT_LIST_DIR}/${part}_stub.cpp.in)
  if(NOT EXISTS ${template})
    set(template ${CMAKE_CURRENT_LIST_DIR}/family_stub.cpp.in)
  endif()
  configure_file(${template} stubs/${part}_reader_stub.cpp @ONLY)
  target_sources(onnx2ir_loader PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/stubs/${part}_reader_stub.cpp)
endforeach()
target_include_directories(onnx2ir_loader PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(onnx2ir_loader PRIVATE fmt::fmt pugixml::pugixml)
target_compile_definitions(onnx2ir_loader PRIVATE ONNX2IR_WITHOUT_WRITERS)
target_compile_options(onnx2ir_loader PRIVATE "$<$<CONFIG:Release>:-Os;-ffunction-sections;-fdata-sections>")
onnx2ir_precompile(onnx2ir_loader ${PROJECT_SOURCE_DIR}/ir/builder.hpp)

# The executor and the kernels once more too, each in an object of its own, as cropping needs them.
get_target_property(runtime_sources onnx2ir_runtime SOURCES)
add_library(onnx2ir_separate_kernels OBJECT ${runtime_sources})
target_include_directories(onnx2ir_separate_kernels PRIVATE ${PROJECT_SOURCE_DIR} ../include)
target_link_libraries(onnx2ir_separate_kernels PRIVATE fmt::fmt Eigen3::Eigen)
target_compile_options(onnx2ir_separate_kernels PRIVATE ${kernel_options} "$<$<CONFIG:Release>:-O3;-ffunction-sections;-fdata-sections>")
# Few cropped libraries are without the common kernels, and none without the executor, so their size counts.
onnx2ir_compile_apart("${product_sources}" "${compact_loops};-ffp-contract=fast")
onnx2ir_compile_apart("${common_sources}" "${compact_loops}")
onnx2ir_compile_apart("executor.cpp;model.cpp;npy.cpp;session.cpp" $<$<CONFIG:Release>:-Os>)
onnx2ir_precompile(onnx2ir_separate_kernels ${PROJECT_SOURCE_DIR}/runtime/kernel.hpp)
set_target_properties(onnx2ir_stubs onnx2ir_loader onnx2ir_separate_kernels PROPERTIES UNITY_BUILD OFF)

# The order matters: first what is always there, then what can be cropped, then the stubs. A linker takes the first
# definition that it meets after a reference, which must be the real one.
list(JOIN reader_patterns "|" readers)
set(objects "$<TARGET_OBJECTS:onnx2ir_loader>$<SEMICOLON>$<TARGET_OBJECTS:onnx2ir_separate_kernels>")
add_library(onnx2ir_runtime_library STATIC
  "$<FILTER:${objects},EXCLUDE,(${readers}|_kernel.cpp|_stub.cpp)[^/]*$>"
  "$<FILTER:${objects},INCLUDE,(${readers}|_kernel.cpp)[^/]*$>"
  "$<FILTER:${objects},INCLUDE,_stub.cpp[^/]*$>"
  $<TARGET_OBJECTS:onnx2ir_stubs>)
set_target_properties(onnx2ir_runtime_library PROPERTIES
  OUTPUT_NAME onnx2ir_runtime EXPORT_NAME runtime LINKER_LANGUAGE CXX)
add_dependencies(onnx2ir_runtime_library onnx2ir_loader onnx2ir_separate_kernels)
target_include_directories(onnx2ir_runtime_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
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
  add_executable(${example} ../example/${example}.cpp)
  target_link_libraries(${example} PRIVATE onnx2ir_runtime_library)
endforeach()

install(TARGETS onnx2ir_runtime_library EXPORT onnx2ir INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${mapping} DESTINATION ${CMAKE_INSTALL_DATADIR}/onnx2ir)
