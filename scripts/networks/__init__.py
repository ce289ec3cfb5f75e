"""Builds full-size networks, checks their conversion against ONNX Runtime, and writes docs/networks.md."""
