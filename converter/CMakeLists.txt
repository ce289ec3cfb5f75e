# What all stages rewrite graphs with.
onnx2ir_library(onnx2ir_rewriting FOLDERS rewriting USES onnx2ir_runtime)

# The stages, in their order. None knows of a later one.
onnx2ir_library(onnx2ir_foreign_ir COLD FOLDERS foreign_ir USES onnx2ir_rewriting onnx2ir_mapping)
onnx2ir_library(onnx2ir_edit COLD FOLDERS edit USES onnx2ir_rewriting onnx2ir_mapping)
onnx2ir_library(onnx2ir_passes FOLDERS passes USES onnx2ir_rewriting)
onnx2ir_library(onnx2ir_stateful COLD FOLDERS stateful USES onnx2ir_rewriting onnx2ir_mapping)
onnx2ir_library(onnx2ir_compress FOLDERS compress USES onnx2ir_rewriting)
onnx2ir_library(onnx2ir_targets FOLDERS targets targets/classic targets/opset
  USES onnx2ir_mapping onnx2ir_passes onnx2ir_compress)

onnx2ir_library(onnx2ir_converter COLD FOLDERS . options USES onnx2ir_foreign_ir onnx2ir_edit onnx2ir_stateful onnx2ir_targets)

# Every weight passes through these, so they are optimised even in a debug build. No fused multiplications, since the
# same model must give the same levels on every processor.
set_source_files_properties(compress/survey.cpp compress/rounding.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=off;-fno-trapping-math" SKIP_PRECOMPILE_HEADERS ON)
