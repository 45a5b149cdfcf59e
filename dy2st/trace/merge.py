"""One state that covers several at the same position.

The states are walked side by side, so each slot is a column with a value for each of them. Where a
column differs, the result has a parameter; where its types differ, a `Choice`.
"""

from __future__ import annotations

import functools
import math
import types
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from dy2st.numpy_api.host import host
from dy2st.numpy_api.temporaries import Holding
from dy2st.numpy_api.traced import Traced, TracedList, TracedObject, apply, lift, wrap
from dy2st.read.flow import UNBOUND, Register
from dy2st.trace import growing_lists, item_kinds, limits
from dy2st.trace.segments import Segment
from dy2st.trace.state import Contents, Frame, State, must_be_closed
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import (
    UNTOUCHED,
    Choice,
    Compound,
    Items,
    Record,
    Ref,
    Source,
    class_of,
    constant_key,
    is_compared_by_identity,
    options_of,
    parts_of,
    with_parts,
)
from dy2st_ops.ir import Value
from dy2st_ops.joins import TypeJoin, is_renaming
from dy2st_ops.library.numbers import Undefined, is_named_nan
from dy2st_ops.types import Object, Type, family, number, type_of

ABSENT: Any = object()  # in a column: that state has no such slot
Column: TypeAlias = Sequence[Any]


class Unmergeable(Exception):
    pass


class TooManyTypes(Unmergeable):
    pass


class HoldsObjects(Unmergeable):
    """These lists, one for each state, differ in length and hold more than plain values."""

    def __init__(self, lists: Column) -> None:
        self.lists = lists


class Deferred:
    """An argument that takes code to make, which is added only if the merge is kept."""

    def __init__(self, type_: Type, make: Callable[..., Any], *arguments: Any) -> None:
        self.type = type_
        self.make = functools.partial(make, *arguments)


