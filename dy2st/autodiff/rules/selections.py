"""Functions that only move elements about. Run on labels, they show where each came from."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dy2st.autodiff.rules.registry import gradient_of
from dy2st.numpy_api.conversion import as_array
from dy2st.numpy_api.functions.allocation import full
from dy2st.numpy_api.functions.ranges import arange
from dy2st.numpy_api.host import array_of, host
from dy2st.numpy_api.traced import Traced
from dy2st_ops.library.host import Effect
from dy2st_runtime.shadows import mapped

# The positions of the arguments that hold elements.
_MOVERS: dict[Callable[..., Any], tuple[int, ...]] = {
    **dict.fromkeys([np.delete, np.block, np.repeat, np.resize, sliding_window_view], (0,)),
    **dict.fromkeys([np.fft.fftshift, np.fft.ifftshift], (0,)),
    **dict.fromkeys([np.stack, np.concatenate, np.vstack, np.hstack], (0,)),
    np.choose: (1,),
    np.insert: (0, 2),
}


def _moved(
    function: Callable[..., Any], grad: Any, result: Any, *arguments: Any, **keywords: Any
) -> Sequence[Any]:
    starts: list[Any] = [1]  # constants have the label 0

    def labelled(x: Any) -> Any:
        if not isinstance(x, Traced):
            return 0
        shape = as_array(x).shape
        starts.append(starts[-1] + math.prod(shape))
        return np.reshape(arange(math.prod(shape)) + starts[-2], shape)

    def share(x: Any) -> Any:
        if not isinstance(x, Traced):
            return 0
        shape = as_array(x).shape
        return np.reshape(totals[starts.pop(0) :][: math.prod(shape)], shape)

    moving = _MOVERS[function]
    labels = [mapped(labelled, x) if i in moving else x for i, x in enumerate(arguments)]
    returns = array_of(np.int64, result.shape)
    places = host(function, labels, keywords, returns=returns, effect=Effect.SHARES)
    totals = full(starts[-1], 0, grad.dtype)
    np.add.at(totals, np.reshape(places, math.prod(result.shape)), as_array(grad).flatten())
    return [mapped(share, x) if i in moving else None for i, x in enumerate(arguments)]


for _function in _MOVERS:
    gradient_of(_function)(functools.partial(_moved, _function))


@gradient_of(np.broadcast_arrays)
def broadcast_arrays(grads: Any, results: Any, *arrays: Any) -> Sequence[Any]:
    return [0 if grad is None else grad for grad in (grads if len(arrays) > 1 else [grads])]


@gradient_of(np.sort)
def sort(grad: Any, result: Any, a: Any, *, axis: int | None, **options: Any) -> Sequence[Any]:
    ranks = np.argsort(np.argsort(a, axis, kind="stable"), axis)
    return [np.reshape(np.take_along_axis(grad, ranks, axis), a.shape)]


@gradient_of(np.partition)
def partition(
    grad: Any, result: Any, a: Any, kth: Any, *, axis: int | None, **options: Any
) -> Sequence[Any]:
    in_order = np.take_along_axis(grad, np.argsort(result, axis, kind="stable"), axis)
    return sort(in_order, result, a, axis=axis)


@gradient_of(np.round, round)
def round_(grad: Any, result: Any, *arguments: Any) -> Sequence[Any]:
    return [0]


# These join the items of a list whose length is known only at run time.
JOINERS = frozenset(
    [np.array, np.stack, np.concatenate, np.vstack, np.hstack, np.dstack, np.column_stack]
)
