"""Where CPython and NumPy keep what generated code reads, and the functions that it calls."""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any

import numpy as np

_HEAD = object.__basicsize__

REFERENCES, TYPE = 0, 8
SCALAR_VALUE = _HEAD  # of a float, a complex or a NumPy scalar
TUPLE_ITEMS = tuple.__basicsize__
LENGTH = _HEAD  # of a tuple, a list or a bytearray
LIST_ITEMS = _HEAD + 8  # the address of them
ROOM = _HEAD + 8  # the bytes that a bytearray has taken

DATA, NDIM, SHAPE, STRIDES, DESCR, FLAGS = (_HEAD + offset for offset in (0, 8, 16, 24, 40, 48))
CONTIGUOUS, WRITEABLE = 0x3, 0x400  # the first in either order

BYTE_ORDER, TYPE_NUMBER, ITEM_SIZE, METADATA = (_HEAD + offset for offset in (10, 12, 24, 40))

_LOOPS, _LOOP_DATA, _LOOP_COUNT = (_HEAD + offset for offset in (16, 24, 32))

_ARRAY_API_SLOTS = {
    "PyArray_Scalar": 60,
    "PyArray_NewFromDescr": 94,
    "PyArray_SetBaseObject": 282,
    "PyDataMem_SetHandler": 304,
}


def _word(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def _int32(address: int) -> int:
    return ctypes.c_int32.from_address(address).value


def is_as_assumed() -> bool:
    """Reads only fields that hold no pointers, or pointers that it has already seen to be right."""
    array = np.zeros((3, 5), np.float32)
    at, descr, scalar, items = id(array), id(array.dtype), np.int64(7), (array,)
    buffer, row = bytearray(3), [None, array]
    return (
        _HEAD == 16  # which it is not with 32 bits, nor without the GIL
        and sys.byteorder == "little"
        and (_word(at + TYPE), _word(at + DESCR)) == (id(np.ndarray), descr)
        and (_word(at + DATA), _int32(at + NDIM)) == (array.ctypes.data, 2)
        and _int32(at + FLAGS) == array.flags.num
        and (_word(_word(at + SHAPE) + 8), _word(_word(at + STRIDES))) == (5, 20)
        and (_int32(descr + TYPE_NUMBER), _word(descr + ITEM_SIZE)) == (array.dtype.num, 4)
        and (_word(id(scalar) + SCALAR_VALUE), _word(id(items) + TUPLE_ITEMS)) == (7, at)
        and (_word(id(items) + LENGTH), _word(id(buffer) + LENGTH)) == (1, 3)
        and (_word(id(row) + LENGTH), _word(_word(id(row) + LIST_ITEMS) + 8)) == (2, at)
        and _word(id(buffer) + ROOM) == buffer.__alloc__()
        and _int32(id(np.add) + _LOOP_COUNT) == np.add.ntypes
    )


def python_function(name: str, returns: Any, *parameters: Any) -> Any:
    """A function of CPython's, with a prototype that no other user of `pythonapi` sees."""
    return ctypes.PYFUNCTYPE(returns, *parameters)((name, ctypes.pythonapi))


def python_address(name: str) -> int | None:
    function = getattr(ctypes.pythonapi, name, None)
    return function and ctypes.cast(function, ctypes.c_void_p).value


@functools.cache
def numpy_addresses() -> dict[str, int]:
    capsule = np._core._multiarray_umath._ARRAY_API  # type: ignore[attr-defined]
    pointer_in = python_function(
        "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
    )
    table = pointer_in(capsule, None)
    addresses = {name: _word(table + 8 * slot) for name, slot in _ARRAY_API_SLOTS.items()}
    return addresses | {"PyArray_Type": id(np.ndarray)}


def inner_loop(ufunc: np.ufunc, signature: str) -> tuple[int, int] | None:
    """The function that NumPy runs for such types as `dd->d`, and the data that it passes it."""
    if signature not in ufunc.types:
        return None
    offset = 8 * ufunc.types.index(signature)
    loops, data = _word(id(ufunc) + _LOOPS), _word(id(ufunc) + _LOOP_DATA)
    function = loops and _word(loops + offset)
    return (function, data and _word(data + offset)) if function else None
