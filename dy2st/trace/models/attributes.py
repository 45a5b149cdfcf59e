"""Reading, writing and deleting attributes, by Python's rules for descriptors."""

from __future__ import annotations

import collections
import enum
import functools
import types
from typing import Any

from dy2st.numpy_api import probing, registry
from dy2st.numpy_api.capture import Unsupported
from dy2st.numpy_api.traced import Traced, TracedNumeric
from dy2st.read import intrinsics
from dy2st.read.flow import UNBOUND
from dy2st.read.intrinsics import MISSING, inherited
from dy2st.trace.libraries import identity_of, is_immutable, is_library_object, name_in_errors
from dy2st.trace.models.lookup import (
    BUILTIN_METHODS,
    as_method,
    bound,
    class_attribute,
    special_method,
)
from dy2st.trace.models.registry import MODELS, models
from dy2st.trace.outside import DICTS
from dy2st.trace.polyfills import protocols
from dy2st.trace.tracer import Raised, TailCall, Tracer
from dy2st.trace.values import COMPOUND_FIELDS, Compound, Ref, class_of, field_key

# Builtin classes whose attributes follow the rules of `object`.
_ORDINARY = (
    *(object, tuple, list, set, collections.deque, *DICTS, types.SimpleNamespace),
    *(BaseException, types.FunctionType, types.GeneratorType, property, functools.partial),
)
_FIELD_DESCRIPTORS = (types.MemberDescriptorType, types.GetSetDescriptorType)


def _own(name: str) -> list[Any]:
    return [vars(cls)[name] for cls in (*_ORDINARY, int, str, float) if name in vars(cls)]


def _missing(owner: Any, name: str) -> Raised:
    if isinstance(owner, type):
        subject = f"type object '{owner.__name__}'"
    elif isinstance(owner, types.ModuleType):
        subject = f"module '{owner.__name__}'"
    else:
        subject = f"'{name_in_errors(class_of(owner))}' object"
    return Raised(AttributeError(f"{subject} has no attribute '{name}'"))


@models(getattr)
def get_attribute(tracer: Tracer, owner: Any, name: Any, /, *default: Any) -> Any:
    if default:
        return TailCall(protocols.attribute_or, (owner, name, *default))
    owner, name = tracer.resolve(owner), tracer.key(name)
    if isinstance(owner, types.ModuleType):
        return _module_attribute(tracer, owner, name)
    if isinstance(owner, type):
        return _type_attribute(tracer, owner, name)
    if isinstance(owner, Compound):
        return _compound_attribute(tracer, owner, name)
    if not isinstance(owner, Ref | tuple | enum.Enum):
        return _value_attribute(tracer, owner, name)
    getter = special_method(tracer, owner, "__getattribute__")
    if fallback := special_method(tracer, owner, "__getattr__"):
        return TailCall(protocols.attribute_with_fallback, (getter, fallback, name))
    return TailCall(getter, (name,))


@models(*_own("__getattribute__"))
def instance_attribute(tracer: Tracer, owner: Any, name: Any, /) -> Any:
    owner, name = tracer.resolve(owner), tracer.key(name)
    cls = class_of(owner)
    if name == "__class__":
        return cls
    if isinstance(owner, enum.Enum) and name in ("name", "value", "_name_", "_value_"):
        value = getattr(owner, name)
        return value if type(value) in (int, float, str) else tracer.outside.hold(value, str(owner))
    if cls is collections.deque and name == "maxlen":
        return tracer.list_contents(owner).maxlen
    found = class_attribute(tracer, cls, name)
    if found is UNBOUND or not _defines(tracer, found, "__set__", "__delete__"):
        fields = _instance_dict(tracer, owner)
        if fields and (value := tracer.load(fields, name)) is not UNBOUND:
            return value
    if found is UNBOUND:
        raise _missing(owner, name)
    if isinstance(tracer.resolve(found), BUILTIN_METHODS):
        return Compound(getattr, (owner, name))
    return _described(tracer, found, owner, cls)


