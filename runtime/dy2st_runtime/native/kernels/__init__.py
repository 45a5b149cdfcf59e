"""The code of kernels: elements, loop nests and matrix products."""
