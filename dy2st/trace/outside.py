"""Every read from outside the function, and the guard that makes it hold for a later call.

Arrays and numbers become inputs of the program, whose signature is their guard. Only classes,
modules, code and immutable values are held on to: anything else is found again through its source.
"""

from __future__ import annotations

import collections
import enum
import operator
import sys
import types
from collections import deque
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.traced import TracedList, TracedObject, wrap
from dy2st.read.flow import UNBOUND
from dy2st.trace import limits
from dy2st.trace.enum_hooks import refusal_of_enum
from dy2st.trace.guards import Guards
from dy2st.trace.item_kinds import Mark, is_immutable_kind, kinds_of
from dy2st.trace.libraries import (
    builtin_base,
    is_immutable,
    is_library_object,
    is_ours,
    is_random_generator,
)
from dy2st.trace.plan import Axis, Plan
from dy2st.trace.values import SEQUENCES, Compound, Field, Items, Ref, Source
from dy2st_ops.ir import Value
from dy2st_ops.library.numbers import NAMED_NANS, is_named_nan
from dy2st_ops.sizes import Size, Symbol, symbol, symbols_of
from dy2st_ops.types import Array, Number, Object, Type, sizes_in, type_of, with_sizes

DICTS = (dict, collections.OrderedDict, collections.defaultdict)
MAPPINGS = (*DICTS, types.MappingProxyType)

_COMPARED_BY_VALUE = (str, bytes, int, np.dtype, types.UnionType)
_COMPARED_BY_IDENTITY = (type, types.ModuleType, types.CodeType, enum.Enum, np.ufunc)
_SINGLETONS = (None, True, False, Ellipsis, NotImplemented)
_FIXED_FIELDS = ("__globals__", "__closure__", "__builtins__")
_CONSTANT_MODULES = ("numpy", "math", "cmath")


def raw_field(owner: object, name: str) -> Any:
    """A slot or a builtin object's field, past any hook of its class."""
    try:
        return object.__getattribute__(owner, name)
    except (AttributeError, ValueError):  # an empty cell raises the second
        return UNBOUND


def is_mapping(cls: type) -> bool:
    return cls in MAPPINGS or (issubclass(cls, dict) and builtin_base(cls) in DICTS)


class _RawDict:
    """The items of a dict, past `__missing__` and the other hooks of a subclass."""

    __slots__ = ("_mapping",)

    def __init__(self, mapping: dict[Any, Any]) -> None:
        self._mapping = mapping

    def __contains__(self, key: Any) -> bool:
        return dict.__contains__(self._mapping, key)

    def __getitem__(self, key: Any) -> Any:
        if key not in self:
            raise KeyError(key)
        return dict.__getitem__(self._mapping, key)


