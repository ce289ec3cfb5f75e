# Sets `kernel_layers` and `kernel_names`, two lists in step, from kernels.def.
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/../kernels.def kernel_lines REGEX "^KERNEL")
list(TRANSFORM kernel_lines REPLACE "^KERNEL\\((.*), (.*)\\).*" "\\1" OUTPUT_VARIABLE kernel_layers)
list(TRANSFORM kernel_lines REPLACE "^KERNEL\\((.*), (.*)\\).*" "\\2" OUTPUT_VARIABLE kernel_names)
