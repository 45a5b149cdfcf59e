"""A mode in which every buffer that native code can touch lies against a page that traps.

The pool's functions are written anew, and then serve NumPy's arrays and the buffers on native
code's stack too. Each block has pages of its own in an arena, and no address is used twice.
"""

import ctypes
import mmap
import re
import sys

import numpy as np

from dy2st_runtime.native import support
from dy2st_runtime.native.llvm.function import Function
from dy2st_runtime.native.llvm.types import I32, I64, PTR, U64
from dy2st_runtime.native.llvm.values import smaller
from dy2st_runtime.native.support import layout, memory

_ARENA_BYTES = 2**44
_MOST_BLOCK_BYTES = 2**36  # so that impossible requests do not use the arena up
_MOST_SOILED_BYTES, _SOIL = 2**20, 0x7B
_PAGE = mmap.PAGESIZE
_PROT_NONE = 0
_MAP_FIXED, _MAP_NORESERVE = 0x10, 0x4000
_GET_HANDLER_SLOT = 305
_HANDLER_FUNCTIONS = ("pool_take", "pool_take_zeroed", "pool_resize", "array_give")
_STACK_BUFFER = re.compile(r"(%\w+) = alloca \[(\d+) x (i8|ptr)\].*")


def install(side):
    """The page is `before` or `behind` each buffer, for the rest of the process."""
    if sys.platform != "linux":
        raise RuntimeError("guard pages need Linux")
    if support._shared.cache_info().currsize:
        raise RuntimeError("guard pages must come before the first native code")
    handler = _default_handler()
    memory.define_pool = _GuardedPool(side, *handler.functions[2:]).define
    Function.text = _with_buffers_off_the_stack(Function.text)
    # A handler that is set in the usual way would serve one thread and one context only.
    handler.functions[:] = [support._shared()[name] for name in _HANDLER_FUNCTIONS]


def _default_handler():
    pointer_in = layout.python_function(
        "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
    )
    table = pointer_in(np._core._multiarray_umath._ARRAY_API, None)
    address = ctypes.c_void_p.from_address(table + 8 * _GET_HANDLER_SLOT).value
    capsule = ctypes.PYFUNCTYPE(ctypes.py_object)(address)()
    return support._Handler.from_address(pointer_in(capsule, b"mem_handler"))


def _with_buffers_off_the_stack(usual_text):
    """Each is a block from the function's start to its return. Variables are never indexed."""

    def text(function, name):
        lines, givings = [], []
        for line in usual_text(function, name).splitlines():
            if buffer := _STACK_BUFFER.fullmatch(line):
                address, count, element = buffer.groups()
                size = int(count) * (8 if element == "ptr" else 1)
                line = f"{address} = call ptr @pool_take(ptr null, i64 {size})"
                givings.append(f"call void @pool_give(ptr null, ptr {address})")
            lines += [*givings, line] if line.startswith("ret ") else [line]
        if givings:
            function.module.declarations["pool_take"] = "declare ptr @pool_take(ptr, i64)"
            function.module.declarations["pool_give"] = "declare void @pool_give(ptr, ptr)"
        return "\n".join(lines)

    return text


def _reserved(size, protection, flags=0):
    """The address of memory that is never unmapped, since arrays outlive every module."""
    libc_mmap = ctypes.CDLL(None, use_errno=True).mmap
    libc_mmap.restype = ctypes.c_ssize_t
    flags |= mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    address = libc_mmap(None, ctypes.c_size_t(size), protection, flags, -1, ctypes.c_size_t(0))
    if address == -1:
        raise OSError(ctypes.get_errno(), "no room for the arena of guard pages")
    return address


def _whole_pages(size):
    return (size + (_PAGE - 1)) & -_PAGE


