"""The inner loops behind `np.linalg`, which on a small matrix cost a tenth of the function."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dy2st_ops.library.host import Host, Operand
from dy2st_ops.sizes import at_most
from dy2st_ops.types import Array, Type
from dy2st_runtime.native.support.layout import inner_loop

_LARGEST_ORDER = 64  # beyond it, the call should let go of the GIL, as NumPy's does

# By function and the ranks of its operands. A failure fills the result with NaN.
_GUFUNCS = {
    (np.linalg.inv, (2,)): "inv",
    (np.linalg.cholesky, (2,)): "cholesky_lo",
    (np.linalg.solve, (2, 1)): "solve1",
    (np.linalg.solve, (2, 2)): "solve",
}


def lapack_loop(op: Host, operands: Sequence[Type]) -> tuple[int, int] | None:
    """For a plain call on one small square matrix of float64."""
    arrays = [x for x in operands if isinstance(x, Array) and x.dtype == np.float64]
    name = _GUFUNCS.get((op.function, tuple(array.ndim for array in arrays)))
    if name is None or op.arguments != tuple(map(Operand, range(len(arrays)))):
        return None
    order, *others = *arrays[0].shape, arrays[-1].shape[0]
    sizes_fit = all(at_most(1, size) for size in arrays[-1].shape) and at_most(
        order, _LARGEST_ORDER
    )
    gufunc = getattr(getattr(np.linalg, "_umath_linalg", None), name, None)
    if gufunc is None or any(op.keywords.values()) or not sizes_fit or {*others} != {order}:
        return None
    return inner_loop(gufunc, f"{'d' * len(arrays)}->d")
