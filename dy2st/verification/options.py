"""The options of `verify`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dy2st.read import Frontend
from dy2st.verification.calls import Function


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    against: Function | None = None  # the reference, in place of the function run eagerly
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    gradients: bool = False  # check them against central differences
    exported: str | os.PathLike[str] | None = None  # a saved or ONNX file to check as well
    variations: bool = True
    seconds: float = 10  # for the variations
    seed: int = 0
    rtol: float | None = None  # with either, any larger difference counts, rounding or not
    atol: float | None = None
    timing: bool = True
    frontend: Frontend = "auto"
    reproducers: str | os.PathLike[str] | None = None  # a folder; by default the temporary one
