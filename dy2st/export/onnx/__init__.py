"""A program as an ONNX model.

Errors become checks (`failures`), what NumPy's shared memory would change is refused (`hazards`),
and `control` walks the rest, with a rule for each op in `lowering`, into a `graph`.
"""

SIGNATURE_KEY = "dy2st.signature"  # of the metadata that maps arguments to inputs
