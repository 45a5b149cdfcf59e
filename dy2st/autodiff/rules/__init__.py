"""The gradients of host calls, by function. Each is plain NumPy, like `Op.gradient`."""

from dy2st.autodiff.rules import linalg, selections, signals, statistics  # noqa: F401
from dy2st.autodiff.rules.registry import gradients_of

__all__ = ["gradients_of"]