def _defines(tracer: Tracer, attribute: Any, *names: str) -> bool:
    kind = class_of(tracer.resolve(attribute))
    return any(class_attribute(tracer, kind, name) is not UNBOUND for name in names)


def _instance_dict(tracer: Tracer, owner: Any) -> Ref | None:
    if isinstance(owner, enum.Enum):
        fields: Ref = tracer.resolve(tracer.outside.hold(vars(owner), f"{owner}.__dict__"))
        return fields
    if not isinstance(owner, Ref) or not owner.cls.__dictoffset__:
        return None
    key = field_key(owner.cls, "__dict__")
    if tracer.load(owner, key) is UNBOUND:  # it is made when it is first needed
        tracer.store(owner, key, tracer.new_dict({}))
    fields = tracer.field(owner, key)
    assert isinstance(fields, Ref)
    return fields


def _described(tracer: Tracer, found: Any, instance: Any, cls: type) -> Any:
    """What `__get__` makes of a class's attribute. `instance` is UNBOUND for the class itself."""
    attribute = tracer.resolve(found)
    if (method := as_method(tracer, attribute, instance, cls)) is not None:
        return method
    kind = class_of(attribute)
    if not _defines(tracer, attribute, "__get__") or kind is types.MethodType:
        return attribute
    if instance is UNBOUND and (kind is property or is_library_object(attribute)):
        return attribute
    if kind is property:
        return TailCall(tracer.load(attribute, "fget"), (instance,))
    if kind.__name__ == "_tuplegetter":
        return TailCall(tuple.__getitem__, (instance, attribute.__reduce__()[1][0]))
    if kind in _FIELD_DESCRIPTORS:
        return _field(tracer, instance, attribute)
    owner = None if instance is UNBOUND else instance
    return TailCall(special_method(tracer, attribute, "__get__"), (owner, cls))


def _field_name(owner: Any, descriptor: Any) -> str:
    """Refuses the attributes that C code computes."""
    name: str = descriptor.__name__
    is_slot = not is_immutable(descriptor.__objclass__) and name != "__weakref__"
    home = descriptor.__objclass__
    is_known = home in (*_ORDINARY, StopIteration) or issubclass(home, tuple) or is_slot
    is_record = isinstance(owner, Ref) and owner.cls is not types.GeneratorType
    if not is_known or not is_record or name == "__class__":
        raise Unsupported(f"the attribute `{class_of(owner).__name__}.{name}` is not supported")
    return name


def _field(tracer: Tracer, owner: Any, descriptor: Any) -> Any:
    name = _field_name(owner, descriptor)
    if name == "__dict__":
        return _instance_dict(tracer, owner)
    value = tracer.load(owner, field_key(owner.cls, name))
    if value is not UNBOUND:
        return value
    if owner.cls is types.FunctionType:
        return _initial_field(tracer, owner, name)
    raise _missing(owner, name)


def _initial_field(tracer: Tracer, function: Ref, name: str) -> Any:
    """What a function that was made here starts with."""
    if name == "__module__":
        module = tracer.load(tracer.field(function, "__globals__"), "__name__")
        return None if module is UNBOUND else module
    if name == "__annotations__" and tracer.load(function, "__annotate__") is not UNBOUND:
        raise Unsupported("the annotations of a function that was made here are read")
    code = tracer.field(function, "__code__")
    cells = tuple(types.CellType() for _ in code.co_freevars)
    value = tracer.adopt(getattr(types.FunctionType(code, {}, closure=cells), name))
    tracer.store(function, name, value)
    return value


def _module_attribute(tracer: Tracer, module: types.ModuleType, name: str) -> Any:
    package = module.__name__.partition(".")[0]
    if name not in vars(module) and package in ("dy2st", "numpy", "scipy"):
        getattr(module, name, None)  # they import their parts when first asked
    value = tracer.load(tracer.outside.namespace(module), name)
    if value is not UNBOUND:
        return value
    if hasattr(type(module), name) or "__getattr__" in vars(module):
        raise Unsupported(f"the module `{module.__name__}` computes its attribute `{name}`")
    raise _missing(module, name)


