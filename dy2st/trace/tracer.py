"""What the meaning of an instruction is written against: the current path and its heap.

An instruction asks questions with `decide`. The first that has no answer yet raises `Undecided`;
its effects on the heap are undone, and it runs again on each of two new paths.
"""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from types import CodeType, GeneratorType
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.conflicts import naming_shapes
from dy2st.numpy_api.host import holds_stand_in
from dy2st.numpy_api.numbers import as_key
from dy2st.numpy_api.registry import Composite
from dy2st.numpy_api.traced import (
    Traced,
    TracedList,
    TracedRange,
    TracedScalar,
    apply,
    check,
    lift,
    wrap,
)
from dy2st.read.flow import UNBOUND
from dy2st.trace import limits
from dy2st.trace.deprecations import Deprecation
from dy2st.trace.enum_hooks import has_hook, refusing_hooks
from dy2st.trace.item_kinds import check_holds_no_objects, for_composites
from dy2st.trace.libraries import is_polyfill
from dy2st.trace.locations import user_frame, user_location
from dy2st.trace.outside import Outside
from dy2st.trace.plan import Axis, Plan, Read, StartAgain
from dy2st.trace.segments import Segment
from dy2st.trace.state import Contents, State
from dy2st.trace.values import (
    REAL,
    UNTOUCHED,
    Choice,
    Compound,
    Field,
    Items,
    Record,
    Ref,
    Source,
    as_data,
    class_of,
    parts_of,
    with_parts,
)
from dy2st_ops.builder import Builder, is_computable
from dy2st_ops.ir import Node, Value
from dy2st_ops.library.elementwise import Cast
from dy2st_ops.library.host import Effect, Host
from dy2st_ops.records import record
from dy2st_ops.sizes import substitute, symbols_of
from dy2st_ops.types import Array, Number

_SCALARS = (bool, int, float, str)


class Undecided(Exception):
    def __init__(self, condition: Value) -> None:
        self.condition = condition


class Raised(Exception):
    """The traced code raises this real exception, or this `Ref` to one."""

    def __init__(self, exception: BaseException | Ref, again: bool = False) -> None:
        self.exception = exception
        self.again = again


class NotConcrete(Unsupported):
    """Python needs a value that exists only at run time. Unrolling a loop may provide it."""

    def __init__(self, obstacles: set[Value]) -> None:
        cause = "Python needs a value here that is known only at run time"
        super().__init__(cause, "keep the data in arrays, or pass the value as an argument")
        self.obstacles = obstacles


@record()
class TailCall:
    """The outcome of a call is that of another call."""

    callee: Any
    arguments: Sequence[Any]
    keywords: Mapping[str, Any] | None = None


