"""Sets of constants."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.numbers import as_key
from dy2st.numpy_api.traced import Traced, TracedArray
from dy2st.read import intrinsics
from dy2st.read.flow import UNBOUND
from dy2st.trace.models.iteration import static_items
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.polyfills import containers
from dy2st.trace.tracer import Raised, TailCall, Tracer
from dy2st.trace.values import Record, Ref, class_of


@models(intrinsics.build_set)
def build_set(tracer: Tracer, /, *items: Any) -> Ref:
    return tracer.new(set, Record(dict.fromkeys(map(tracer.key, items))))


@models(set.__len__)
def length(tracer: Tracer, members: Any, /) -> int:
    return len(tracer.keys(tracer.resolve(members)))


@models(set.__contains__, frozenset.__contains__)
def contains(tracer: Tracer, members: Any, item: Any, /) -> Any:
    members, item = tracer.resolve(members), tracer.resolve(item)
    if isinstance(item, TracedArray):
        raise TypeError("an array is unhashable")
    if isinstance(item, Traced):
        keys = tuple(map(as_key, static_items(tracer, members) or ()))
        return TailCall(containers.contains, (keys, as_key(item)))
    if isinstance(members, Ref):
        return tracer.load(members, tracer.key(item)) is not UNBOUND
    return tracer.key(item) in members


@models(set.add)
def add(tracer: Tracer, members: Any, item: Any, /) -> None:
    tracer.store(tracer.resolve(members), tracer.key(item), None)


@models(set.discard)
def discard(tracer: Tracer, members: Any, item: Any, /) -> None:
    tracer.store(tracer.resolve(members), tracer.key(item), UNBOUND)


@models(set.remove)
def remove(tracer: Tracer, members: Any, item: Any, /) -> None:
    if tracer.load(tracer.resolve(members), tracer.key(item)) is UNBOUND:
        raise Raised(KeyError(tracer.key(item)))
    discard(tracer, members, item)


@models(frozenset)
def freeze(tracer: Tracer, iterable: Any = (), /) -> Any:
    items = static_items(tracer, iterable)
    return DECLINED if items is None else frozenset(map(tracer.key, items))


def _computed(method: Callable[..., Any], tracer: Tracer, /, *operands: Any) -> Any:
    """A method that changes no set."""
    real = []
    for operand in operands:
        if (items := static_items(tracer, operand)) is None:
            raise Unsupported("a set is combined with an iterator")
        cls = class_of(tracer.resolve(operand))
        real.append((cls if cls in (set, frozenset) else list)(map(tracer.key, items)))
    return tracer.adopt(method(*real))


for _name in (
    *("union", "intersection", "difference", "symmetric_difference", "copy"),
    *("issubset", "issuperset", "isdisjoint"),
    *(f"__{name}__" for name in ("or", "and", "sub", "xor", "eq", "ne", "le", "lt", "ge", "gt")),
):
    for _method in (getattr(set, _name), getattr(frozenset, _name)):
        models(_method)(functools.partial(_computed, _method))
