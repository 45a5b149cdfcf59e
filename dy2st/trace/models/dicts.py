"""Dicts, whose keys are constants. Their other methods are polyfills over these."""

from __future__ import annotations

import functools
import types
from collections import defaultdict
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.read import intrinsics
from dy2st.read.flow import UNBOUND
from dy2st.trace.libraries import builtin_base
from dy2st.trace.models.lookup import class_attribute, is_plain_mapping, special_method
from dy2st.trace.models.registry import DECLINED, models
from dy2st.trace.outside import DICTS, MAPPINGS
from dy2st.trace.tracer import Raised, TailCall, Tracer
from dy2st.trace.values import Compound, Field, Record, Ref, class_of


def _methods(name: str) -> list[Any]:
    return list({getattr(cls, name): None for cls in MAPPINGS if hasattr(cls, name)})


@models(intrinsics.build_dict)
def build_dict(tracer: Tracer, /, *keys_and_values: Any) -> Ref:
    keys = map(tracer.key, keys_and_values[::2])
    return tracer.new_dict(dict(zip(keys, keys_and_values[1::2], strict=True)))


@models(*(cls.__new__ for cls in DICTS))
def new_dict(tracer: Tracer, cls: Any, /, *_: Any, **__: Any) -> Ref:
    cls = tracer.resolve(cls)
    if builtin_base(cls) not in DICTS:
        raise Unsupported(f"an object of class `{cls.__name__}` is made")
    has_defaults = issubclass(cls, defaultdict)
    return tracer.new(cls, Record({Field("default_factory"): None} if has_defaults else {}))


@models(*_methods("__len__"))
def length(tracer: Tracer, mapping: Any, /) -> int:
    return len(tracer.keys(tracer.resolve(mapping)))


def _lookup(tracer: Tracer, mapping: Any, key: Any) -> Any:
    mapping = tracer.resolve(mapping)
    key = tracer.key_in(mapping, key)
    return UNBOUND if key is UNBOUND else tracer.load(mapping, key)


@models(*_methods("__contains__"))
def contains(tracer: Tracer, mapping: Any, key: Any, /) -> bool:
    return _lookup(tracer, mapping, key) is not UNBOUND


@models(*_methods("__getitem__"))
def get_item(tracer: Tracer, mapping: Any, key: Any, /) -> Any:
    value = _lookup(tracer, mapping, key)
    if value is not UNBOUND:
        return value
    if fallback := special_method(tracer, tracer.resolve(mapping), "__missing__"):
        return TailCall(fallback, (key,))
    raise Raised(KeyError(key))


@models(*_methods("get"))
def get(tracer: Tracer, mapping: Any, key: Any, default: Any = None, /) -> Any:
    value = _lookup(tracer, mapping, key)
    return default if value is UNBOUND else value


@models(*_methods("__setitem__"))
def set_item(tracer: Tracer, mapping: Any, key: Any, value: Any, /) -> None:
    mapping = tracer.resolve(mapping)
    if (known := tracer.key_in(mapping, key)) is UNBOUND:
        raise Unsupported("a dict gets a key that is known only at run time", "use an array")
    tracer.store(mapping, known, value)


@models(*_methods("__delitem__"))
def delete_item(tracer: Tracer, mapping: Any, key: Any, /) -> None:
    mapping = tracer.resolve(mapping)
    known = tracer.key_in(mapping, key)
    if known is UNBOUND or tracer.load(mapping, known) is UNBOUND:
        raise Raised(KeyError(key))
    tracer.store(mapping, known, UNBOUND)


@models(dict.update)
def update(tracer: Tracer, mapping: Any, /, *others: Any, **keywords: Any) -> Any:
    sources = [*map(tracer.resolve, others)]
    if len(sources) > 1 or not all(is_plain_mapping(tracer, class_of(each)) for each in sources):
        return DECLINED
    entries = tracer.entries(*sources) | keywords if sources else keywords
    for key, value in entries.items():
        tracer.store(tracer.resolve(mapping), key, value)
    return None


@models(intrinsics.merge_mapping)
def merge_mapping(tracer: Tracer, into: Any, mapping: Any, /) -> TailCall:
    """Unlike `update`, it takes no pairs."""
    _require_keys(tracer, mapping)
    return TailCall(dict.update, (into, mapping))


def _require_keys(tracer: Tracer, mapping: Any) -> None:
    cls = class_of(tracer.resolve(mapping))
    if class_attribute(tracer, cls, "keys") is UNBOUND:
        raise Unsupported(f"a `{cls.__name__}` is used as a mapping")


@models(intrinsics.merge_keywords)
def merge_keywords(tracer: Tracer, into: Any, mapping: Any, /) -> Any:
    into, mapping = tracer.resolve(into), tracer.resolve(mapping)
    _require_keys(tracer, mapping)
    if not is_plain_mapping(tracer, class_of(mapping)):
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
