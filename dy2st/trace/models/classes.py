"""Making instances, and asking about classes."""

from __future__ import annotations

import abc
import functools
import inspect
import operator
import types
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.traced import Traced, TracedArray, TracedObject, apply
from dy2st.read import intrinsics
from dy2st.read.flow import UNBOUND
from dy2st.trace import growing_lists
from dy2st.trace.libraries import builtin_base, is_library_class
from dy2st.trace.models.iteration import pinned_items
from dy2st.trace.models.lookup import bound, class_attribute
from dy2st.trace.models.registry import DECLINED, MODELS, models
from dy2st.trace.outside import is_named_tuple
from dy2st.trace.polyfills import protocols
from dy2st.trace.tracer import TailCall, Tracer
from dy2st.trace.values import Compound, Record, Ref, class_of, make_partial
from dy2st_ops.library.memory import SameObject

_OWN_CLASS = vars(object)["__class__"]
_USUAL_TESTS = (type.__instancecheck__, abc.ABCMeta.__instancecheck__)


def construct(
    tracer: Tracer, cls: type, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    caller = class_attribute(tracer, type(cls), "__call__")
    if caller is not vars(type)["__call__"]:
        return TailCall(bound(tracer, caller, cls), arguments, keywords)
    base = builtin_base(cls)
    is_foreign = is_library_class(cls) and not issubclass(cls, BaseException)
    if base.__new__ not in MODELS or is_foreign or hasattr(cls, "__del__"):
        raise Unsupported(f"an object of class `{cls.__name__}` is made")
    return TailCall(protocols.construct, (cls, *arguments), keywords)


@models(object.__new__, types.SimpleNamespace.__new__)
def new_object(tracer: Tracer, cls: Any, /, *arguments: Any, **keywords: Any) -> Ref:
    cls = tracer.resolve(cls)
    base = builtin_base(cls)
    if base not in (object, types.SimpleNamespace):
        raise Unsupported(f"an object of class `{cls.__name__}` is made")
    takes_none = cls.__new__ is not object.__new__ or cls.__init__ is object.__init__
    if inspect.isabstract(cls) or (base is object and (arguments or keywords) and takes_none):
        raise TypeError(f"{cls.__name__}() cannot be called so")
    return tracer.new(cls, Record({"__dict__": tracer.new_dict({})} if cls.__dictoffset__ else {}))


@models(object.__init__)
def initialise_object(tracer: Tracer, instance: Any, /, *arguments: Any, **keywords: Any) -> None:
    cls: Any = class_of(tracer.resolve(instance))
    takes_none = cls.__init__ is not object.__init__ or cls.__new__ is object.__new__
    if (arguments or keywords) and takes_none:
        raise TypeError("object.__init__() takes exactly one argument")


@models(types.SimpleNamespace.__init__)
def initialise_namespace(tracer: Tracer, instance: Any, /, *mapping: Any, **values: Any) -> Any:
    if mapping:
        raise Unsupported("a `SimpleNamespace` is made from a mapping")
    fields = tracer.field(tracer.resolve(instance), "__dict__")
    for name, value in values.items():
        tracer.store(fields, name, value)


@models(tuple.__new__)
def new_named_tuple(tracer: Tracer, cls: Any, iterable: Any = (), /) -> Any:
    cls = tracer.resolve(cls)
    if cls is not tuple and not is_named_tuple(cls):
        raise Unsupported(f"an object of class `{cls.__name__}` is made")
    items = pinned_items(tracer, iterable)
    if items is None:
        return TailCall(protocols.with_items, (tuple.__new__, (cls,), iterable))
    return tuple.__new__(cls, items)


@models(type)
def type_of(tracer: Tracer, value: Any, /, *definition: Any) -> type:
    if definition:
        raise Unsupported("a class is made")
    return class_of(tracer.resolve(value))


@models(isinstance)
def is_instance(tracer: Tracer, value: Any, classes: Any, /) -> bool:
    classes = tracer.resolve(classes)
    if class_of(classes).__name__ == "_SpecialGenericAlias":  # such as `typing.Iterable`
        classes = tracer.field(tracer.field(classes, "__dict__"), "__origin__")
    if isinstance(classes, tuple):
        return any(is_instance(tracer, value, cls) for cls in classes)
    if isinstance(classes, type) and type(classes).__instancecheck__ not in _USUAL_TESTS:
        raise Unsupported("`isinstance` is asked of a class that has a test of its own")
    cls = class_of(tracer.resolve(value))
    if is_subclass(tracer, cls, classes):
        return True
    if cls in weakref.ProxyTypes or class_attribute(tracer, cls, "__class__") is not _OWN_CLASS:
        raise Unsupported(f"a `{cls.__name__}` may pass for an object of another class")
    return False


@models(issubclass)
def is_subclass(tracer: Tracer, cls: Any, classes: Any, /) -> bool:
    cls, classes = tracer.resolve(cls), tracer.resolve(classes)
    if isinstance(classes, tuple | types.UnionType):
        members = classes if isinstance(classes, tuple) else classes.__args__
        return any(is_subclass(tracer, cls, member) for member in members)
    if not isinstance(cls, type) or not isinstance(classes, type):
        raise Unsupported("a test of class is given something other than a class")
    if type(classes).__subclasscheck__ is type.__subclasscheck__:
        return classes in tracer.outside.lineage(cls)
    if type(classes).__subclasscheck__ is not abc.ABCMeta.__subclasscheck__:
        raise Unsupported("`issubclass` is asked of a class that has a test of its own")
    if classes in tracer.outside.lineage(cls):
        return True
    return bool(tracer.outside.observed(issubclass, cls, classes))


@models(intrinsics.is_sequence)
def is_sequence(tracer: Tracer, subject: Any, /) -> bool:
    is_text = is_instance(tracer, subject, (str, bytes, bytearray))
    return is_instance(tracer, subject, Sequence) and not is_text


@models(callable)
def is_callable(tracer: Tracer, value: Any, /) -> bool:
    return class_attribute(tracer, class_of(tracer.resolve(value)), "__call__") is not UNBOUND


@models(super)
def make_super(tracer: Tracer, cls: Any, instance: Any, /) -> Compound:
    return Compound(super, (cls, instance))


@models(functools.partial)
def partial(tracer: Tracer, function: Any, /, *arguments: Any, **keywords: Any) -> Compound:
    if not is_callable(tracer, function):
        raise TypeError("the first argument must be callable")
    if issubclass(class_of(function := tracer.resolve(function)), functools.partial):
        if not isinstance(function, Compound):  # whether Python takes it apart cannot be guarded
            raise Unsupported("a `partial` is made of one that comes from outside")
        function, leading, named = function.parts
        arguments = (*tracer.resolve(leading), *arguments)
        keywords = tracer.entries(tracer.resolve(named)) | keywords
    return Compound(make_partial, (function, arguments, tracer.new_dict(keywords)))


@models(functools.partial.__call__)
def call_partial(tracer: Tracer, partial: Any, /, *arguments: Any, **keywords: Any) -> TailCall:
    parts = (tracer.load(tracer.resolve(partial), name) for name in ("func", "args", "keywords"))
    return TailCall(Compound(make_partial, tuple(parts)), arguments, keywords)


@models(operator.is_)
def is_same(tracer: Tracer, left: Any, right: Any, /) -> Any:
    left, right = tracer.resolve(left), tracer.resolve(right)
    cls = class_of(left)
    if left is right:
        tracer.outside.keep_identical(left)
    if left is right or cls is not class_of(right):
        return left is right
    if isinstance(left, Ref) and isinstance(right, Ref):
        real = [growing_lists.real_object(tracer, ref) for ref in (left, right)]
        if all(isinstance(each, Traced) for each in real):
            return apply(SameObject(), *real)
        tracer.outside.keep_distinct(left, right)
        return False
    if isinstance(left, Traced) and isinstance(right, Traced):
        if left.value is right.value:
            return True
        if isinstance(left, TracedArray | TracedObject) and cls is not str:
            return apply(SameObject(), left, right)
    if cls in (bool, np.bool_):
        return bool(left == right)
    is_value = isinstance(left, Traced | Compound | tuple | slice) or isinstance(right, Traced)
    if is_value or left == right:
        raise Unsupported(f"`is` compares two values of class `{cls.__name__}`", "use `==`")
    return False


@models(id)
def identity(tracer: Tracer, value: Any, /) -> Any:
    """Only what comes from outside has one already."""
    value = tracer.resolve(value)
    source = value.source if isinstance(value, Ref) else None
    if isinstance(value, TracedArray):
        source = tracer.outside.inputs.get(value.value)
    return tracer.outside.observed(id, source) if source else DECLINED


@models(operator.is_not)
def is_other(tracer: Tracer, left: Any, right: Any, /) -> TailCall:
    return TailCall(operator.not_, (is_same(tracer, left, right),))
