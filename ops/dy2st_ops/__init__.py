"""Sizes, types, the IR and every op."""
