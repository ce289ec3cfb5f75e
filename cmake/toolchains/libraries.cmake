# Takes libraries only from those that scripts/portable.sh has built for that system.
macro(onnx2ir_find_only_in system)
  get_filename_component(CMAKE_FIND_ROOT_PATH ${CMAKE_CURRENT_LIST_DIR}/../../build-portable/${system}/libraries ABSOLUTE)
  set(CMAKE_PREFIX_PATH ${CMAKE_FIND_ROOT_PATH})
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
  set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
  set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
  set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
endmacro()
