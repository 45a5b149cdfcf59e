"""A program's own function: its entry, its control flow and scalars, and the calls of its kernels."""
