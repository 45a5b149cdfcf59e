"""Iterators. Ours are small Python classes, so a loop is traced like any other code."""

from __future__ import annotations

import collections
import enum
import operator
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.numbers import as_index
from dy2st.numpy_api.traced import Traced, TracedArray, TracedList, check, from_size, size_of
from dy2st.read import intrinsics
from dy2st.read.flow import UNBOUND
from dy2st.trace import limits
from dy2st.trace.libraries import is_immutable, name_in_errors
from dy2st.trace.models.lookup import class_attribute, is_plain_mapping, special_method
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.polyfills import calling_iterators, containers, iterators, protocols
from dy2st.trace.state import State, reachable_in
from dy2st.trace.tracer import Raised, TailCall, Tracer
from dy2st.trace.values import SEQUENCES, Compound, Items, Record, Ref, class_of
from dy2st_ops.sizes import ceiling, if_negative, maximum

VIEWS = {
    getattr(cls, name): name
    for cls in (dict, collections.OrderedDict)
    for name in ("keys", "values", "items")
}
_RESIZED: dict[type, str] = {
    collections.deque: "deque mutated during iteration",
    set: "Set changed size during iteration",
}


def static_items(tracer: Tracer, iterable: Any) -> tuple[Any, ...] | None:
    """The items of a builtin container whose length is known now."""
    value = tracer.resolve(iterable)
    if isinstance(value, tuple) and type(value).__iter__ is tuple.__iter__:
        return tuple(value)
    if isinstance(value, str | bytes | frozenset | enum.EnumMeta):
        return tuple(value)
    if isinstance(value, Compound) and value.make in VIEWS:
        entries = tracer.entries(tracer.resolve(*value.parts))
        return tuple(getattr(entries, VIEWS[value.make])())
    if isinstance(value, Compound) and value.make is range:
        bounds = [*map(tracer.resolve, value.parts)]
        is_known = all(type(bound) is int for bound in bounds)
        is_short = is_known and not range(*bounds)[limits.CONTAINER_ITEMS :]
        return tuple(range(*bounds)) if is_short else None
    if not isinstance(value, Ref):
        return None
    if value.cls in SEQUENCES or class_attribute(tracer, value.cls, "__iter__") is tuple.__iter__:
        items = tracer.items(value)
        return None if isinstance(items, TracedList) else items
    if value.cls is set:
        keys = tracer.keys(value)
        return tuple(set(keys) if value in tracer.state.heap else keys)
    return tuple(tracer.keys(value)) if is_plain_mapping(tracer, value.cls) else None


def pinned_items(tracer: Tracer, iterable: Any) -> tuple[Any, ...] | None:
    """Like `static_items`, but it guards the length of an array or a range to know it."""
    value = tracer.resolve(iterable)
    if isinstance(value, TracedArray) or class_of(value) is range:
        sized: Any = (
            value if isinstance(value, TracedArray) else range(*map(tracer.key, value.parts))
        )
        count = operator.index(sized.shape[0]) if isinstance(value, TracedArray) else len(sized)
        if count > limits.CONTAINER_ITEMS:
            raise Unsupported(f"more than {limits.CONTAINER_ITEMS} items are spread out")
        return tuple(sized)
    items = static_items(tracer, value)
    if items is None and class_of(value) in SEQUENCES:
        raise Unsupported("a list that grew at run time is spread out", "keep it a list")
    return items


@models(range)
def make_range(tracer: Tracer, /, *bounds: Any) -> Compound:
    numbers = [as_index(tracer.reveal(bound)) for bound in bounds]
    start, stop, step = (0, *numbers, 1) if len(numbers) == 1 else (*numbers, 1)[:3]
    if len(numbers) > 3:
        raise TypeError("range expected at most 3 arguments")
    check(step != 0, "range() arg 3 must not be zero")
    return Compound(range, (start, stop, step))


