"""A dynamic-to-static compiler for NumPy: unchanged code, the same answer, native speed."""

from dy2st import ops
from dy2st.static.errors import CaptureError
from dy2st.static.function import not_to_static, to_static
from dy2st.static.gate import enable_to_static
from dy2st.static.input_spec import InputSpec

__all__ = ["CaptureError", "InputSpec", "enable_to_static", "not_to_static", "ops", "to_static"]
