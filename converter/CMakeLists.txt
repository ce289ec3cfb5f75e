# What all stages rewrite graphs with.
onnx2ir_library(onnx2ir_rewriting FOLDERS rewriting USES onnx2ir_runtime)

# The stages, in their order. None knows of a later one.
onnx2ir_library(onnx2ir_edit FOLDERS edit USES onnx2ir_rewriting onnx2ir_mapping)
onnx2ir_library(onnx2ir_passes FOLDERS passes USES onnx2ir_rewriting)
onnx2ir_library(onnx2ir_compress FOLDERS compress USES onnx2ir_rewriting)
onnx2ir_library(onnx2ir_targets FOLDERS targets targets/classic targets/opset
  USES onnx2ir_mapping onnx2ir_passes onnx2ir_compress)

onnx2ir_library(onnx2ir_converter FOLDERS . options USES onnx2ir_edit onnx2ir_targets)

# With --fp16 every weight passes through it, so it is optimised even in a debug build.
set_source_files_properties(compress/survey.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