@models(range.__len__)
def range_length(tracer: Tracer, numbers: Any, /) -> Any:
    start, stop, step = map(tracer.resolve, tracer.resolve(numbers).parts)
    stride = size_of(abs(step))  # the arithmetic is checked, as that on sizes is not
    span = if_negative(size_of(step), -size_of(stop - start), size_of(stop - start))
    return from_size(ceiling(maximum(span, 0), stride))


@models(iter)
def iterate(tracer: Tracer, iterable: Any, /, *sentinel: Any) -> Any:
    value = tracer.resolve(iterable)
    if len(sentinel) > 1:
        raise TypeError("too many arguments")
    if sentinel:
        return TailCall(calling_iterators.CallsUntil, (value, *sentinel))
    if isinstance(value, Compound) and value.make is range:
        fields = dict(zip(("next", "stop", "step"), value.parts, strict=True))
        return tracer.new(iterators.RangeIterator, Record(fields))
    if isinstance(value, TracedArray) and not value.ndim:
        raise TypeError("iteration over a 0-d array")
    if complaint := _RESIZED.get(class_of(value)):
        items = static_items(tracer, value) if class_of(value) is set else value
        return TailCall(iterators.WatchfulIterator, (value, items, complaint))
    if isinstance(value, TracedArray) or class_of(value) in (*SEQUENCES, str):
        return _walking(tracer, value)
    if isinstance(value, Compound) and value.make in VIEWS:
        return TailCall(iterators.DictIterator, (*value.parts, VIEWS[value.make]))
    if issubclass(class_of(value), dict) and is_plain_mapping(tracer, class_of(value)):
        return TailCall(iterators.DictIterator, (value, "keys"))
    if (items := static_items(tracer, value)) is not None:
        return _walking(tracer, items)
    if method := special_method(tracer, value, "__iter__"):
        return TailCall(method, ())
    if not isinstance(value, Ref) or not is_iterable(tracer, value.cls):
        raise Raised(TypeError(f"'{name_in_errors(class_of(value))}' object is not iterable"))
    return TailCall(iterators.items_until_index_error, (value,))


def require_iterable(tracer: Tracer, value: Any) -> None:
    """In front of a polyfill, whose `for` would word the error otherwise than Python does."""
    try:
        iterate(tracer, value)
    except Raised:
        raise TypeError("the object is not iterable") from None


def is_iterable(tracer: Tracer, cls: type) -> bool:
    """The first of the two methods that the class has decides, and None stands for a refusal."""
    method = class_attribute(tracer, cls, "__iter__")
    if method is UNBOUND:
        method = class_attribute(tracer, cls, "__getitem__")
        if method is not UNBOUND and is_immutable(cls):  # in C, it need not be a sequence's
            raise Unsupported(f"a `{cls.__name__}` is iterated over")
    return method is not UNBOUND and tracer.resolve(method) is not None


def _walking(tracer: Tracer, sequence: Any) -> Ref:
    return tracer.new(iterators.SequenceIterator, Record({"sequence": sequence, "next": 0}))


@models(next)
def advance(tracer: Tracer, iterator: Any, /, *default: Any) -> TailCall:
    if default:
        return TailCall(protocols.next_or, (iterator, *default))
    if method := special_method(tracer, tracer.resolve(iterator), "__next__"):
        return TailCall(method, ())
    raise TypeError("the object is not an iterator")


@models(iterators.RangeIterator.__next__)
def next_number(tracer: Tracer, iterator: Any, /) -> Any:
    """As the polyfill does it, but in one step: every loop is traced several times."""
    iterator = tracer.resolve(iterator)
    number, stop, step = (tracer.field(iterator, name) for name in ("next", "stop", "step"))
    if not (number < stop if step > 0 else number > stop):
        raise Raised(StopIteration())
    tracer.store(iterator, "next", number + step)
    return number


@models(iterators.SequenceIterator.__next__)
def next_item(tracer: Tracer, iterator: Any, /) -> Any:
    """Likewise."""
    iterator = tracer.resolve(iterator)
    sequence, position = tracer.field(iterator, "sequence"), tracer.field(iterator, "next")
    items = tracer.items(sequence) if class_of(sequence) is list else sequence
    if not isinstance(items, tuple | TracedArray):
        return DECLINED
    if not position < (len(items) if isinstance(items, tuple) else items.shape[0]):
        if class_of(sequence) is list:
            tracer.store(iterator, "sequence", ())
        raise Raised(StopIteration())
    tracer.store(iterator, "next", position + 1)
    return TailCall(operator.getitem, (sequence, position))


