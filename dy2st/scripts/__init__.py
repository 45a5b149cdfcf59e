"""Whole scripts: finding their array code, and running or converting them with it compiled."""
