# conda-forge's compiler, whose C library is old enough for RHEL 8 and Ubuntu 20.04. scripts/portable.sh installs it.
set(CMAKE_C_COMPILER ${CMAKE_CURRENT_LIST_DIR}/../../build-portable/compiler/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${CMAKE_CURRENT_LIST_DIR}/../../build-portable/compiler/bin/x86_64-conda-linux-gnu-g++)
include(${CMAKE_CURRENT_LIST_DIR}/libraries.cmake)
onnx2ir_find_only_in(linux)