class Outside(Guards):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.restless = set(plan.restless)
        self.has_taken_a_list_whole = False
        self.inputs: dict[Value, Source] = {}
        self._values: dict[Source, Any] = {}
        self._refs: dict[int, Ref] = {}
        self._entries: dict[tuple[Ref, Any], Any] = {}
        self._contents: dict[Ref, tuple[Any, ...]] = {}
        self._unwritten: dict[Ref, Items] = {}
        self._plan = plan
        self._sizes: dict[Symbol, tuple[Source, int]] = {}

    def namespace(self, owner: type | types.ModuleType) -> Ref:
        """The attributes of a class or a module, as a mapping."""
        if isinstance(owner, types.ModuleType):
            source = self.hold(vars(owner), owner.__name__, is_ours(owner.__name__))
            return self._ref(source)
        if id(owner) not in self._refs:
            holder = self.hold(owner, owner.__name__, is_ours(owner.__module__))
            self._refs[id(owner)] = Ref(type, holder)
        return self._refs[id(owner)]

    def module_of(self, namespace: Ref) -> str:
        """The name by which warnings are filtered, which needs no guard."""
        assert namespace.source is not None
        return str(self._examples[namespace.source].get("__name__", "<string>"))

    def value(self, source: Source) -> Any:
        if source not in self._values:
            self._values[source] = self._read(source, self._examples[source])
        return self._values[source]

    def peek(self, ref: Ref, key: Any) -> Any:
        """An entry's value if it has been read already, else None."""
        source = self._entries.get((ref, key))
        return source if source is UNBOUND or source in self._values else None

    def entry(self, ref: Ref, key: Any) -> Any:
        """The source of a mapping's item or an object's field, or UNBOUND."""
        if (ref, key) not in self._entries:
            assert ref.source is not None
            self._entries[ref, key] = self._find_entry(ref.source, ref.cls, key)
        return self._entries[ref, key]

    def contents(self, ref: Ref) -> tuple[Any, ...]:
        """The sources of a list's items, or the keys of a mapping or a set."""
        if ref not in self._contents:
            source = ref.source
            assert source is not None
            is_sequence = issubclass(ref.cls, SEQUENCES)
            self._contents[ref] = self._items(source) if is_sequence else self._keys(source)
        return self._contents[ref]

    def unwritten(self, ref: Ref) -> Items:
        """What stands for a list or a deque until a path changes it."""
        if ref.cls not in SEQUENCES and not issubclass(ref.cls, tuple):
            raise Unsupported(f"a `{ref.cls.__name__}` is used as a container", "use a plain one")
        if ref not in self._unwritten:
            assert ref.source is not None
            self._unwritten[ref] = self._whole(ref.source) or Items((), True, self._maxlen(ref))
        return self._unwritten[ref]

    def as_input(self, ref: Ref) -> TracedObject:
        """The real object, for host calls."""
        assert ref.source is not None
        known = (value for value, source in self.inputs.items() if source is ref.source)
        return TracedObject(next(known, None) or self._input(ref.source, Object()), ref.cls)

    def inputs_with_named_nans(self) -> list[Value]:
        """Any list may have one in a later call, and a guard would have to read it all."""
        examples = ((value, self._examples[source]) for value, source in self.inputs.items())
        return [value for value, x in examples if type(x) is list or is_named_nan(x)]

    def refuse_named_nans(self, floats: Container[Value]) -> None:
        """Guard that the inputs among these are none, as they are not now."""
        for value, source in self.inputs.items():
            for nan in NAMED_NANS if value in floats else ():
                self._guard(source, f"{source.variable} is not {self._name(nan)}", "float")

    def is_input_size(self, name: Symbol) -> bool:
        return name in self._sizes

    def axis_of(self, name: Symbol) -> Axis:
        source, axis = self._sizes[name]
        return source.path, axis

    def is_restless(self, axes: Iterable[Axis]) -> bool:
        return any(path in self.restless for path, _ in axes)

    def pin_size(self, name: Symbol) -> int:
        """Guard the size or the int that a symbol stands for, and give it."""
        source, axis = self._sizes[name]
        if source.path in self._plan.declared and not self._plan.has_examples:
            cause = f"Python needs the size of axis {axis} of `{source.path}`, which is left open"
            raise limits.TooLarge(cause, "give that size in the input_spec")
        size, suffix = self._examples[source], ""
        if isinstance(size, np.ndarray):
            size, suffix = size.shape[axis], f".shape[{axis}]"
        self._guard_class(source)
        self._guard(source, f"{source.variable}{suffix} == {size}", str(size), suffix)
        return int(size)

    def can_pin(self, value: Value) -> bool:
        """An object that can change, such as a list, is never a constant."""
        example = self._examples[self.inputs[value]]
        return not isinstance(value.type, Object) or type(example) is str

    def pin(self, value: Value) -> Any:
        """Guard the value of a number or scalar that is an input, and give it."""
        source = self.inputs[value]
        example = self._examples[source]
        self._guard_class(source)
        self._guard(source, f"repr({source.variable}) == {self._name(repr(example))}", str(example))
        return example

    def lineage(self, cls: type) -> tuple[type, ...]:
        """The method resolution order, which the user can change."""
        bases = cls.__mro__
        if len(bases) > 2 and not is_immutable(cls):  # one on `object` alone gets no other bases
            source = self.namespace(cls).source
            assert source is not None
            self._guard(source, f"{source.variable}.__mro__ is {self._name(bases)}", "as it was")
        return bases

    def keep_apart(self, written: Iterable[Ref]) -> None:
        """Guard that a write to one of these changes no other object that was read."""
        for cls in {ref.cls for ref in written}:
            sources = [ref.source for ref in self._refs.values() if ref.cls is cls]
            watched = [source for source in sources if source and not source.trusted]
            if len(watched) > 1 and not all(map(self._is_held, watched)):
                identities = ", ".join(f"id({source.variable})" for source in watched)
                condition = f"len({{{identities}}}) == {len(watched)}"
                self._guard(watched[0], condition, "apart from the others", " ")

    def keep_identical(self, constant: Any) -> None:
        """Guard that each source which gave this object, and not just its value, does so again."""
        if isinstance(constant, (*_COMPARED_BY_VALUE, frozenset)):
            for source in [source for source, value in self._values.items() if value is constant]:
                self._identical(source, constant)

    def forget_examples(self) -> None:
        self._examples.clear()
        self._values.clear()

    def _whole(self, source: Source) -> Items | None:
        """A list that is long, or whose length keeps changing, is one input and needs no guards."""
        example = self._examples[source]
        if type(example) is not list or source.trusted or not self._plan.takes_lists_whole:
            return None
        if len(example) <= limits.PICKED_ITEMS and source.path not in self.restless:
            return None
        kinds = kinds_of(example[: limits.PICKED_ITEMS] + example[-limits.PICKED_ITEMS :])
        if not is_immutable_kind(kinds):
            return None
        self.has_taken_a_list_whole = True
        return Items(TracedList(self._input(source, Object()), (*kinds, Mark.FOREIGN)))

    def _maxlen(self, ref: Ref) -> Any:
        return self.observed(getattr, ref.source, "maxlen") if ref.cls is deque else None

    def _find_entry(self, source: Source, cls: type, key: Any) -> Any:
        owner, variable = self._examples[source], source.variable
        if cls is type:
            owner, variable = vars(owner), self._name(vars(owner))
        elif isinstance(key, Field):
            return self._find_field(source, key.name)
        elif cls is set:
            return None if self.observed(operator.contains, source, key) else UNBOUND
        elif not is_mapping(cls):
            return self._find_field(source, key)
        elif not is_immutable(cls) or cls is collections.defaultdict:
            source = self._derive(
                source, f"{self._name(_RawDict)}({variable})", source.path, _RawDict(owner)
            )
            owner, variable = self._examples[source], source.variable
        if cls is type or "__name__" in owner or source.path.endswith(".__dict__"):
            prefix = source.path.removesuffix(".__dict__")
            path = str(key) if prefix.endswith("__globals__") else f"{prefix}.{key}"
        else:
            path = f"{source.path}[{key!r}]"
        if key not in owner:
            self._guard(source, f"{self._name(key)} not in {variable}", "absent", f" {key}")
            return UNBOUND
        found = self._derive(source, f"{variable}[{self._name(key)}]", path, owner[key])
        if self._is_held(source) and source.path in _CONSTANT_MODULES:
            self._values[found] = self._identical(found, owner[key])
        return found

    def _find_field(self, source: Source, name: str) -> Any:
        owner = self._examples[source]
        example = raw_field(owner, name)
        path = source.path if name == "cell_contents" else f"{source.path}.{name}"
        expression = f"{self._name(raw_field)}({source.variable}, {self._name(name)})"
        if example is UNBOUND:
            self._guard(source, f"{expression} is {self._name(UNBOUND)}", "absent", f".{name}")
            return UNBOUND
        if self._is_held(source) and name in _FIXED_FIELDS:
            return self.hold(example, path, source.trusted)
        if name.isascii() and name.isidentifier() and not _has_attribute_hooks(type(owner)):
            return self._derive(source, f"{source.variable}.{name}", path, example)
        found = self._derive(source, expression, path, example)
        self._guard(found, f"{found.variable} is not {self._name(UNBOUND)}", "present", " ")
        return found

    def _length(self, source: Source) -> int:
        example = self._examples[source]
        length: int = builtin_base(type(example)).__len__(example)
        if length > limits.CONTAINER_ITEMS:
            cause = f"`{source.path}` has more than {limits.CONTAINER_ITEMS} items"
            raise Unsupported(cause, "pass an array instead")
        return length

    def _items(self, source: Source) -> tuple[Source, ...]:
        length, name, example = self._length(source), source.variable, self._examples[source]
        if isinstance(example, tuple):  # a subclass may have hooks, but not another length
            example = tuple.__getitem__(example, slice(None))
        if type(self._examples[source]) not in (tuple, list, deque):
            name = f"{self._name(tuple.__getitem__)}({name}, {self._name(slice(None))})"
        self._guard(source, f"len({name}) == {length}", f"of length {length}", " (its length)")
        items = enumerate(example)
        if self._is_held(source) and isinstance(self._examples[source], tuple):
            return tuple(self.hold(x, f"{source.path}[{i}]", source.trusted) for i, x in items)
        return tuple(
            self._derive(source, f"{name}[{i}]", f"{source.path}[{i}]", x) for i, x in items
        )

    def _keys(self, source: Source) -> tuple[Any, ...]:
        self._length(source)
        iterate = builtin_base(type(self._examples[source])).__iter__
        keys = tuple(iterate(self._examples[source]))
        if not all(map(_is_plain_key, keys)):
            raise Unsupported(f"`{source.path}` has keys that are not plain values")
        # 1, 1.0 and True are equal keys, so anything but strings is compared by its text.
        show: Callable[[Any], Any] = tuple if all(type(key) is str for key in keys) else _keys_text
        found = f"{self._name(show)}({self._name(iterate)}({source.variable}))"
        condition = f"{found} == {self._name(show(keys))}"
        self._guard(source, condition, f"with the keys {list(keys)}", " (its keys)")
        return keys

    def _read(self, source: Source, example: Any) -> Any:
        cls, variable = type(example), source.variable
        if any(example is singleton for singleton in _SINGLETONS):
            return self._identical(source, example)
        if is_named_nan(example) and self._plan.keeps_nans:
            return self._identical(source, example)
        type_ = self._plan.declared.get(source.path) or _general_type(example)
        if not isinstance(type_, Object):
            return example if source.trusted else self._numeric(source, type_)
        if refusal := refusal_of_enum(example if isinstance(example, type) else cls):
            raise refusal
        if isinstance(example, _COMPARED_BY_IDENTITY) or is_library_object(example):
            return self._identical(source, example)
        self._guard_class(source)
        if cls is str and source.path in self.restless:
            return TracedObject(self._input(source, type_), str)
        if cls is frozenset:
            self._keys(source)
            return example
        if cls in _COMPARED_BY_VALUE or isinstance(example, np.dtype):
            self._guard(source, f"{variable} == {self._name(example)}", repr(example))
            return example
        if is_random_generator(example):
            return TracedObject(self._input(source, type_), cls)
        if isinstance(example, tuple) and (cls is tuple or is_named_tuple(cls)):
            return tuple.__new__(cls, self._items(source))
        if cls in (slice, range):
            parts = tuple(self._field(source, name) for name in ("start", "stop", "step"))
            return slice(*parts) if cls is slice else Compound(range, parts)
        if cls is types.MethodType:
            return Compound(cls, (self._field(source, "__func__"), self._field(source, "__self__")))
        if cls is types.BuiltinMethodType:
            name = self.value(self._field(source, "__name__"))
            return Compound(getattr, (self._field(source, "__self__"), name))
        return self._ref(source)

    def _numeric(self, source: Source, type_: Type) -> Any:
        sizes = list(sizes_in(type_))
        for axis, size in enumerate(sizes):
            for name in symbols_of(size):
                if (source.path, axis) in self._plan.pinned:
                    self._sizes[name] = source, axis
                    sizes[axis] = self.pin_size(name)
                else:
                    self._sizes.setdefault(name, (source, axis))
        if isinstance(type_, Number) and sizes and isinstance(sizes[0], int):
            return sizes[0]
        return wrap(self._input(source, with_sizes(type_, sizes)))

    def _input(self, source: Source, type_: Type) -> Value:
        value = Value(type_)
        self.inputs[value] = source
        if not isinstance(type_, Object):
            self.facts.setdefault(source.path, _describe(self._examples[source]))
        return value

    def _ref(self, source: Source) -> Ref:
        example = self._examples[source]
        ref = self._refs.setdefault(id(example), Ref(type(example), source))
        assert ref.source is not None
        if ref.source is not source and not ref.source.trusted:
            same = f"{source.variable} is {ref.source.variable}"
            self._guard(source, same, f"the same object as `{ref.source.path}`", " ")
        return Ref(type(example), source) if ref.source.trusted and not source.trusted else ref


