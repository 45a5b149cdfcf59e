"""Finding a name on a class, and binding what is found."""

from __future__ import annotations

import types
from typing import Any

from dy2st.numpy_api.capture import Unsupported
from dy2st.read.flow import UNBOUND
from dy2st.trace.enum_hooks import has_hook
from dy2st.trace.libraries import is_immutable
from dy2st.trace.outside import is_mapping
from dy2st.trace.tracer import Tracer
from dy2st.trace.values import Compound, Ref, Transparent, class_of

BUILTIN_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)


def class_attribute(tracer: Tracer, cls: type, name: str, after: type | None = None) -> Any:
    """What the method resolution order gives, behind the class `after`; or UNBOUND."""
    bases = tracer.outside.lineage(cls)
    for base in bases[bases.index(after) + 1 :] if after else bases:
        if is_immutable(base):
            found = vars(base).get(name, UNBOUND)
        else:
            found = tracer.load(tracer.outside.namespace(base), name)
        if found is not UNBOUND:
            return found
    return UNBOUND


def is_plain_mapping(tracer: Tracer, cls: type) -> bool:
    """Whether iterating over an instance gives the keys of its record."""
    return is_mapping(cls) and isinstance(class_attribute(tracer, cls, "__iter__"), BUILTIN_METHODS)


def as_method(tracer: Tracer, attribute: Any, instance: Any, cls: type) -> Any:
    """A function bound as its kind asks, or None for any other attribute.

    `instance` is UNBOUND for a lookup on the class.
    """
    kind = class_of(attribute)
    if kind in (staticmethod, classmethod):
        is_real = isinstance(attribute, staticmethod | classmethod)
        function = attribute.__func__ if is_real else tracer.load(attribute, "__func__")
        return function if kind is staticmethod else Compound(types.MethodType, (function, cls))
    if kind is types.ClassMethodDescriptorType:
        return attribute.__get__(None, cls)
    if kind in (types.FunctionType, *BUILTIN_METHODS) or issubclass(kind, Transparent):
        if instance is UNBOUND:
            return attribute
        return Compound(types.MethodType, (attribute, instance))
    return None


def bound(tracer: Tracer, special_method: Any, instance: Any) -> Any:
    method = as_method(tracer, tracer.resolve(special_method), instance, class_of(instance))
    if method is None:
        raise Unsupported(f"a special method of `{class_of(instance).__name__}` is not a function")
    return method


def special_method(tracer: Tracer, instance: Any, name: str) -> Any:
    """A bound special method, or None."""
    found = tracer.resolve(class_attribute(tracer, class_of(instance), name))
    return None if found is UNBOUND or found is None else bound(tracer, found, instance)


def is_object(value: Any, *methods: str) -> bool:
    """An enum's member counts as one where the user wrote any of these methods."""
    return isinstance(value, Ref | Compound | tuple | frozenset) or has_hook(value, *methods)
