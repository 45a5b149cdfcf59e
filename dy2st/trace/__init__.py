"""Tracing: one symbolic evaluator turns flow into a program, its guards and its exits."""
