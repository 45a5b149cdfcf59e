"""Compiled functions: their guards, their calls, and the way back to Python and in again."""
