"""Functions whose source is copied into a module that calls them. Each stands alone."""

import base64
import io
from typing import Any

import numpy as np

from dy2st_runtime.shadows import reads_before_writing  # noqa: F401


def _array(value: Any, name: str, dtype: Any, ndim: int) -> Any:
    if type(value) is not np.ndarray or (value.dtype, value.ndim) != (np.dtype(dtype), ndim):
        raise TypeError(f"`{name}` must be a {ndim}-d {np.dtype(dtype)} array")
    return value


def _typed(value: Any, name: str, kind: type) -> Any:
    if type(value) is not kind:
        raise TypeError(f"`{name}` must be of type {kind.__name__}, not {type(value).__name__}")
    return value


def _require(holds: Any, error: type[Exception], message: str) -> None:
    if not holds:
        raise error(message)


def _broadcast(*sizes: int) -> int:
    return next((size for size in sizes if size != 1), 1)


def _stepping(start: int, length: int, step: int) -> slice:
    stop = start + length * step
    return slice(start, stop if stop >= 0 else None, step) if length else slice(0, 0)


def _protected(x: Any) -> Any:
    view = x.view()
    view.flags.writeable = False
    return view


def _promoted(x: Any, dtype: Any) -> Any:
    """Unlike `astype`, it leaves a broadcast axis broadcast."""
    core = x[tuple(slice(None if stride else 1) for stride in x.strides)]
    return np.broadcast_to(core.astype(dtype), x.shape)


def _empty_like_all(arrays: tuple[Any, ...], dtype: Any, shape: tuple[int, ...]) -> Any:
    """In the memory order that `np.concatenate` would give them."""
    order: list[int] = []
    for axis in range(len(shape)):
        place = len(order)
        for position, other in reversed(list(enumerate(order))):
            voters = [x for x in arrays if 1 not in (x.shape[axis], x.shape[other])]
            if any(abs(x.strides[axis]) <= abs(x.strides[other]) for x in voters):
                break
            place = position if voters else place
        order.insert(place, axis)
    return np.empty([shape[axis] for axis in order], dtype).transpose(np.argsort(order))


def _arranged(x: Any, walked: tuple[Any, ...]) -> Any:
    """A copy in the memory order that a ufunc of `walked` would give its leading axes."""
    own = [*range(x.ndim)] + [-1] * (walked[0].ndim - x.ndim)
    defaults = [None] * len(walked)
    options: dict[str, Any] = {
        "op_flags": [["readonly"]] * len(walked) + [["readwrite", "allocate"]],
        "op_dtypes": [*defaults, x.dtype],
        "op_axes": [*defaults, own],
        "itershape": [*x.shape, *own[x.ndim :]],
    }
    result = np.nditer([*walked, None], ["zerosize_ok", "reduce_ok"], **options).operands[-1]
    result[...] = x
    return result


def _diagonal(x: Any) -> Any:
    size = min(x.shape[-2:])
    return np.einsum("...ii->...i", x[..., :size, :size])


def _are_apart(x: Any, other: Any) -> bool:
    if isinstance(other, list | tuple):
        return all(_are_apart(x, item) for item in other)
    return not np.shares_memory(x, other)


def _is_writable(x: Any) -> bool:
    places = np.indices(x.shape, sparse=True)
    offsets = sum(place * stride for place, stride in zip(places, x.strides, strict=True))
    return bool(x.flags.writeable and (x.flags.forc or len(np.unique(offsets)) == x.size))


def _reduce_as(x: Any, shape: tuple[int, ...]) -> Any:
    padded = (1,) * (x.ndim - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size == 1)
    return np.asarray(x.sum(axes, x.dtype, keepdims=True), order="C").reshape(shape)


def _results(returned: Any, *dtypes: Any) -> list[Any]:
    """What a call gave, flattened. It must have the dtypes that the code was made for."""
    results = [returned]
    while any(isinstance(result, tuple | list) for result in results):
        results = [x for r in results for x in (r if isinstance(r, tuple | list) else [r])]
    results = [result for result in results if result is not None]
    for result, dtype in zip(results, dtypes, strict=True):
        if dtype is not object and np.result_type(result) != dtype:
            raise TypeError(f"a result is {np.result_type(result)}, and not {np.dtype(dtype)}")
    return results


def _decoded(text: str) -> Any:
    return np.load(io.BytesIO(base64.b64decode(text)))
