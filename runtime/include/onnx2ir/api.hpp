#pragma once

/// Marks what a shared library offers.
#if defined(_WIN32) && defined(ONNX2IR_BUILDING_LIBRARY)
#define ONNX2IR_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define ONNX2IR_API __attribute__((visibility("default")))
#else
#define ONNX2IR_API
#endif
