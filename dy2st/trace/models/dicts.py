"""Dicts, whose keys are constants. Their other methods are polyfills over these."""

from __future__ import annotations

import functools
import types
from collections import OrderedDict
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.read import intrinsics
from dy2st.read.flow import UNBOUND
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.outside import MAPPINGS
from dy2st.trace.tracer import Raised, Tracer
from dy2st.trace.values import Compound, Record, Ref, class_of


def _methods(name: str) -> list[Any]:
    return [getattr(cls, name) for cls in MAPPINGS if hasattr(cls, name)]


@models(intrinsics.build_dict)
def build_dict(tracer: Tracer, /, *keys_and_values: Any) -> Ref:
    keys = map(tracer.key, keys_and_values[::2])
    return tracer.new_dict(dict(zip(keys, keys_and_values[1::2], strict=True)))


@models(OrderedDict.__new__)
def new_ordered_dict(tracer: Tracer, cls: Any, /, *_: Any, **__: Any) -> Ref:
    if (cls := tracer.resolve(cls)) not in MAPPINGS:
        raise Unsupported(f"an object of class `{cls.__name__}` is made")
    return tracer.new(cls, Record())


@models(*_methods("__len__"))
def length(tracer: Tracer, mapping: Any, /) -> int:
    return len(tracer.keys(tracer.resolve(mapping)))


@models(*_methods("__contains__"))
def contains(tracer: Tracer, mapping: Any, key: Any, /) -> bool:
    return tracer.load(tracer.resolve(mapping), tracer.key(key)) is not UNBOUND


@models(*_methods("__getitem__"))
def get_item(tracer: Tracer, mapping: Any, key: Any, /) -> Any:
    key = tracer.key(key)
    value = tracer.load(tracer.resolve(mapping), key)
    if value is UNBOUND:
        raise Raised(KeyError(key))
    return value


@models(*_methods("get"))
def get(tracer: Tracer, mapping: Any, key: Any, default: Any = None, /) -> Any:
    value = tracer.load(tracer.resolve(mapping), tracer.key(key))
    return default if value is UNBOUND else value


@models(*_methods("__setitem__"))
def set_item(tracer: Tracer, mapping: Any, key: Any, value: Any, /) -> None:
    tracer.store(tracer.resolve(mapping), tracer.key(key), value)


@models(*_methods("__delitem__"))
def delete_item(tracer: Tracer, mapping: Any, key: Any, /) -> None:
    get_item(tracer, mapping, key)
    set_item(tracer, mapping, key, UNBOUND)


@models(*_methods("update"))
def update(tracer: Tracer, mapping: Any, other: Any = None, /, **keywords: Any) -> Any:
    entries = keywords
    if other is not None:
        if class_of(other := tracer.resolve(other)) not in MAPPINGS:
            return DECLINED
        entries = tracer.entries(other) | keywords
    for key, value in entries.items():
        tracer.store(tracer.resolve(mapping), key, value)
    return None


@models(intrinsics.merge_keywords)
def merge_keywords(tracer: Tracer, into: Any, mapping: Any, /) -> Any:
    into, mapping = tracer.resolve(into), tracer.resolve(mapping)
    if class_of(mapping) not in MAPPINGS:
        return DECLINED
    if not set(tracer.keys(into)).isdisjoint(tracer.keys(mapping)):
        raise TypeError("got multiple values for a keyword argument")
    return update(tracer, into, mapping)


def _view(method: Any, tracer: Tracer, mapping: Any, /) -> Compound:
    if class_of(tracer.resolve(mapping)) is types.MappingProxyType:
        raise Unsupported("a view of a `mappingproxy` is made")
    return Compound(method, (mapping,))


for _method in (*_methods("keys"), *_methods("values"), *_methods("items")):
    models(_method)(functools.partial(_view, _method))