class Tracer:
    def __init__(self, plan: Plan, outside: Outside | None = None) -> None:
        self.plan = plan
        self.outside = outside or Outside(plan)
        self.meets_handlers = False  # an `except` clause covers a step that may fail
        self.enters_a_try = False  # any handler does, a `finally` or a `with` too
        self.compares_nans = False  # behind a failed check, Python asks if two are one object
        self.float_reads: dict[Value, Read] = {}  # from lists, taken for plain floats
        self.builder = Builder([])
        self.state = State([], {}, Segment(None))
        self.chosen: dict[Choice, Any] = {}
        self.counters: set[Value] = set()  # the parameters of the loops that may be unrolled
        self.shared_kinds: tuple[Any, ...] = ()  # of all that was put into lists inside lists
        self.optional_values: set[Value] = set()  # parameters that some path leaves undefined
        self.deprecations: list[Deprecation] = []
        self._asked = 0
        self._undo: list[tuple[Ref, Contents | None]] = []

    def begin(self, state: State) -> None:
        """Make `state` current, before an instruction."""
        self.state = state
        self.builder.nodes = state.segment.nodes
        self._asked = 0
        self.chosen.clear()
        self._undo.clear()

    def undo(self) -> None:
        for ref, contents in reversed(self._undo):
            if contents is None:
                del self.state.heap[ref]
            else:
                self.state.heap[ref] = contents
        self._undo.clear()

    def decide(self, condition: Value) -> bool:
        return self.ask(lambda: condition)

    def ask(self, make_condition: Callable[[], Value]) -> bool:
        """Like `decide`, but the code for the condition is made only if it is not answered yet."""
        if self._asked == len(self.state.answers):
            raise Undecided(make_condition())
        self._asked += 1
        return self.state.answers[self._asked - 1]

    def warn(self, deprecation: Warning) -> None:
        module = self.outside.module_of(self.resolve(user_frame(self.state.frames).globals))
        place = user_location(self.state), module
        self.deprecations.append(Deprecation(str(deprecation), type(deprecation), *place))

    def resolve(self, value: Any) -> Any:
        """Read a source, and settle a choice."""
        if isinstance(value, Choice):
            if value in self.state.chosen:
                return self.resolve(self.state.chosen[value])
            if value not in self.chosen:
                self.chosen[value] = self.pick(value.options, value.tag)
            value = self.chosen[value]
        return self.outside.value(value) if isinstance(value, Source) else value

    def pick(self, options: Sequence[Any], position: Any) -> Any:
        """Fork on a run-time position, which is known to be that of one of the options."""
        for number, option in enumerate(options[:-1]):
            if position == number:
                return option
        return options[-1]

    def concrete(self, number: Value) -> Any:
        """Compute a value now, and guard the inputs that it comes from."""
        steps, obstacles = self._derivation(number)
        if obstacles:
            raise NotConcrete(obstacles)
        values: dict[Value, Any] = {}
        for value in sorted(steps, key=lambda value: (value.node is not None, value.serial)):
            if self._is_input_size(value):
                size = value.type.size
                pinned = {name: self.outside.pin_size(name) for name in symbols_of(size)}
                values[value] = substitute(size, pinned)
            elif value.node is None:
                values[value] = self.outside.pin(value)
            else:
                values[value] = value.node.op.kernel(*map(values.get, value.node.operands))
        return values[number]

    def axes_behind(self, condition: Value) -> set[Axis]:
        """The sizes and ints from outside that decide a condition, if nothing else does."""
        steps, obstacles = self._derivation(condition)
        sizes = [] if obstacles else [v.type.size for v in steps if self._is_input_size(v)]
        return {self.outside.axis_of(name) for size in sizes for name in symbols_of(size)}

    def obstacles_to(self, number: Value) -> set[Value]:
        """What a value is computed from that no guard can make a constant."""
        return self._derivation(number)[1]

    def _derivation(self, number: Value) -> tuple[set[Value], set[Value]]:
        """All that a value is computed from, and the obstacles among that."""
        found, obstacles, pending = set(), set(), [number]
        while pending:
            value = pending.pop()
            if value in found:
                continue
            found.add(value)
            if self._is_input_size(value):
                continue
            if isinstance(value.type, Array):
                obstacles.add(value)
            elif value.node is not None and _is_recomputable(value.node):
                pending += value.node.operands
            elif value not in self.outside.inputs or not self.outside.can_pin(value):
                obstacles.add(value)
        return found, obstacles

    def _is_input_size(self, value: Value) -> bool:
        size = value.type.size if isinstance(value.type, Number) else None
        return size is not None and all(map(self.outside.is_input_size, symbols_of(size)))

    def position(self, index: Any, count: int) -> int:
        """A constant for an index into `count` items: by unrolling, by a guard, or by forks."""
        if isinstance(index, int):
            return index
        if obstacles := self.obstacles_to(index.value):
            if count > limits.PICKED_ITEMS or obstacles <= self.counters:
                raise NotConcrete(obstacles)
        else:
            is_restless = self.outside.is_restless(self.axes_behind(index.value))
            if is_restless and count > limits.PICKED_ITEMS:
                raise NotConcrete({index.value})
            is_argument = index.value in self.outside.inputs
            if not is_restless and (count > limits.ALTERNATIVES or is_argument):
                return int(self.concrete(index.value))
        check((index >= -count) & (index < count), "index out of range", IndexError)
        return int(self.pick(range(count), index % count))

    def compose(
        self,
        composite: Composite,
        original: Any,
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> Any:
        if arguments and not _is_pythons_own(original):
            arguments = [self._as_list_if_real(arguments[0]), *arguments[1:]]
        if len(arguments) > 1:  # a lone operand may be what the call returns, as in `float(x)`
            arguments = [*map(as_data, arguments)]
        positional = [*map(self.reveal, arguments)]
        named = {name: self.reveal(as_data(value)) for name, value in keywords.items()}
        if not _is_pythons_own(original):
            positional = [*map(self._with_constant_text, positional)]
            named = {name: self._with_constant_text(value) for name, value in named.items()}
        try:
            with naming_shapes(positional), refusing_hooks(positional, named):
                return self.adopt(_apart_from(positional, composite(*positional, **named)))
        except TypeError as error:
            given = [] if _is_pythons_own(original) else [*positional, *named.values()]
            if _is_badly_bound(error) or any(map(_is_text_of_ints, given)):
                name = getattr(original, "__name__", "the function")
                raise Unsupported(f"`{name}` is not supported with these arguments") from error
            raise

    def _as_list_if_real(self, data: Any) -> Any:
        """To NumPy a tuple of data is as good as a list, whose length may be left open."""
        data = self.resolve(data)
        is_real = isinstance(data, Ref) and data.cls is tuple
        return self.new(list, self.list_contents(data)) if is_real else data

    def _with_constant_text(self, value: Any) -> Any:
        """To NumPy a string is an option, such as a dtype or a mode."""
        return self.key(value) if class_of(value) is str else value

    def key(self, value: Any) -> Any:
        """A constant to use as the key of a dict or a set."""
        value = self.resolve(value)
        if isinstance(value, Traced):
            return self.concrete(value.value)
        if isinstance(value, Ref | Compound) or has_hook(value, "__eq__", "__hash__"):
            raise Unsupported(f"a `{class_of(value).__name__}` is used as a key")
        return with_parts(value, [*map(self.key, value)]) if isinstance(value, tuple) else value

    def key_in(self, ref: Ref, value: Any) -> Any:
        """Like `key`, but a run-time value forks on the keys that the container has. Where it is
        none of them, this gives UNBOUND."""
        try:
            return self.key(value)
        except NotConcrete as needed:
            value = self.resolve(value)
            is_hashable = isinstance(value, Traced) and issubclass(value.cls, Hashable)
            if not is_hashable or needed.obstacles <= self.counters:
                raise
            keys = self.keys(ref)
            are_plain = all(type(k) in _SCALARS and k == k for k in keys)  # a NaN goes by identity
            if len(keys) > limits.PICKED_ITEMS or not are_plain:
                raise
        wanted = as_key(value)
        return next((key for key in keys if wanted == key), UNBOUND)

    def new(self, cls: type, contents: Contents, code: CodeType | None = None) -> Ref:
        """`code` is that of a function or a generator."""
        imitates = is_polyfill(code or cls)
        is_exposable = imitates or cls is GeneratorType
        makers = [user_frame(self.state.frames).place] if is_exposable else []
        ref = Ref(cls, makers=frozenset(makers), imitates_a_builtin=imitates)
        self.write(ref, contents)
        return ref

    def new_list(self, items: Sequence[Any]) -> Ref:
        return self.new(list, Items(tuple(items)))

    def new_dict(self, entries: Mapping[Any, Any]) -> Ref:
        return self.new(dict, Record(entries))

    def write(self, ref: Ref, contents: Contents) -> None:
        self._undo.append((ref, self.state.heap.get(ref)))
        self.state.heap[ref] = contents

    def record(self, ref: Ref) -> Record:
        record = self.state.heap.get(ref) or Record()
        assert isinstance(record, Record)
        return record

    def load(self, ref: Ref, key: Any) -> Any:
        """An entry, or UNBOUND. It is not read yet, unless its presence depends on that."""
        record = self.record(ref)
        value = record.entries.get(key, UNBOUND if key in record.removed else UNTOUCHED)
        if isinstance(value, Choice) and any(o is UNBOUND or o is UNTOUCHED for o in value.options):
            value = self.resolve(value)
        if value is not UNTOUCHED:
            return value
        return self.outside.entry(ref, key) if ref.source else UNBOUND

    def field(self, ref: Ref, name: str | Field) -> Any:
        return self.resolve(self.load(ref, name))

    def store(self, ref: Ref, key: Any, value: Any) -> None:
        """Write an entry. UNBOUND removes it."""
        record = self.record(ref)
        if REAL in record.entries and self.load(ref, REAL) is not UNBOUND:
            raise Unsupported("an object is changed after a list that grows at run time took it")
        if len(record.entries) > limits.CONTAINER_ITEMS:
            raise limits.TooLarge(
                f"a `{ref.cls.__name__}` gets more than {limits.CONTAINER_ITEMS:,} items"
            )
        entries, removed = dict(record.entries), record.removed
        is_last = key not in entries or key == next(reversed(entries))
        if value is UNBOUND or not (is_last or self._keeps_its_place(ref, key)):
            entries.pop(key, None)
        if value is not UNBOUND:
            entries[key] = value
        elif ref.source:
            removed |= {key}
        self.write(ref, Record(entries, removed))

    def _keeps_its_place(self, ref: Ref, key: Any) -> bool:
        """Whether a key that some path has written is there on this one."""
        old = self.record(ref).entries[key]
        options = old.options if isinstance(old, Choice) else ()
        if any(option is UNTOUCHED for option in options) and issubclass(ref.cls, dict | set):
            options = (*options, self.outside.entry(ref, key))
        return (
            all(option is not UNBOUND for option in options) or self.load(ref, key) is not UNBOUND
        )

    def keys(self, ref: Ref) -> list[Any]:
        record = self.record(ref)
        original = self.outside.contents(ref) if ref.source else ()
        kept = dict.fromkeys(key for key in original if key not in record.removed)
        written = (key for key in record.entries if key not in kept and type(key) is not Field)
        return [*kept, *(key for key in written if self.load(ref, key) is not UNBOUND)]

    def entries(self, ref: Ref) -> dict[Any, Any]:
        return {key: self.load(ref, key) for key in self.keys(ref)}

    def list_contents(self, ref: Ref) -> Items:
        contents = self.state.heap.get(ref) or self.outside.unwritten(ref)
        assert isinstance(contents, Items)
        return contents

    def items(self, ref: Ref) -> tuple[Any, ...] | TracedList:
        held = self.list_contents(ref)
        if not held.appended:
            return held.contents
        if isinstance(held.contents, TracedList):
            assert ref.source is not None
            if self.plan.takes_lists_whole and ref.source.path not in self.plan.restless:
                raise StartAgain(
                    replace(self.plan, restless=self.plan.restless | {ref.source.path})
                )
            raise Unsupported("a list from outside is read after it grew at run time")
        return (*self.outside.contents(ref), *held.contents)

    def reveal(self, value: Any, depth: int = 0) -> Any:
        """Plain data for a composite: real containers of constants and stand-ins."""
        value = self.resolve(as_data(value) if depth else value)
        if depth > 64:
            raise Unsupported("containers nest too deep, or hold themselves")
        if isinstance(value, Compound) and value.make is range:
            bounds = tuple(map(self.resolve, value.parts))
            return TracedRange(bounds) if holds_stand_in(bounds) else range(*bounds)
        if isinstance(value, tuple | slice):
            return with_parts(value, [self.reveal(part, depth + 1) for part in parts_of(value)])
        if not isinstance(value, Ref | Compound) and not has_hook(value, "__index__"):
            return value
        if isinstance(value, Ref) and value.cls is list:
            items = self.items(value)
            if isinstance(items, TracedList):
                if any(written.source for written in self.state.heap):
                    check_holds_no_objects(items)
                return for_composites(items)
            return [*self.reveal(items, depth)]
        if isinstance(value, Ref) and value.cls in (dict, set):
            keys = self.keys(value)
            if value.cls is set:
                return set(keys)
            return {key: self.reveal(self.load(value, key), depth + 1) for key in keys}
        raise Unsupported(_foreign_cause(class_of(value)), _foreign_way_out(class_of(value)))

    def adopt(self, value: Any) -> Any:
        """The reverse of `reveal`: containers and arrays that a composite made become ours."""
        if isinstance(value, tuple | slice):
            return with_parts(value, [*map(self.adopt, parts_of(value))])
        if isinstance(value, np.ndarray):
            return wrap(lift(value))
        if isinstance(value, TracedList):
            return self.new(list, Items(value))
        if type(value) is list:
            return self.new_list([*map(self.adopt, value)])
        if type(value) in (dict, collections.OrderedDict):
            return self.new(type(value), Record({k: self.adopt(v) for k, v in value.items()}))
        if type(value) is set:
            return self.new(set, Record(dict.fromkeys(value)))
        return value


def _apart_from(arguments: Sequence[Any], result: Any) -> Any:
    """A composite may give a scalar back where NumPy makes another, which shows in a NaN."""
    if not isinstance(result, TracedScalar) or result.dtype.kind not in "fc":
        return result
    is_given = any(isinstance(each, Traced) and each.value is result.value for each in arguments)
    return apply(Cast(result.dtype), result) if is_given else result


def _is_pythons_own(function: Any) -> bool:
    home = getattr(function, "__objclass__", function)
    return getattr(home, "__module__", None) in ("builtins", "_operator")


def _is_recomputable(node: Node) -> bool:
    is_pure_call = isinstance(node.op, Host) and node.op.effect is Effect.NONE
    return len(node.results) == 1 and (is_computable(node.op) or is_pure_call)


def _is_text_of_ints(value: Any) -> bool:
    """NumPy takes any sequence of ints for a shape or for axes, which composites do not."""
    return class_of(value) is bytes or (isinstance(value, str) and not value)


def _is_badly_bound(error: TypeError) -> bool:
    """Whether a composite lacks a parameter that the real function may have."""
    return re.search(r"\(\) (got|takes|missing) ", str(error)) is not None


def _foreign_cause(cls: type) -> str:
    if cls is np.ndarray:
        return "an array has a dtype that is not supported"
    return f"an object of class `{cls.__name__}` is used as data"


def _foreign_way_out(cls: type) -> str:
    return "use a plain array of a numeric dtype" if issubclass(cls, np.ndarray) else ""
