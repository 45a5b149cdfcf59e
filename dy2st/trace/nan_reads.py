"""Tells a named NaN from other floats as it is read from a real list. See `named_nans`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from dy2st.numpy_api.host import host
from dy2st.trace.item_kinds import part_of
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Choice, class_of
from dy2st_ops.library.numbers import NAMED_NANS

Path: TypeAlias = tuple[Any, ...]  # keys, each into what the one before it gives


def with_named_nans(tracer: Tracer, item: Any, owner: Any, key: Any, path: Path) -> Any:
    """`item` is `owner[key]`: a number, or tuples of them. It lies at `path` in a list's item."""
    watched = {}
    for keys, number in _floats_in(item):
        read = tracer.state.position, (*path, *keys)
        if read in tracer.plan.nan_reads:
            watched[keys] = number
        else:
            tracer.float_reads[number.value] = read
    # One fork serves a whole row. The parts of an object cost a host call each as it is.
    if not path and not any_is_nan(watched.values()):
        return item
    choices = {
        keys: Choice(host(_place_among_nans, [owner, key, *keys], returns=int), (*NAMED_NANS, x))
        for keys, x in watched.items()
    }
    return _replaced(item, choices)


def any_is_nan(numbers: Iterable[Any]) -> bool:
    """By one fork for all of them."""
    return bool(functools.reduce(operator.or_, (number != number for number in numbers), False))


def _floats_in(item: Any, keys: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(item, tuple):
        for key, part in enumerate(item):
            yield from _floats_in(part, (*keys, key))
    elif class_of(item) is float:
        yield keys, item


def _replaced(item: Any, others: Mapping[Path, Any], keys: Path = ()) -> Any:
    if isinstance(item, tuple):
        return tuple(_replaced(part, others, (*keys, key)) for key, part in enumerate(item))
    return others.get(keys, item)


def _place_among_nans(owner: Any, *keys: Any) -> int:
    item = functools.reduce(part_of, keys, owner)
    return [*NAMED_NANS, item].index(item)
