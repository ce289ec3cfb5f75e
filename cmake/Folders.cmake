# Each source folder is one target, which says what other folders it uses. Including anything else fails to build.

# Parsing these takes half of each file's compile time.
function(onnx2ir_precompile target)
  if(NOT CMAKE_BUILD_TYPE STREQUAL "None")
    target_precompile_headers(${target} PRIVATE <algorithm> <array> <cmath> <functional> <map> <numeric> <variant> ${ARGN})
  endif()
endfunction()

# Gives `target` the sources in the FOLDERS, by default just the current one. They may include each other, and
# whatever the targets after USES may include. COLD code runs too briefly to be worth optimising in full,
# except for the release files.
function(onnx2ir_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COLD;OWN_HEADER" "" "FOLDERS;USES")
  if(NOT arg_FOLDERS)
    set(arg_FOLDERS .)
  endif()
  foreach(folder IN LISTS arg_FOLDERS)
    get_filename_component(folder ${folder} ABSOLUTE)
    file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.hpp)
    list(APPEND files ${found})
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    list(APPEND allowed ${folder})
  endforeach()
  foreach(used IN LISTS arg_USES)
    get_target_property(theirs ${used} ONNX2IR_ALLOWED_FOLDERS)
    list(APPEND allowed ${theirs})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set_target_properties(${target} PROPERTIES ONNX2IR_ALLOWED_FOLDERS "${allowed}" UNITY_BUILD_BATCH_SIZE 0)

  set(check ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake)
  add_custom_command(OUTPUT ${target}.checked DEPENDS ${files} ${check} COMMENT "Checking what ${target} includes"
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${files}" "-DALLOWED=${allowed}" -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch ${target}.checked VERBATIM)
  add_custom_target(${target}_includes DEPENDS ${target}.checked)
  add_dependencies(${target} ${target}_includes)

  list(FILTER files INCLUDE REGEX "\\.cpp$")
  target_sources(${target} PRIVATE ${files})
  get_target_property(type ${target} TYPE)
  if(type MATCHES "^(STATIC|OBJECT)_")
    target_link_libraries(${target} PUBLIC ${arg_USES})
  else()
    target_link_libraries(${target} PRIVATE ${arg_USES})
  endif()
  # Making a precompiled header takes as long as several uses save, so the libraries share one.
  if(arg_OWN_HEADER OR ("ir" IN_LIST allowed AND NOT CMAKE_UNITY_BUILD))
    onnx2ir_precompile(${target} ${PROJECT_SOURCE_DIR}/ir/builder.hpp)
  elseif("ir" IN_LIST allowed AND type STREQUAL "STATIC_LIBRARY" AND NOT CMAKE_BUILD_TYPE STREQUAL "None")
    target_precompile_headers(${target} REUSE_FROM onnx2ir_ir)
  endif()
  if(arg_COLD AND NOT ONNX2IR_SELF_CONTAINED)
    # Without the second flag, newer GCCs take the shared header for one of another processor, and do not use it.
    target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-O1;$<$<CXX_COMPILER_ID:GNU>:-fexpensive-optimizations>>")
  endif()
endfunction()

# The same for a new static library.
function(onnx2ir_library name)
  add_library(${name} STATIC)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  onnx2ir_sources(${name} ${ARGN})
endfunction()
