"""Lists whose length is known only at run time are real lists, and values in the IR.

An object that enters one becomes real too. A list then changes in place. A dict or an instance
keeps its record for reading, and a write to it is a graph break.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.host import host
from dy2st.numpy_api.traced import Traced, TracedList, TracedObject, apply, class_of, lift
from dy2st.read.flow import UNBOUND
from dy2st.trace import item_kinds
from dy2st.trace.item_kinds import Boxed, Known, Mark, kind_of, part_of, united
from dy2st.trace.libraries import builtin_base, is_plain_class
from dy2st.trace.nan_reads import Path, any_is_nan, with_named_nans
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import REAL, Choice, Items, Record, Ref, Source, as_data, is_constant
from dy2st_ops.library.host import Append, Effect, Pack, Unknown
from dy2st_ops.types import Array, Number, Scalar

_DEEPEST = 6  # objects inside objects


def is_plain(item: Any) -> bool:
    """Whether an item is a value, which has no contents in the tracer's heap."""
    if isinstance(item, tuple):
        return all(map(is_plain, item))
    return isinstance(item, Traced) or (is_constant(item) and kind_of(item) is not None)


def _packed(item: Any) -> Any:
    if isinstance(item, tuple):
        items = apply(Pack(tuple), *map(_packed, item))
        return items if type(item) is tuple else _made(tuple.__new__, type(item), items)
    is_object = isinstance(kind_of(item), Known) and item is not None
    return _made(operator.getitem, (item,), 0) if is_object else item


def _made(function: Any, *arguments: Any) -> TracedObject:
    made: TracedObject = host(function, arguments, returns=object, effect=Effect.SHARES)
    return made


def can_become_real(tracer: Tracer, ref: Ref, *, may_fork: bool) -> bool:
    """Whether `become_real` would succeed on a list."""

    def is_possible(value: Any, depth: int) -> bool:
        if isinstance(value, Source):
            value = tracer.resolve(value)
        if isinstance(value, tuple):
            return all(is_possible(part, depth) for part in value)
        if isinstance(value, Choice):
            are_possible = all(is_possible(option, depth) for option in value.options)
            return are_possible and (may_fork or _is_a_float(value))
        if not isinstance(value, Ref):
            return is_plain(value)
        if not _can_be_built(value) or depth == _DEEPEST:
            return False
        held = tracer.state.heap[value]
        parts = [held.contents] if isinstance(held, Items) else held.entries.values()
        return all(is_possible(part, depth + 1) for part in parts)

    return is_possible(tracer.list_contents(ref).contents, 0)


def _can_be_built(ref: Ref) -> bool:
    return not ref.source and (ref.cls in (list, dict) or is_plain_class(ref.cls))


def become_real(tracer: Tracer, ref: Ref, depth: int = 0) -> TracedList:
    """Make what the heap has of a list a real one."""
    held = tracer.list_contents(ref)
    items = as_real(tracer, held.contents, depth)
    tracer.write(ref, replace(held, contents=items))
    return items


def as_real(tracer: Tracer, items: tuple[Any, ...] | TracedList, depth: int = 0) -> TracedList:
    if isinstance(items, TracedList):
        return items
    pairs = [_real(tracer, item, depth) for item in items]
    values = apply(Pack(list), *(value for value, _ in pairs))
    return TracedList(lift(values), united(kind for _, kind in pairs))


def _real(tracer: Tracer, item: Any, depth: int = 0) -> tuple[Any, Any]:
    """An item as one operand, and its kind."""
    if _is_a_float(item):  # a fork for each such item would soon be too many
        return _made(operator.getitem, item.options, item.tag), kind_of(0.0)
    item = tracer.resolve(item)
    if is_plain(item):
        return _packed(item), kind_of(item)
    if isinstance(item, tuple):
        values, kinds = zip(*(_real(tracer, part, depth) for part in item), strict=True)
        boxed = Boxed(type(item), tuple(range(len(item))), kinds)
        return _packed(tuple.__new__(type(item), values)), kinds if boxed.cls is tuple else boxed
    if not isinstance(item, Ref) or not _can_be_built(item) or depth == _DEEPEST:
        raise Unsupported("a list that grows at run time is given an object that it cannot hold")
    if item.cls is not list:
        return _real_record(tracer, item, depth + 1)
    inner = become_real(tracer, item, depth + 1)
    marked = TracedList(inner.value, united((*inner.kinds, Mark.SHARED)))
    tracer.write(item, Items(marked))
    return marked, Boxed(list, (), marked.kinds)


def _real_alone(tracer: Tracer, item: Any) -> tuple[Any, Any]:
    """For a single item, a fork is quicker than the host call that picks among floats."""
    item = tracer.resolve(item)
    if type(item) is tuple and not any_is_nan(as_data(x) for x in item if as_data(x) is not x):
        item = tuple(map(as_data, item))
    return _real(tracer, item)


def _is_a_float(item: Any) -> bool:
    """Whether it is a choice between a float and named NaNs."""
    return isinstance(item, Choice) and all(class_of(option) is float for option in item.options)


def _real_record(tracer: Tracer, ref: Ref, depth: int) -> tuple[Any, Any]:
    parts = {key: _real(tracer, value, depth) for key, value in tracer.entries(ref).items()}
    real = tracer.resolve(tracer.load(ref, REAL))
    if real is UNBOUND:
        real = _made(_build, ref.cls, {key: value for key, (value, _) in parts.items()})
        tracer.store(ref, REAL, real)
        if ref.cls is not dict and "__dict__" in parts:
            fields = tracer.field(ref, "__dict__")
            entries = {**tracer.record(fields).entries, REAL: _made(part_of, real, "__dict__")}
            tracer.write(fields, Record(entries))
    return real, Boxed(ref.cls, tuple(parts), tuple(kind for _, kind in parts.values()))