def _type_attribute(tracer: Tracer, cls: type, name: str) -> Any:
    metaclass = type(cls)
    if name in ("__name__", "__qualname__", "__mro__", "__bases__", "__module__", "__class__"):
        return (
            getattr(cls, name) if is_immutable(cls) else tracer.outside.observed(getattr, cls, name)
        )
    if isinstance(cls, enum.EnumMeta) and name in cls.__members__:
        return cls.__members__[name]
    on_metaclass = class_attribute(tracer, metaclass, name)
    if on_metaclass is UNBOUND or not _defines(tracer, on_metaclass, "__set__"):
        found = class_attribute(tracer, cls, name)
        if found is not UNBOUND:
            return _described(tracer, found, UNBOUND, cls)
    if on_metaclass is not UNBOUND:
        return _described(tracer, on_metaclass, cls, metaclass)
    if hasattr(metaclass, "__getattr__"):
        raise Unsupported(f"the class `{cls.__name__}` computes its attribute `{name}`")
    raise _missing(cls, name)


def _compound_attribute(tracer: Tracer, owner: Compound, name: str) -> Any:
    if owner.make is super:
        after, instance = map(tracer.resolve, owner.parts)
        is_class = isinstance(instance, type) and issubclass(instance, after)
        cls = instance if is_class else class_of(instance)
        found = class_attribute(tracer, cls, name, after)
        if found is not UNBOUND:
            return _described(tracer, found, UNBOUND if is_class else instance, cls)
        if inherited(super, name) is MISSING:
            raise _missing(owner, name)
    fields = COMPOUND_FIELDS.get(owner.make, ())
    if name in fields:
        return owner.parts[fields.index(name)]
    kind = class_of(owner)
    found = inherited(kind, name)
    if isinstance(found, BUILTIN_METHODS):
        return Compound(getattr, (owner, name))
    if found is MISSING and owner.make is types.MethodType:
        return TailCall(getattr, (owner.parts[0], name))
    if found is MISSING and kind is not types.MethodType and not kind.__dictoffset__:
        raise _missing(owner, name)
    raise Unsupported(f"the attribute `{kind.__name__}.{name}` is not supported")


def _value_attribute(tracer: Tracer, owner: Any, name: str) -> Any:
    """An attribute of a run-time value, or of a constant."""
    cls = class_of(owner)
    if name == "__class__":
        return cls
    if isinstance(owner, slice) and name in ("start", "stop", "step"):
        return getattr(owner, name)
    if isinstance(owner, Traced) and (getter := registry.find(registry.ATTRIBUTES, cls, name)):
        return tracer.adopt(getter(owner))
    found = inherited(cls, name)
    is_modelled = isinstance(found, types.FunctionType) and identity_of(found) in MODELS
    is_method = is_modelled or isinstance(found, BUILTIN_METHODS)
    if is_method or registry.find(registry.METHODS, cls, name):
        return Compound(getattr, (owner, name))
    if not _value_has(owner, name):
        raise _missing(owner, name)
    if isinstance(owner, Traced | slice):
        raise Unsupported(f"`{cls.__name__}.{name}` is not supported")
    value = getattr(owner, name)
    is_unchanging = type(value).__hash__ is not None
    return value if is_unchanging else tracer.outside.hold(value, name)


def _value_has(owner: Any, name: str) -> bool:
    if isinstance(owner, TracedNumeric):  # some attributes that its class has only raise
        return hasattr(probing.filled(owner), name)
    if isinstance(owner, Traced):
        return inherited(owner.cls, name) is not MISSING
    return hasattr(owner, name)


@models(hasattr)
def has_attribute(tracer: Tracer, owner: Any, name: Any, /) -> Any:
    value = tracer.resolve(owner)
    if isinstance(value, Traced):
        return _value_has(value, tracer.key(name))
    return TailCall(protocols.has_attribute, (owner, name))


@models(setattr)
def set_attribute(tracer: Tracer, owner: Any, name: Any, value: Any, /) -> Any:
    return _change(tracer, owner, "__setattr__", name, value)


