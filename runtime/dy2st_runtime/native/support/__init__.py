"""The code that all compiled programs share. It is loaded once, and stays for good."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Callable
from typing import Any

from dy2st_runtime.interrupts import is_interrupt
from dy2st_runtime.native.llvm import machine
from dy2st_runtime.native.llvm.function import Module
from dy2st_runtime.native.llvm.machine import Effort, Library
from dy2st_runtime.native.support import dispatch, layout, memory, objects, threads

_FASTCALL, _KEYWORDS = 0x80, 0x2


class _Handler(ctypes.Structure):
    """NumPy's `PyDataMem_Handler`."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("context", ctypes.c_void_p),
        ("functions", ctypes.c_void_p * 4),
    )


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def builtin_function(
    address: int, kept: tuple[Any, ...], *, takes_keywords: bool = False
) -> Callable[..., Any]:
    """The code gets a tuple that starts with `kept`, and then the arguments of a vector call."""
    definition = _MethodDef(b"program", address, _FASTCALL | _KEYWORDS * takes_keywords, None)
    new_function = layout.python_function(
        "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    made: Callable[..., Any] = new_function(ctypes.addressof(definition), (*kept, definition), None)
    return made


@functools.cache
def dispatch_address() -> int:
    """It is compiled only once a function is called again."""
    module = Module()
    dispatch.define_dispatch(module)
    address: int = _immortal(link(module, Effort.AS_WRITTEN)).addresses["dispatch"]
    return address


def link(module: Module, effort: Effort, more: dict[str, int] | None = None) -> Library:
    """Load a module that may call CPython, NumPy and the helpers."""
    return machine.load(module, effort, _python_addresses(module) | _shared() | (more or {}))


def _python_addresses(module: Module) -> dict[str, int]:
    names = (name for name in module.declarations if name.startswith(("Py", "_Py")))
    found = ((name, layout.python_address(name)) for name in names)
    return {name: address for name, address in found if address}


def _immortal(value: Any) -> Any:
    """Arrays and worker threads may outlive every module, so what they use is never freed."""
    layout.python_function("Py_IncRef", None, ctypes.py_object)(value)
    return value


def _zeroed(size: int) -> int:
    address = ctypes.addressof(_immortal(ctypes.create_string_buffer(size + 64)))
    return address + -address % 64


@functools.cache
def _shared() -> dict[str, int]:
    module = Module()
    memory.define_pool(module)
    objects.define_object_helpers(module)

    handler = _immortal(_Handler(b"dy2st", 1))
    new_capsule = layout.python_function(
        "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
    )
    capsule = _immortal(new_capsule(ctypes.addressof(handler), _immortal(b"mem_handler"), None))
    addresses = layout.numpy_addresses() | {
        "is_interrupt": id(_immortal(is_interrupt)),
        "pool_handler": id(capsule),
        "pool_state": _zeroed(memory.STATE_BYTES),
        "thread_state": _zeroed(threads.STATE_BYTES),
    }
    library = machine.load(module, Effort.AS_WRITTEN, _python_addresses(module) | addresses)
    addresses |= _immortal(library).addresses
    # The threads' code waits on atomics and system calls, and gains nothing from more effort.
    module = Module()
    threads.define_threads(module)
    library = machine.load(module, Effort.QUICK, _python_addresses(module) | addresses)
    addresses |= _immortal(library).addresses
    names = "pool_take", "pool_take_zeroed", "pool_resize", "pool_give"
    handler.functions[:] = [addresses[name] for name in names]
    if hasattr(os, "register_at_fork"):
        forget = functools.partial(ctypes.memset, addresses["thread_state"], 0, threads.STATE_BYTES)
        os.register_at_fork(after_in_child=forget)  # a child has none of the workers
    return addresses