def _build(cls: Any, entries: dict[Any, Any]) -> Any:
    if cls is dict:
        return entries
    instance = builtin_base(cls).__new__(cls)
    for name, value in entries.items():
        if name == "__dict__":
            part_of(instance, name).update(value)
        else:
            object.__setattr__(instance, name, value)
    return instance


def real_object(tracer: Tracer, ref: Ref) -> Any:
    """The run-time value of an object that a real list holds, or UNBOUND."""
    held = tracer.state.heap.get(ref)
    if isinstance(held, Items):
        is_shared = isinstance(held.contents, TracedList) and Mark.SHARED in held.contents.kinds
        return held.contents if is_shared else UNBOUND
    return tracer.field(ref, REAL) if held and REAL in held.entries else UNBOUND


def append(tracer: Tracer, items: TracedList, item: Any) -> TracedList:
    value, kind = _real_alone(tracer, item)
    apply(Append(), items, value)
    return _with_kind(tracer, items, kind)


def put(tracer: Tracer, items: TracedList, function: Any, position: Any, item: Any) -> TracedList:
    """Give the list an item, by `function(items, position, item)`."""
    value, kind = _real_alone(tracer, item)
    edit(items, function, position, value)
    return _with_kind(tracer, items, kind)


def edit(items: TracedList, function: Any, *arguments: Any) -> None:
    host(function, [items, *arguments], returns=None, effect=Effect.WRITES_FIRST)


def _with_kind(tracer: Tracer, items: TracedList, kind: Any) -> TracedList:
    if Mark.SHARED in items.kinds:
        tracer.shared_kinds = united((*tracer.shared_kinds, kind))
    return TracedList(items.value, united((*items.kinds, kind)))


def derived(items: TracedList, function: Any, *arguments: Any) -> TracedList:
    """A new list of the same kinds, which `function(items, *arguments)` gives."""
    return TracedList(_made(function, items, *arguments).value, items.kinds)


def take(tracer: Tracer, items: TracedList, position: Any) -> Any:
    shared = tracer.shared_kinds if Mark.SHARED in items.kinds else ()
    kinds = [kind for kind in united((*items.kinds, *shared)) if not isinstance(kind, Mark)]
    is_foreign = Mark.FOREIGN in items.kinds
    if not kinds or None in kinds or (is_foreign and not item_kinds.is_immutable_kind((*kinds,))):
        raise Unsupported("a list that grew at run time is read, and its items are not known")
    kind, *others = kinds
    if not others and is_foreign and _is_flat(kind):
        return _read_numeric(tracer, list.__getitem__, items, position, kind)
    is_own_row = _is_numeric(kind) and not is_foreign and Mark.SHARED not in items.kinds
    if not others and (is_own_row or isinstance(kind, Number | Scalar | Array)):
        return _read(tracer, items, position, kind)
    number = host(item_kinds.position_of_kind, [items, position, (*kinds,)], returns=int)
    return _read(tracer, items, position, tracer.pick(kinds, number))


def _read(tracer: Tracer, owner: Any, key: Any, kind: Any, path: Path = ()) -> Any:
    if isinstance(kind, Known):
        return kind.value
    if _is_numeric(kind):
        getter = operator.getitem if isinstance(owner, TracedList) else part_of
        return _read_numeric(tracer, getter, owner, key, kind, path)
    if kind is None:
        raise Unsupported("a list that grew at run time is read, and its items are not known")
    box = kind if isinstance(kind, Boxed) else Boxed(tuple, tuple(range(len(kind))), kind)
    real = _made(part_of, owner, key)
    if box.cls is str:
        return TracedObject(real.value, str)
    if box.cls is list:
        return tracer.new(list, Items(TracedList(real.value, box.parts)))
    parts = {
        name: _read(tracer, real, name, part, (*path, name))
        for name, part in zip(box.keys, box.parts, strict=True)
    }
    if issubclass(box.cls, tuple):
        return tuple.__new__(box.cls, parts.values())
    return tracer.new(box.cls, Record({**parts, REAL: real}))


def _read_numeric(
    tracer: Tracer, getter: Any, owner: Any, key: Any, kind: Any, path: Path = ()
) -> Any:
    returns = _result(kind, map(Unknown, itertools.count()))
    item = host(getter, [owner, key], returns=returns, effect=Effect.SHARES)
    return with_named_nans(tracer, item, owner, key, path)


def _is_flat(kind: Any) -> bool:
    """Whether `list.__getitem__` can tell it from other kinds."""
    parts = kind if isinstance(kind, tuple) and len(kind) > 1 else (kind,)
    return all(isinstance(part, Number | Scalar | Array) for part in parts)


def _is_numeric(kind: Any) -> bool:
    if isinstance(kind, tuple):
        return bool(kind) and all(map(_is_numeric, kind))
    return isinstance(kind, Number | Scalar | Array)


def _result(kind: Any, unknowns: Iterator[Any]) -> Any:
    if isinstance(kind, tuple):
        return tuple(_result(part, unknowns) for part in kind)
    if isinstance(kind, Array):
        return replace(kind, shape=tuple(next(unknowns) for _ in kind.shape))
    return kind.kind if isinstance(kind, Number) else kind
