"""Our stores read all before they write. Some of NumPy's do not, and are left to it on overlap."""

from __future__ import annotations

from typing import Any

from dy2st.numpy_api.traced import TracedArray, TracedList, apply, check
from dy2st_ops.library.memory import AreApart
from dy2st_ops.types import Number, Scalar
from dy2st_runtime.passes.aliases import is_fresh, root_of


def check_apart(target: Any, *sources: Any) -> None:
    """`sources` are what NumPy reads while it writes: arrays, or sequences that hold some."""
    for source in sources:
        if isinstance(source, list | tuple):
            check_apart(target, *source)
        elif may_overlap(target, source):
            check(apply(AreApart(), target, source), "an array is read while it is written")


def check_apart_or_same(target: Any, *sources: Any) -> None:
    """For sources of which each element is read just before its own place is written."""
    for source in sources:
        if isinstance(source, TracedArray) and may_overlap(target, source):
            is_one_value = not source.ndim and source.dtype == target.dtype
            if source.value is not target.value and not is_one_value:
                check_apart(target, source)


def check_apart_if_cast(target: Any, source: Any) -> None:
    """Our cast makes a copy, where NumPy converts as it goes if the target is a vector."""
    is_cast = isinstance(source, TracedArray) and source.ndim and source.dtype != target.dtype
    if is_cast and target.ndim == 1:
        check_apart(target, source)


def may_overlap(target: Any, source: Any) -> bool:
    """`target` may be any `out=` argument."""
    if not isinstance(target, TracedArray):
        return False
    if isinstance(source, list | tuple):
        return any(may_overlap(target, item) for item in source)
    if isinstance(source, TracedList):
        return not all(map(_is_a_number, source.kinds))
    if not isinstance(source, TracedArray):
        return False
    roots = root_of(target.value), root_of(source.value)
    return roots[0] is roots[1] or not is_fresh(max(roots, key=lambda root: root.serial))


def _is_a_number(kind: Any) -> bool:
    """Or a sequence of nothing else."""
    if isinstance(kind, tuple):
        return all(map(_is_a_number, kind))
    return isinstance(kind, Number | Scalar)