@models(delattr)
def delete_attribute(tracer: Tracer, owner: Any, name: Any, /) -> Any:
    return _change(tracer, owner, "__delattr__", name)


def _change(tracer: Tracer, owner: Any, method: str, name: Any, *value: Any) -> Any:
    owner = tracer.resolve(owner)
    if isinstance(owner, Ref | enum.Enum):
        return TailCall(special_method(tracer, owner, method), (name, *value))
    name = tracer.key(name)
    if value and (setter := registry.find(registry.SETTERS, class_of(owner), name)):
        return tracer.compose(setter, setattr, (owner, *value), {})
    is_plain_class = isinstance(owner, type) and getattr(type(owner), method) is vars(type)[method]
    is_open = type(owner) is types.ModuleType or (is_plain_class and not is_immutable(owner))
    if not is_open or hasattr(type(owner), name):
        raise Unsupported(f"the attribute `{name}` of a `{class_of(owner).__name__}` is changed")
    return _store(tracer, tracer.outside.namespace(owner), name, *value)


@models(*_own("__setattr__"), *_own("__delattr__"))
def change_instance_attribute(tracer: Tracer, owner: Any, name: Any, /, *value: Any) -> Any:
    """Set an attribute, or with no value delete it."""
    owner, name = tracer.resolve(owner), tracer.key(name)
    found = class_attribute(tracer, class_of(owner), name)
    if found is UNBOUND or not _defines(tracer, found, "__set__", "__delete__"):
        if (fields := _instance_dict(tracer, owner)) is None:
            raise AttributeError(f"the attribute '{name}' cannot be changed")
        return _store(tracer, fields, name, *value)
    descriptor = tracer.resolve(found)
    if class_of(descriptor) is property:
        return TailCall(tracer.load(descriptor, "fset" if value else "fdel"), (owner, *value))
    if isinstance(descriptor, _FIELD_DESCRIPTORS):
        is_reset = not value and is_immutable(descriptor.__objclass__)  # to what, its C code knows
        if is_reset or name in ("__dict__", "__code__") or owner.cls is functools.partial:
            raise Unsupported(f"an object's `{name}` is replaced")
        return _store(tracer, owner, field_key(owner.cls, _field_name(owner, descriptor)), *value)
    method = special_method(tracer, descriptor, "__set__" if value else "__delete__")
    return TailCall(method, (owner, *value))


def _store(tracer: Tracer, record: Ref, name: Any, value: Any = UNBOUND) -> None:
    if value is UNBOUND and tracer.load(record, name) is UNBOUND:
        raise AttributeError(f"the attribute '{name}' cannot be deleted")
    tracer.store(record, name, value)


@models(types.FunctionType.__get__)
def bind_function(tracer: Tracer, function: Any, instance: Any, cls: Any = None, /) -> Any:
    is_unbound = tracer.resolve(instance) is None
    return function if is_unbound else Compound(types.MethodType, (function, instance))


@models(types.MethodType)
def make_method(tracer: Tracer, function: Any, instance: Any, /) -> Any:
    return Compound(types.MethodType, (function, instance))


@models(vars)
def variables(tracer: Tracer, owner: Any, /) -> Any:
    return TailCall(getattr, (owner, "__dict__"))


@models(intrinsics.has_special_method)
def has_special_method(tracer: Tracer, owner: Any, name: str, /) -> bool:
    return _defines(tracer, owner, name)


@models(intrinsics.special_method)
def context_method(tracer: Tracer, manager: Any, name: str, /) -> Any:
    manager = tracer.resolve(manager)
    if isinstance(manager, Traced):
        return _value_attribute(tracer, manager, name)
    found = class_attribute(tracer, class_of(manager), name)
    if found is UNBOUND:
        raise TypeError("the object is not a context manager")
    return bound(tracer, found, manager)


@models(intrinsics.import_from)
def import_from(tracer: Tracer, module: Any, name: str, /) -> Any:
    try:
        return get_attribute(tracer, module, name)
    except Raised:
        raise Unsupported(f"`{name}` is imported here", "import it at the top") from None
