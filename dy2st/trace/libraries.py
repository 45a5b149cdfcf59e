"""Whose code an object is: the user's, which capture reads, or a library's, which it must know."""

from __future__ import annotations

import os
import sys
import types
import weakref
from typing import Any

from dy2st.numpy_api import composite_for
from dy2st.numpy_api.capture import Unsupported
from dy2st.read import intrinsics

# The standard library is Python over C. Reading into it would only move a break further in.
_READABLE = frozenset(["abc", "collections", "contextlib", "dataclasses", "functools", "typing"])
_OPAQUE = (sys.stdlib_module_names | {"numpy", "scipy"}) - _READABLE - {"__main__"}

_IMMUTABLE_TYPE = 1 << 8
_DESCRIPTORS = (
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.ClassMethodDescriptorType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
)


def is_ours(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] == "dy2st"


def identity_of(function: object) -> object:
    """What a callable is known by. For a Python function that is its code."""
    return function.__code__ if type(function) is types.FunctionType else function


def is_random_generator(value: object) -> bool:
    random = sys.modules.get("numpy.random")
    return random is not None and type(value) in (random.Generator, random.RandomState)


def is_library_object(value: Any) -> bool:
    """Whether it is a function, or a lasting object of NumPy's, that is known by its identity."""
    cls = type(value)
    if isinstance(value, _DESCRIPTORS) or cls.__name__ == "_tuplegetter":
        return True
    if cls in (types.BuiltinMethodType, types.MethodType):
        owner = value.__self__
        is_free = owner is None or isinstance(owner, types.ModuleType | type)
        if cls is types.BuiltinMethodType and is_free:
            return True
        return type(owner).__module__.startswith("numpy") and composite_for(value) is not None
    if cls is types.FunctionType:
        home = str(value.__globals__.get("__name__"))
        if is_ours(home):
            return composite_for(value) is not None
        package = home.partition(".")[0]
        return package == "numpy" or (package in _OPAQUE and _is_installed(home))
    is_numpys = cls.__module__.startswith("numpy") or cls.__name__.startswith("cython_function")
    return is_numpys and (callable(value) or cls.__module__.endswith(_NUMPY_CONSTANTS))


_NUMPY_CONSTANTS = ("_index_tricks_impl", "_globals")


def _is_installed(module: str) -> bool:
    """Tells the real `code` or `signal` from a user's file of that name."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return file is None or "site-packages" in file or file.startswith(sys.base_prefix)


def is_immutable(cls: type) -> bool:
    return bool(cls.__flags__ & _IMMUTABLE_TYPE)


def name_in_errors(cls: type) -> str:
    """A class that is written in C carries its module's name."""
    is_qualified = is_immutable(cls) and cls.__module__ != "builtins"
    return f"{cls.__module__}.{cls.__name__}" if is_qualified else cls.__name__


def builtin_base(cls: type) -> Any:
    return next(filter(is_immutable, cls.__mro__))


def is_plain_class(cls: type) -> bool:
    """Whether all that its instances hold is in their attributes."""
    return builtin_base(cls) in (object, types.SimpleNamespace) and not is_ours(cls.__module__)


def has_users_finaliser(cls: type) -> bool:
    finaliser = getattr(cls, "__del__", None)
    is_python = type(finaliser) is types.FunctionType
    return is_python and not is_ours(cls.__module__) and not is_library_object(finaliser)


def is_library_class(cls: type) -> bool:
    if cls in (object, types.SimpleNamespace):
        return False
    return cls.__module__.partition(".")[0] in _OPAQUE and _is_installed(cls.__module__)


# The code of the functions that `not_to_static` has marked.
LEFT_TO_PYTHON: weakref.WeakSet[types.CodeType] = weakref.WeakSet()


def refusal_to_inline(code: types.CodeType) -> Unsupported | None:
    if code in LEFT_TO_PYTHON:
        return Unsupported(f"`{code.co_name}` is marked `not_to_static`", "remove the mark")
    if is_own_code(code) and not code.co_filename.startswith(_INLINED_FILES):
        return Unsupported(f"`{code.co_qualname}` of dy2st is called")
    return None


def is_own_code(code: types.CodeType) -> bool:
    return code.co_filename.startswith(_PACKAGE_FOLDER)


def is_polyfill(definition: types.CodeType | type) -> bool:
    if isinstance(definition, type):
        return str(definition.__module__).startswith("dy2st.trace.polyfills.")
    return definition.co_filename.startswith(_POLYFILLS_FOLDER)


_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_POLYFILLS_FOLDER = os.path.join(_PACKAGE_FOLDER, "trace", "polyfills")
_INLINED_FILES = (
    _POLYFILLS_FOLDER,
    os.path.join(_PACKAGE_FOLDER, "autodiff", "inlined"),
    os.path.join(_PACKAGE_FOLDER, "verification", "weighted_loss.py"),
    intrinsics.__file__,
)
