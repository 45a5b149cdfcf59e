"""Reverse-mode gradients.

`inlined/` is the plain Python that users call. Capture inlines it, and its steps leave `markers`
in the program. `expansion` replaces those with the code that `reverse/` derives.
"""