@models(intrinsics.unpack)
def unpack(tracer: Tracer, iterable: Any, count: Any, /) -> Any:
    value, count = tracer.resolve(iterable), tracer.key(count)
    if isinstance(value, TracedArray):
        check(value.shape[0] == count, f"an array does not have {count} items to unpack")
        return tuple(value[position] for position in range(count))
    items = static_items(tracer, value)
    if items is None:
        require_iterable(tracer, value)
        return TailCall(protocols.unpack, (value, count))
    if len(items) == count:
        return items
    raise ValueError(f"{len(items)} values cannot be unpacked into {count}")


@models(intrinsics.unpack_starred)
def unpack_starred(tracer: Tracer, iterable: Any, before: Any, after: Any, /) -> Any:
    before, after = tracer.key(before), tracer.key(after)
    items = pinned_items(tracer, iterable)
    if items is None:
        require_iterable(tracer, iterable)
        return TailCall(
            protocols.with_items, (intrinsics.unpack_starred, (), iterable, before, after)
        )
    return tracer.adopt(intrinsics.unpack_starred(items, before, after))


@models(containers.is_short)
def is_short(tracer: Tracer, iterator: Any, /) -> bool:
    trips = known_trips(tracer.state, iterator)
    return trips is not None and trips < limits.ALTERNATIVES


def known_trips(state: State, iterator: Any) -> int | None:
    """An estimate of how many items an iterator has left: the least of the counters inside it."""
    counts = []
    for ref in reachable_in(state.heap, [iterator]):
        record = state.heap.get(ref) if isinstance(ref, Ref) else None
        fields: Any = record.entries if isinstance(record, Record) else {}
        if fields and ref.cls is iterators.RangeIterator:
            bounds = [fields[name] for name in ("next", "stop", "step")]
            if all(type(bound) is int for bound in bounds):
                counts.append(max(0, -((bounds[0] - bounds[1]) // bounds[2])))
        elif fields and issubclass(ref.cls, iterators.SequenceIterator):
            sequence = fields["sequence"]
            contents = state.heap.get(sequence) if isinstance(sequence, Ref) else None
            items = contents.contents if isinstance(contents, Items) else sequence
            length = items.value.type.shape[0] if isinstance(items, TracedArray) else None
            if isinstance(items, tuple | str) or isinstance(length, int):
                counts.append(len(items) if length is None else length)
    return min(counts, default=None)


def by_progress(states: list[State]) -> list[list[State]]:
    """The states in groups that have taken as many items from each sequence whose items are known,
    least advanced last. Merged, they would have to pick each further item at run time."""
    progress = [_positions(state) for state in states]
    common = set(progress[0]).intersection(*progress)
    differing = {ref for ref in common if len({each[ref] for each in progress}) > 1}
    for state in states if differing else ():
        state.top.drop_dead_registers(waiting=False)
        differing &= {value for value in state.reachable() if isinstance(value, Ref)}
    watched = [ref for ref in progress[0] if ref in differing]
    groups: dict[tuple[int, ...], list[State]] = {}
    for state, each in zip(states, progress, strict=True):
        groups.setdefault(tuple(each[ref] for ref in watched), []).append(state)
    return [groups[key] for key in sorted(groups, reverse=True)]


def _positions(state: State) -> dict[Ref, int]:
    found = {}
    for ref, record in state.heap.items():
        if ref.cls is iterators.SequenceIterator and isinstance(record, Record):
            position, sequence = record.entries.get("next"), record.entries.get("sequence")
            held = state.heap.get(sequence) if isinstance(sequence, Ref) else None
            is_real = isinstance(held.contents if isinstance(held, Items) else sequence, Traced)
            if type(position) is int and not is_real:
                found[ref] = position
    return found