class Merge:
    def __init__(self, tracer: Tracer, states: Sequence[State], dominator: Segment) -> None:
        self.parameters: list[Value] = []
        self.grows_a_list = False
        self._tracer = tracer
        self._states = states
        self._horizon = dominator.horizon
        self._join_types = TypeJoin(dominator.horizon)
        self.columns: list[Column] = []
        self._made: dict[object, Any] = {}
        self._heap: dict[Ref, Contents] = {}
        self._owners: dict[tuple[int, Ref | Compound], object] = {}
        self._widens_the_first = False

        if len({state.error_states for state in states}) > 1:
            raise Unmergeable
        for state in states:
            state.top.drop_dead_registers(waiting=False)
        reachable = ({*filter(_has_identity, state.reachable())} for state in states)
        self._shared: set[Ref | Compound] = set.intersection(*reachable)
        frames = [self._frame(column) for column in zip(*(s.frames for s in states), strict=True)]
        self._merge_kept_objects()
        segment = Segment(dominator, parameters=self.parameters)
        self.state = State(frames, self._heap, segment, dominator.checkpoint)
        self.state.error_states = states[0].error_states

    def arguments(self, row: int) -> list[Value]:
        """What one of the states passes. This adds code to that state's segment."""
        self._tracer.begin(self._states[row])
        arguments = []
        for parameter, column in zip(self.parameters, self.columns, strict=True):
            value = column[row]
            if value is ABSENT:
                value = apply(Undefined(_without_sizes(parameter.type)))
            arguments.append(lift(value.make() if isinstance(value, Deferred) else value))
        return arguments

    def changes_nothing(self, earlier: Merge) -> bool:
        """Whether the first state, which is the result of `earlier`, covers the others."""
        passed = [getattr(column[0], "value", None) for column in self.columns]
        if self._widens_the_first or passed != earlier.parameters:
            return False
        old, new = ([p.type for p in merge.parameters] for merge in (earlier, self))
        return is_renaming(old, new, self._horizon)

    def _merge_kept_objects(self) -> None:
        for row, state in enumerate(self._states):
            for ref in state.kept_objects():
                if self._is_shared(ref):
                    self._value([ref] * len(self._states))
                elif (row, ref) not in self._owners:
                    raise Unmergeable

    def _frame(self, column: Column) -> Frame:
        frames = _present(column)
        if len({frame.place for frame in frames}) > 1:
            raise Unmergeable

        def merged(get: Callable[[Frame], Any]) -> Any:
            return self._value(_each(column, get))

        registers = {}
        for register in sorted({register for frame in frames for register in frame.registers}):
            registers[register] = merged(lambda f, r=register: f.registers.get(r, UNBOUND))  # type: ignore[misc]
        first: Frame = frames[0]
        return replace(
            first,
            registers=registers,
            globals=merged(lambda frame: frame.globals),
            handled=merged(lambda frame: frame.handled),
            generator=merged(lambda frame: frame.generator),
            holdings=_common_holdings(frames),
        )

    def _value(self, column: Column) -> Any:
        present = _present(column)
        first = present[0]
        if all(value is first for value in present):
            if isinstance(first, Choice):
                return self._once(column, self._same_choice)
            return first if isinstance(first, Source) else self._alike(column)
        column = [self._settled(value, row) for row, value in enumerate(column)]
        column = _with_text_at_run_time(_each(column, self._read))
        groups: dict[object, list[Any]] = {}
        numbers: list[list[int]] = []
        for row, value in enumerate(column):
            numbers.append([])
            for option in _present(options_of(value)):
                kind = self._kind(option, row)
                group = groups.setdefault(kind, [ABSENT] * len(column))
                if group[row] is not ABSENT and group[row] is not option:
                    raise Unmergeable
                group[row] = option
                numbers[row].append(list(groups).index(kind))
        if len(groups) == 1:
            return self._alike(*groups.values())
        if len(groups) > limits.ALTERNATIVES:
            raise TooManyTypes
        if (floats := family(number(float))) in groups:
            groups[floats] = [*map(_or_nan, groups[floats], column)]
        self._widens_the_first |= len(set(numbers[0])) < len(groups)
        tags = [_tag(value, mine) for value, mine in zip(column, numbers, strict=True)]
        return Choice(self._parameter(tags), tuple(map(self._alike, groups.values())))

    def _same_choice(self, column: Column) -> Any:
        choice: Choice = _present(column)[0]
        settled = [self._settled(value, row) for row, value in enumerate(column)]
        taken = {*map(id, _present(settled))}
        if id(choice) not in taken and len(taken) < len(choice.options):  # the rest is ruled out
            return self._value(settled)
        old = parts_of(choice)
        tag, *options = (self._value(_each(column, lambda _, p=part: p)) for part in old)  # type: ignore[misc]
        is_unchanged = all(a is b for a, b in zip(old, (tag, *options), strict=True))
        return choice if is_unchanged else Choice(tag, tuple(options))

    def _settled(self, value: Any, row: int) -> Any:
        return self._states[row].chosen.get(value, value) if isinstance(value, Choice) else value

    def _read(self, value: Any) -> Any:
        return self._tracer.outside.value(value) if isinstance(value, Source) else value

    def _kind(self, value: Any, row: int) -> object:
        """Equal for values that merge without a `Choice`."""
        if isinstance(value, TracedObject):
            return Object, value.cls
        if isinstance(value, Deferred):
            return Object, str
        if self._is_shared(value):
            return value
        if isinstance(value, Ref):
            contents = self._states[row].heap[value]
            if isinstance(contents, Record) and value.cls is types.FunctionType:
                return Ref, id(contents.entries["__code__"])
            return Ref, value.cls
        if isinstance(value, Compound) and value.make is getattr:
            return class_of(value), value.parts[1]  # a method's name stays a constant
        if isinstance(value, tuple | slice | Compound):
            return type(value), getattr(value, "make", None), len(parts_of(value))
        type_ = _type_of(value)
        is_itself = type_ == Object() or (self._tracer.plan.keeps_nans and is_named_nan(value))
        return ("constant", constant_key(value)) if is_itself else family(type_)

    def _alike(self, column: Column) -> Any:
        present = _present(column)
        first = present[0]
        if isinstance(first, Ref):
            return self._object(self._claimed(column))
        if is_compared_by_identity(first):
            return self._once(self._claimed(column), self._by_parts)
        if isinstance(first, tuple | slice | Compound):
            return self._by_parts(column)
        return self._parameter(column)

    def _by_parts(self, column: Column) -> Any:
        first = _present(column)[0]
        old = parts_of(first)
        rows = _each(column, parts_of)
        parts = [self._value(_item(rows, i)) for i in range(len(old))]
        is_unchanged = all(a is b for a, b in zip(old, parts, strict=True))
        return first if is_unchanged else with_parts(first, parts)

    def _parameter(self, column: Column) -> Any:
        present = _present(column)
        first = present[0]
        keys = tuple(map(_identity, column))
        is_visible = not isinstance(first, Traced) or self._is_visible(first.value)
        if is_visible and not isinstance(first, Deferred) and len({*map(_identity, present)}) == 1:
            return first
        if keys not in self._made:
            arriving = [None if value is ABSENT else _type_of(value) for value in column]
            optional = self._tracer.optional_values
            may_be_missing = any(v is ABSENT or _is_among(v, optional) for v in column)
            parameter = Value(self._join_types(arriving, may_be_missing=may_be_missing))
            if may_be_missing:
                optional.add(parameter)
            self.parameters.append(parameter)
            self.columns.append(column)
            cls = first.cls if isinstance(first, TracedObject) else str
            is_object = isinstance(parameter.type, Object)
            self._made[keys] = TracedObject(parameter, cls) if is_object else wrap(parameter)
        return self._made[keys]

    def _is_visible(self, value: Value) -> bool:
        return value.serial < self._horizon or value in self._tracer.outside.inputs

    def _once(self, column: Column, make: Callable[[Column], Any]) -> Any:
        key = make.__name__, *map(id, column)
        if key not in self._made:
            self._made[key] = make(column)
        return self._made[key]

    def _is_shared(self, value: Any) -> bool:
        is_outside = isinstance(value, Ref) and value.source is not None
        return is_outside or (_has_identity(value) and value in self._shared)

    def _claimed(self, column: Column) -> Column:
        """The objects that become one. None of them may become another too."""
        if self._is_shared(first := _present(column)[0]):
            column = [first] * len(column)
        owner = tuple(column)
        for row, value in enumerate(column):
            if value is not ABSENT and self._owners.setdefault((row, value), owner) != owner:
                raise Unmergeable  # it is one object on this path, and two on another
        return column

    def _object(self, column: Column) -> Ref:
        first: Ref = _present(column)[0]
        key = Ref, *column
        if key in self._made:
            merged: Ref = self._made[key]
            return merged
        makers = frozenset(place for ref in _present(column) for place in ref.makers)
        imitates = any(ref.imitates_a_builtin for ref in _present(column))
        is_shared = self._is_shared(first)
        merged = first if is_shared else Ref(first.cls, makers=makers, imitates_a_builtin=imitates)
        self._made[key] = merged
        pairs = zip(self._states, column, strict=True)
        contents = [ABSENT if ref is ABSENT else state.heap.get(ref) for state, ref in pairs]
        if written := next(filter(None, _present(contents)), None):
            is_record = isinstance(written, Record)
            joined = self._record(first, contents) if is_record else self._items(column, contents)
            self._heap[merged] = joined
        return merged

    def _record(self, ref: Ref, column: Column) -> Record:
        column = _each(column, lambda record: record or Record())
        records: list[Record] = _present(column)
        if len({(record.removed, must_be_closed(ref, record)) for record in records}) > 1:
            raise Unmergeable
        removed = records[0].removed
        keys = list(dict.fromkeys(key for record in records for key in record.entries))
        for record in records if issubclass(ref.cls, dict | set) else ():
            mine, wanted = list(record.entries), [key for key in keys if key in record.entries]
            if mine != wanted and self._new_keys(ref, mine) != self._new_keys(ref, wanted):
                raise Unmergeable
        entries = {}
        for key in keys:
            unwritten: Any = UNBOUND
            if ref.source and key not in removed:
                unwritten = self._tracer.outside.peek(ref, key) or UNTOUCHED
            values = _each(column, lambda r, k=key, u=unwritten: r.entries.get(k, u))  # type: ignore[misc]
            entries[key] = self._value(values)
        return Record(entries, removed)

    def _new_keys(self, ref: Ref, keys: list[Any]) -> list[Any]:
        """The keys whose place depends on when they were written."""
        outside = self._tracer.outside
        return [key for key in keys if not ref.source or outside.entry(ref, key) is UNBOUND]

    def _items(self, lists: Column, column: Column) -> Items:
        ref: Ref = _present(lists)[0]
        column = _each(column, lambda items: items or self._tracer.outside.unwritten(ref))
        appended = all(items.appended for items in _present(column))
        maxlen, *others = {items.maxlen for items in _present(column)}
        if others:
            raise Unmergeable

        def contents(items: Items) -> Any:
            if items.appended == appended:
                return items.contents
            if isinstance(items.contents, TracedList):
                raise Unmergeable
            return (*self._tracer.outside.contents(ref), *items.contents)

        rows = _each(column, contents)
        lengths = {len(row) if isinstance(row, tuple) else None for row in _present(rows)}
        if len(lengths) == 1 and None not in lengths:
            return Items(self._alike(rows), appended, maxlen)
        rows = _each(rows, self._read_through)
        if not all(map(growing_lists.is_plain, _present(rows))):
            raise HoldsObjects(lists)
        return Items(self._growing_list(rows), appended, maxlen)

    def _read_through(self, value: Any) -> Any:
        value = self._read(value)
        if isinstance(value, tuple):
            return with_parts(value, [*map(self._read_through, value)])
        return value

    def _growing_list(self, rows: Column) -> TracedList:
        self.grows_a_list |= any(isinstance(row, tuple) for row in rows)
        each_kinds = [item_kinds.kinds_of(row) for row in _present(rows)]
        kinds = item_kinds.united(kind for kinds in each_kinds for kind in kinds)
        self._widens_the_first |= len(kinds) > len(each_kinds[0])
        as_real = functools.partial(Deferred, Object(), growing_lists.as_real, self._tracer)
        lists = [as_real(row) if isinstance(row, tuple) else row for row in rows]
        return TracedList(self._parameter(lists).value, kinds)


