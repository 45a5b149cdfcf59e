"""What the user is told when a gradient cannot be had."""

from __future__ import annotations

from dy2st.numpy_api.capture import Unsupported
from dy2st.static.errors import CaptureError
from dy2st_ops.ir import Node


class GradientError(CaptureError):
    """A function cannot be differentiated."""

    last_resort = ""


def refusal(node: Node, cause: str, way_out: str = "") -> Unsupported:
    way_out = way_out or "wrap its input in `stop_gradient`, or give it a rule with `custom_vjp`"
    return Unsupported(cause, way_out, node.location)
