"""Decides what runs as which kernel, in which order, and where each array lives."""
