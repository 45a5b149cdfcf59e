"""Takes a function out of the process: as a saved program, or as an ONNX model."""