class _GuardedPool:
    """Unlike the real pool it needs no GIL, since kernels take their buffers from it."""

    def __init__(self, side, numpy_resize, numpy_give):
        self._is_at_end = {"before": False, "behind": True}[side]
        self._numpy_resize, self._numpy_give = numpy_resize, numpy_give  # for older arrays
        self._arena = _reserved(_ARENA_BYTES, _PROT_NONE)
        usable = mmap.PROT_READ | mmap.PROT_WRITE
        self._used_bytes = _reserved(8, usable)
        self._size_by_page = _reserved(_ARENA_BYTES // _PAGE * 8, usable, _MAP_NORESERVE)

    def define(self, module):
        module.define("fresh_block", self._fresh_block(module))
        module.define("pool_take", self._take(module))
        module.define("pool_take_zeroed", self._take_zeroed(module))
        module.define("pool_resize", self._resize(module))
        module.define("pool_give", self._give(module))
        module.define("array_give", self._give_array(module))

    def _offset(self, block):
        return block.to(I64) - block.function.imported(self._arena).to(I64)

    def _is_foreign(self, block):
        return self._offset(block).to(U64) >= _ARENA_BYTES

    def _size_field(self, block):
        return block.function.imported(self._size_by_page) + self._offset(block) / _PAGE * 8

    def _fresh_block(self, module):
        f = Function(module, PTR, [I64])
        [size] = f.parameters
        with f.when(size.to(U64) > _MOST_BLOCK_BYTES):
            f.ret(f.null)
        span = _whole_pages(size)
        taken = span + 2 * _PAGE
        used = f.value(I64, f"atomicrmw add {f.imported(self._used_bytes)}, {taken} seq_cst")
        with f.when(used + taken > _ARENA_BYTES):
            f.ret(f.null)
        pages = f.imported(self._arena) + (used + _PAGE)
        usable = f.constant(I32, mmap.PROT_READ | mmap.PROT_WRITE)
        with f.when(f.call(I32, "mprotect", pages, span, usable) != 0):
            f.ret(f.null)
        block = pages + (span - size) if self._is_at_end else pages
        self._size_field(block).store(size)
        f.ret(block)
        return f

    def _take(self, module):
        """Zeros would hide a read of what was never written."""
        f = Function(module, PTR, [PTR, I64])
        _, size = f.parameters
        block = f.call(PTR, "fresh_block", size)
        with f.when(block != 0):
            f.call(PTR, "memset", block, f.constant(I32, _SOIL), smaller(size, _MOST_SOILED_BYTES))
        f.ret(block)
        return f

    def _take_zeroed(self, module):
        f = Function(module, PTR, [PTR, I64, I64])
        _, count, item_size = f.parameters
        f.ret(f.call(PTR, "fresh_block", count * item_size))
        return f

    def _resize(self, module):
        f = Function(module, PTR, [PTR, PTR, I64])
        context, old, size = f.parameters
        with f.when((old != 0) & self._is_foreign(old)):
            f.ret(f.call(PTR, f.imported(self._numpy_resize), context, old, size))
        block = f.call(PTR, "pool_take", context, size)
        with f.when((block != 0) & (old != 0)):
            f.call(PTR, "memcpy", block, old, smaller(size, self._size_field(old).load(I64)))
            f.run("pool_give", context, old)
        f.ret(block)
        return f

    def _give(self, module):
        f = Function(module, None, [PTR, PTR])
        _, block = f.parameters
        with f.when(block == 0):
            f.ret()
        pages = (block.to(I64) & -_PAGE).to(PTR)
        span = _whole_pages(self._size_field(block).load(I64))
        # Unlike `mprotect`, this frees the pages and lets the kernel merge its maps again.
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED
        settings = (f.constant(I32, number) for number in (_PROT_NONE, flags, -1))
        f.call(PTR, "mmap", pages, span, *settings, 0)
        f.ret()
        return f

    def _give_array(self, module):
        f = Function(module, None, [PTR, PTR, I64])
        context, block, size = f.parameters
        with f.when(self._is_foreign(block)):
            f.run(f.imported(self._numpy_give), context, block, size)
            f.ret()
        f.run("pool_give", context, block)
        f.ret()
        return f
