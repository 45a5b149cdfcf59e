"""What a saved program may do. Nothing here runs code of the file's, or reaches outside it."""

from __future__ import annotations

from typing import Any

import numpy as np

from dy2st_ops.ir import Node
from dy2st_ops.library.host import Host, Operand
from dy2st_ops.library.numbers import Constant
from dy2st_ops.text.references import reference_to
from dy2st_runtime.saved.contents import is_plain, leaves_of
from dy2st_runtime.saved.names import FUNCTIONS, name_of

_OPS = frozenset(
    """
    block loop if jump exit fail require check
    constant undefined size_of arithmetic math to_number make_complex to_scalar
    ufunc reusing_ufunc select cast promote copy iota
    reduce arg_reduce accumulate matmul expand tile reduce_as
    slice index transpose reshape broadcast_to protect diagonal reinterpret component
    empty empty_like arrange load store store_element stride_of is_contiguous is_writable
    are_apart same_object
    gather scatter nonzero host pack append
    """.split()
)

# With these arguments a function writes to an operand. One that is written in C may not tell its
# signature, so their positions are here too.
_WRITING_KEYWORDS = ("out", "overwrite_input", "copy", "like")
_WRITING_POSITIONS: dict[str, tuple[int, ...]] = {
    "numpy.nan_to_num": (1,),
    **{f"numpy.{name}": (2,) for name in ("choose", "concatenate", "round", "stack")},
    **{f"numpy.{nan}median": (2, 3) for nan in ("", "nan")},
    **{f"numpy.{nan}{name}": (3, 4) for nan in ("", "nan") for name in ("percentile", "quantile")},
    **{name: (4,) for name in FUNCTIONS if name.startswith("numpy.fft.")},
    **{"numpy.ufunc.accumulate": (4,), "numpy.ufunc.reduce": (4,), "numpy.ufunc.reduceat": (5,)},
}
_JOINERS = (np.array, np.stack, np.concatenate, np.vstack, np.hstack, np.dstack, np.column_stack)


def objection_to(node: Node) -> str | None:
    """Why a file cannot hold a node, if it cannot."""
    op: Any = node.op
    if op.name not in _OPS:
        return f"a saved program cannot use `{op.name}`"
    if isinstance(op, Host):
        return _objection_to_call(op)
    if isinstance(op, Constant) and not (is_plain(op.value) or type(op.value) is np.ndarray):
        return f"a saved program cannot hold a `{type(op.value).__name__}`"
    for attribute in vars(op).values():
        if callable(attribute) and not name_of(attribute):
            return f"a saved program cannot use `{reference_to(attribute)}`"
    return None


def _objection_to_call(call: Host) -> str | None:
    name = name_of(call.function)
    if name not in FUNCTIONS and not (name and _is_scalar_type(call.function)):
        return f"a saved program cannot call `{reference_to(call.function)}`"
    effect = FUNCTIONS.get(name)
    if effect and (call.effect is not effect or call.arguments[:1] != (Operand(0),)):
        return f"`{name}` writes to its first operand, and the program does not say so"
    given: dict[Any, Any] = {**dict(enumerate(call.arguments)), **call.keywords}
    harmless = True if name == "numpy.nan_to_num" else None
    writing = *_WRITING_KEYWORDS, *_WRITING_POSITIONS.get(name, ())
    if any(given.get(key, harmless) is not harmless for key in writing):
        return f"a saved program cannot let `{name}` write to an argument"
    for _, leaf in leaves_of(given):
        if callable(leaf) and not (name_of(leaf) and _may_be_passed(leaf, name)):
            return f"a saved program cannot pass `{reference_to(leaf)}` to `{name}`"
    return None


def _is_scalar_type(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, np.generic | int | float | complex)


def _may_be_passed(value: Any, callee: str) -> bool:
    if isinstance(value, np.ufunc):
        return callee.startswith("numpy.ufunc.")
    return _is_scalar_type(value) or (callee.endswith(".add_to_items") and value in _JOINERS)
