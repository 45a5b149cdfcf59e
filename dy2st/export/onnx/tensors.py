"""NumPy's array functions that take more than one ONNX node."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dy2st.export.onnx.graph import BOOL, INT64, Graph, Inexpressible, Tensor, needs_widening
from dy2st.export.onnx.ufuncs import is_nan

_END = np.iinfo(np.int64).max
_REDUCTIONS = {
    "add": "ReduceSum",
    "multiply": "ReduceProd",
    "maximum": "ReduceMax",
    "minimum": "ReduceMin",
}
_ANY = ("logical_or", "bitwise_or", "add", "maximum")
_ALL = ("logical_and", "bitwise_and", "multiply", "minimum")
_SCATTERS = {None: "none", np.add: "add", np.multiply: "mul", np.maximum: "max", np.minimum: "min"}


def vector(graph: Graph, items: Sequence[Any]) -> Tensor:
    """Ints and int64 scalars as one tensor, such as a shape."""
    known = [graph.constants.get(x.name, x) if isinstance(x, Tensor) else x for x in items]
    if not any(isinstance(item, Tensor) for item in known):
        return graph.constant(known, INT64)
    parts = [
        x.unsqueezed(0) if isinstance(x, Tensor) else graph.constant([x], INT64) for x in known
    ]
    return graph.add("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]


def shape_of(x: Tensor) -> Tensor:
    return x.graph.add("Shape", x, dtype=INT64, ndim=1)


def length_of(x: Tensor, axis: int) -> Tensor:
    return x.graph.add("Gather", shape_of(x), axis, ndim=0)


def reshaped(x: Tensor, shape: Tensor, ndim: int) -> Tensor:
    return x.graph.add("Reshape", x, shape, ndim=ndim, allowzero=1)


def flattened(x: Tensor) -> Tensor:
    return x if x.ndim == 1 else x.graph.add("Reshape", x, [-1], ndim=1)


def expanded(x: Tensor, shape: Tensor, ndim: int) -> Tensor:
    return x.graph.add("Expand", x, shape, ndim=ndim)


def counting(count: Tensor) -> Tensor:
    return count.graph.add("Range", 0, count, 1, ndim=1)


def sliced(x: Tensor, axis: int, start: Any, stop: Any = _END, step: int = 1) -> Tensor:
    bounds = [vector(x.graph, [bound]) for bound in (start, stop, axis, step)]
    return x.graph.add("Slice", x, *bounds)


def with_part(x: Tensor, axis: int, start: Tensor, length: Any, part: Tensor) -> Tensor:
    before, behind = sliced(x, axis, 0, start), sliced(x, axis, start + length)
    return x.graph.add("Concat", before, part, behind, axis=axis)


def taken(x: Tensor, axis: int, positions: Tensor) -> Tensor:
    return x.graph.add("Gather", x, positions, axis=axis, ndim=x.ndim - 1 + positions.ndim)


def gathered(x: Tensor, indices: Sequence[Tensor]) -> Tensor:
    if len(indices) == 1:
        return taken(x, 0, *indices)
    joint = functools.reduce(Tensor.__add__, indices)
    columns = [expanded(i, shape_of(joint), joint.ndim).unsqueezed(joint.ndim) for i in indices]
    table = x.graph.add("Concat", *columns, axis=joint.ndim)
    return x.graph.add("GatherND", x, table, ndim=joint.ndim + x.ndim - len(indices))


def positions_in(x: Tensor) -> Tensor:
    """Each element's place in C order. What selects from this tells where a store goes."""
    return reshaped(counting(x.graph.add("Size", x, dtype=INT64, ndim=0)), shape_of(x), x.ndim)


def scattered(x: Tensor, positions: Tensor, values: Tensor, combine: Any = None) -> Tensor:
    """On one axis, where runtimes go through equal positions in order."""
    if combine is np.subtract:
        combine, values = np.add, -values
    if combine not in _SCATTERS:
        raise Inexpressible(f"`{combine.__name__}.at`")
    values = expanded(values, shape_of(positions), positions.ndim)
    operands = map(flattened, (x, positions, values))
    flat = x.graph.add("ScatterElements", *operands, reduction=_SCATTERS[combine])
    return reshaped(flat, shape_of(x), x.ndim)


def true_positions(mask: Tensor) -> Tensor:
    return flattened(mask.graph.add("NonZero", mask, dtype=INT64, ndim=2))


def reduced(x: Tensor, name: str, axes: Sequence[int], keepdims: bool) -> Tensor:
    if x.dtype == BOOL and name in (*_ANY, *_ALL):
        found = reduced((x if name in _ANY else ~x).cast(INT64), "add", axes, keepdims)
        return found.cast(BOOL) if name in _ANY else found.equals(0)
    if name not in _REDUCTIONS:
        raise Inexpressible(f"`{name}.reduce`")
    ndim = x.ndim if keepdims else x.ndim - len(axes)
    options: dict[str, Any] = {"keepdims": int(keepdims), "noop_with_empty_axes": 1}
    result = x.graph.add(_REDUCTIONS[name], x, axes, ndim=ndim, **options)
    if x.dtype.kind == "f" and name in ("maximum", "minimum"):
        return reduced(is_nan(x), "logical_or", axes, keepdims).where(np.nan, result)
    return result


def extreme_position(x: Tensor, largest: bool, axis: int) -> Tensor:
    def search(op: str, keys: Tensor) -> Tensor:
        return x.graph.add(op, keys, dtype=INT64, ndim=x.ndim - 1, axis=axis, keepdims=0)

    found = search("ArgMax" if largest else "ArgMin", x)
    if x.dtype.kind != "f":
        return found
    return reduced(is_nan(x), "logical_or", [axis], False).where(search("ArgMax", is_nan(x)), found)


def picked(x: Tensor, axis: int, positions: Tensor) -> Tensor:
    return x.graph.add("GatherElements", x, positions, axis=axis)


def sorting_order(x: Tensor, axis: int) -> Tensor:
    """A stable one, with NaN last."""

    def order(keys: Tensor) -> Tensor:
        keys = keys.cast(INT64) if needs_widening("TopK", keys.dtype) else keys
        results = [keys, x.graph.tensor(INT64, x.ndim)]
        count = length_of(x, axis).unsqueezed(0)
        return x.graph.node("TopK", [keys, count], results, axis=axis, largest=0)[1]

    if x.dtype.kind != "f":
        return order(x)
    by_value = order(is_nan(x).where(np.inf, x))
    return picked(by_value, axis, order(picked(is_nan(x), axis, by_value)))
