"""Runs programs: the passes, the reference interpreter and the native back end."""