def _common_holdings(frames: Sequence[Frame]) -> dict[Register, Holding]:
    """Not those of variables, which a later trip of a loop may use."""
    common = set.intersection(*({*frame.holdings.items()} for frame in frames))
    names = frames[0].flow.register_names
    return {register: holding for register, holding in common if names[register] is None}


def _has_identity(value: Any) -> bool:
    return isinstance(value, Ref) or is_compared_by_identity(value)


def _or_nan(float_option: Any, value: Any) -> Any:
    """Where a tag chooses a named NaN, the float is a NaN too, as `as_data` expects."""
    is_nan = float_option is ABSENT and any(map(is_named_nan, options_of(value)))
    return math.nan if is_nan else float_option


def _with_text_at_run_time(column: Column) -> Column:
    """A few strings stay constants, among which a tag chooses. More become one value."""
    texts = [o for value in _present(column) for o in options_of(value) if _is_text(o)]
    is_open = any(isinstance(text, Traced) for text in texts)
    if not is_open and len(set(texts)) <= limits.ALTERNATIVES - 2:
        return column

    def opened(value: Any) -> Any:
        options = options_of(value)
        mine = {number: option for number, option in enumerate(options) if _is_text(option)}
        if not mine or all(isinstance(text, Traced) for text in mine.values()):
            return value
        if not isinstance(value, Choice):
            return Deferred(Object(), lambda: value)
        text = Deferred(Object(), _chosen_text, mine, value.tag)
        return Choice(value.tag, tuple(text if _is_text(option) else option for option in options))

    return _each(column, opened)


