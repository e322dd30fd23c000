"""Rewrites an ONNX model in int8 or fp16. It imports nothing of whereon."""
