# Sets `kernel_layers` and `kernel_names`, two lists in step, from kernels.def.
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/../kernels.def kernel_lines REGEX "^KERNEL")
list(TRANSFORM kernel_lines REPLACE "^KERNEL\\((.*), (.*)\\).*" "\\1" OUTPUT_VARIABLE kernel_layers)
list(TRANSFORM kernel_lines REPLACE "^KERNEL\\((.*), (.*)\\).*" "\\2" OUTPUT_VARIABLE kernel_names)

# The parts of the IR readers that can be cropped, and for each a pattern that its objects' names match.
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/../../ir/xml/opset/families.hpp family_lines REGEX "^Family ")
list(TRANSFORM family_lines REPLACE "^Family (.*)_family.*" "\\1" OUTPUT_VARIABLE reader_parts)
list(REMOVE_ITEM reader_parts control)
list(TRANSFORM reader_parts REPLACE "(.+)" "ir_xml_opset_\\1.cpp" OUTPUT_VARIABLE reader_patterns)
list(APPEND reader_parts control classic)
list(APPEND reader_patterns ir_xml_read_opset_control.cpp ir_xml_classic_)
