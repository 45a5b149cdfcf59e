"""`copy.copy` and `copy.deepcopy`, for what has no way of copying itself."""

from __future__ import annotations

import copy
import enum
import types
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.traced import TracedArray, TracedList
from dy2st.read.flow import UNBOUND
from dy2st.trace import growing_lists
from dy2st.trace.libraries import is_immutable, is_plain_class
from dy2st.trace.models.classes import is_same
from dy2st.trace.models.lookup import class_attribute
from dy2st.trace.models.registry import models
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Items, Record, Ref, class_of, is_imitation, parts_of, with_parts

_ATOMS = (
    type(None),
    int,
    float,
    complex,
    str,
    bytes,
    np.generic,
    type,
    enum.Enum,
    types.FunctionType,
)
_HOOKS = ("__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")
_OTHER_STATE = ("__slots__", "__getnewargs__", "__getnewargs_ex__", "__new__", "__del__")
_MOST_ARRAYS = 3  # any two may be one at run time, which their copies must show


@models(copy.copy)
def shallow_copy(tracer: Tracer, value: Any, /) -> Any:
    return _Copier(tracer, is_deep=False).copy(value)


@models(copy.deepcopy)
def deep_copy(tracer: Tracer, value: Any, /, memo: Any = None) -> Any:
    if memo is not None:
        raise Unsupported("`deepcopy` is given a memo")
    return _Copier(tracer, is_deep=True).copy(value)


class _Copier:
    def __init__(self, tracer: Tracer, *, is_deep: bool) -> None:
        self._tracer = tracer
        self._is_deep = is_deep
        self._arrays: list[tuple[TracedArray, Any]] = []
        self._objects: dict[Ref, Ref] = {}

    def copy(self, value: Any) -> Any:
        value = self._tracer.resolve(value)
        cls = class_of(value)
        if issubclass(cls, _ATOMS) and not is_imitation(value):
            return value
        if isinstance(value, TracedArray):
            return self._array(value)
        if type(value) is tuple:
            return with_parts(value, [*map(self._part, parts_of(value))])
        if not isinstance(value, Ref) or not (cls in (list, dict, set) or self._is_plain(cls)):
            raise Unsupported(f"a `{cls.__name__}` is copied")
        if value not in self._objects:
            for earlier in self._objects:
                if earlier.cls is cls:
                    self._tracer.outside.keep_distinct(earlier, value)
            self._objects[value] = Ref(cls)
            self._tracer.write(self._objects[value], self._contents(value))
        return self._objects[value]

    def _part(self, value: Any) -> Any:
        return self.copy(value) if self._is_deep else value

    def _array(self, array: TracedArray) -> Any:
        if len(self._arrays) == _MOST_ARRAYS:
            raise Unsupported(f"`deepcopy` meets more than {_MOST_ARRAYS} arrays", "copy each")
        for earlier, twin in self._arrays:
            if is_same(self._tracer, earlier, array):
                return twin
        self._arrays.append((array, np.copy(array)))
        return self._arrays[-1][1]

    def _contents(self, ref: Ref) -> Items | Record:
        if ref.cls is list:
            items = self._tracer.items(ref)
            if not isinstance(items, TracedList):
                return Items(tuple(map(self._part, items)))
            if self._is_deep:
                raise Unsupported("a list that grew at run time is copied deeply")
            return Items(growing_lists.derived(items, list.copy))
        is_container = ref.cls in (dict, set)
        entries = self._tracer.entries(ref if is_container else self._tracer.field(ref, "__dict__"))
        copied = {key: self._part(value) for key, value in entries.items()}
        return Record(copied if is_container else {"__dict__": self._tracer.new_dict(copied)})

    def _is_plain(self, cls: type) -> bool:
        if is_immutable(cls) or not is_plain_class(cls):
            return cls is types.SimpleNamespace
        found = {name: class_attribute(self._tracer, cls, name) for name in _HOOKS + _OTHER_STATE}
        return all(found[name] is vars(object).get(name, UNBOUND) for name in found)