def _is_text(value: Any) -> bool:
    return not isinstance(value, Compound) and class_of(value) is str


def _chosen_text(texts: dict[int, Any], tag: Any) -> Any:
    return host(dict.get, [texts, tag, ""], returns=str)


def _is_among(value: Any, values: set[Value]) -> bool:
    return isinstance(value, Traced) and value.value in values


def _present(column: Column) -> list[Any]:
    return [value for value in column if value is not ABSENT]


def _each(column: Column, get: Callable[[Any], Any]) -> list[Any]:
    return [ABSENT if value is ABSENT else get(value) for value in column]


def _item(rows: Column, position: int) -> list[Any]:
    return _each(rows, lambda row: row[position])


def _identity(value: Any) -> object:
    if isinstance(value, Traced):
        return value.value
    return value if isinstance(value, Deferred) else constant_key(value)


def _type_of(value: Any) -> Type:
    if isinstance(value, Traced | Deferred):
        type_: Type = value.value.type if isinstance(value, Traced) else value.type
        return type_
    return type_of(value)


def _without_sizes(type_: Type) -> Type:
    return Undefined(type_).infer()


def _tag(value: Any, numbers: list[int]) -> Any:
    """The new tag of a value whose options now have these numbers."""
    if not isinstance(value, Choice):
        return numbers[0] if numbers else ABSENT
    if numbers == list(range(len(numbers))):
        return value.tag
    return Deferred(number(int), _renumbered, value.tag, numbers)


def _renumbered(tag: Any, numbers: list[int]) -> Any:
    return sum((tag == old) * new for old, new in enumerate(numbers))
