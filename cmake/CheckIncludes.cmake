# Fails if one of the FILES includes a header from outside the ALLOWED folders, which are given relative to ROOT, or
# one of the operating system's from outside support/.
cmake_minimum_required(VERSION 3.22)

# The C++ library's headers have no extension. These are the others that are not the operating system's.
set(libraries "^(fmt/|nlohmann/|CLI/|onnx\\.pb|google/protobuf/|pugixml|mimalloc|Eigen/|unsupported/Eigen/|[a-z]*intrin|cpuid)")

foreach(file IN LISTS FILES)
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${ROOT} OUTPUT_VARIABLE name)
  file(STRINGS ${file} lines REGEX "^[ \t]*#[ \t]*include")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "[<\"]([^>\"]*)" header "${line}")
    set(header ${CMAKE_MATCH_1})
    cmake_path(GET header PARENT_PATH folder)
    if(EXISTS ${ROOT}/${header} OR header MATCHES "^\\.\\./")
      if(NOT folder IN_LIST ALLOWED)
        message(SEND_ERROR "${name} includes ${header}, but may not depend on ${folder}/ (see docs/architecture.md)")
      endif()
    elseif(header MATCHES "\\.h$|^csignal$" AND NOT header MATCHES "${libraries}" AND NOT name MATCHES "^support/")
      message(SEND_ERROR "${name} includes <${header}>, but only support/ may call the operating system")
    endif()
  endforeach()
endforeach()
