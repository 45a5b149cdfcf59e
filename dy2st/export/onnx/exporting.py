"""`export_onnx`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from dy2st.export.calls import location_of
from dy2st.export.freezing import freeze


def export_onnx(
    fn: Callable[..., Any], path: str | os.PathLike[str], input_spec: Sequence[Any] | None = None
) -> None:
    """Write a function as an ONNX model. `input_spec` is as for `save`.

    What ONNX cannot express raises `CaptureError`, with the line that needs it.
    """
    try:
        from dy2st.export.onnx import files, model
    except ModuleNotFoundError as error:
        if error.name != "onnx":
            raise
        raise ModuleNotFoundError(
            'export_onnx needs: pip install "dy2st[onnx]"', name="onnx"
        ) from None
    files.write_model(*model.build_model(freeze(fn, input_spec), location_of(fn)), path)
