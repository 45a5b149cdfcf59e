"""Any function as a scalar loss. Capture inlines this file, so it keeps to loops and tuples."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dy2st.autodiff.inlined.transforms import is_float
from dy2st.autodiff.trees import leaves_of, with_leaves


class Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def weighted_loss(point: tuple[Any, ...], call: Call, weights: tuple[Any, ...]) -> Any:
    total = np.float64(0)
    for output, weight in zip(float_outputs(point, call), weights, strict=True):
        total = total + np.sum(np.real(output * weight))
    return total


def float_outputs(point: tuple[Any, ...], call: Call) -> tuple[Any, ...]:
    """The float results, with `point` for the float arguments; or else those, as they end."""
    tree = (call.args, call.kwargs)
    leaves: tuple[Any, ...] = ()
    inputs: tuple[Any, ...] = ()
    for leaf in leaves_of(tree):
        if is_float(leaf):
            leaf = point[len(inputs)]
            leaf = leaf.copy("K") if isinstance(leaf, np.ndarray) else leaf
            inputs += (leaf,)
        leaves += (leaf,)
    args, kwargs = with_leaves(tree, leaves)
    outputs: tuple[Any, ...] = ()
    for leaf in leaves_of(call.function(*args, **kwargs)):
        if is_float(leaf):
            outputs += (leaf,)
    return outputs or inputs
