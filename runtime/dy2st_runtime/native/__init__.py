"""The native back end. Its parts are imported when first needed, since LLVM takes time to load."""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dy2st_ops.ir import Program

if TYPE_CHECKING:
    from dy2st_runtime.native.description import PlannedStep


@functools.cache
def is_available() -> bool:
    """Whether llvmlite is installed, and objects are laid out as the code assumes."""
    if importlib.util.find_spec("llvmlite") is None:
        return False
    from dy2st_runtime.native.support import layout

    return layout.is_as_assumed()


def describe_plan(program: Program, inputs: Sequence[Any]) -> list[PlannedStep]:
    """The fused kernels, products and calls of NumPy that such inputs get, in their order."""
    from dy2st_runtime.native.description import planned_steps

    return list(planned_steps(program, inputs))