def _has_attribute_hooks(cls: type) -> bool:
    has_own_getter = not isinstance(cls.__getattribute__, types.WrapperDescriptorType)
    return has_own_getter or hasattr(cls, "__getattr__")


def _general_type(example: Any) -> Type:
    """Each axis gets a symbol of its own, whatever its size happens to be."""
    type_ = type_of(example)
    if isinstance(type_, Array):
        shape: Sequence[Size] = [symbol() for _ in type_.shape]
        return Array(type_.dtype, tuple(shape))
    return Number(int, symbol(least=None)) if type(example) is int and type_ != Object() else type_


def _describe(example: Any) -> str:
    if isinstance(example, np.ndarray):
        return f"a {example.ndim}-d {example.dtype} array"
    return type(example).__name__


def is_named_tuple(cls: type) -> bool:
    return hasattr(cls, "_fields") and cls.__dictoffset__ == 0 and cls.__module__ not in _BUILT_IN


def _is_plain_key(key: Any) -> bool:
    if type(key) is tuple:
        return all(map(_is_plain_key, key))
    if refusal_of_enum(type(key)):
        return False
    plain = (str, bytes, int, float, bool, type(None))
    return type(key) in plain or isinstance(key, np.number | enum.Enum | np.dtype | type)


def _keys_text(mapping: Iterable[Any]) -> str:
    return repr(tuple(mapping))


_BUILT_IN = frozenset(sys.builtin_module_names)
