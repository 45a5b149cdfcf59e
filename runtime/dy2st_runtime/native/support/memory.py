"""A pool of memory, so that a loop or a repeated call meets no `malloc` and no fresh page.

Blocks come in sizes a quarter of an octave apart, with a list of free ones for each. The GIL is the
pool's lock. NumPy takes the data of large arrays from it too, through a memory handler.
"""

from __future__ import annotations

import sys

from dy2st_runtime.native.llvm.function import Function, Module
from dy2st_runtime.native.llvm.types import BOOL, I32, I64, PTR, U64
from dy2st_runtime.native.llvm.values import Val, larger, select, smaller

MOST_IDLE_BYTES = 96 * 2**20
_ALIGNMENT = 64
_CLASSES = 4 * 64
_SMALL_BYTES, _NEAR_CLASSES = 2**15, 4  # a larger block stands in for one of half its size
_HUGE_PAGE_BYTES, _MADV_HUGEPAGE = 2**22, 14

# In the state: the bytes that lie idle, then the head of each list.
STATE_BYTES = 8 * (1 + _CLASSES)
# Before a block: what `malloc` gave, its size, its class, and the next free block.
_ORIGIN, _SIZE, _CLASS, _NEXT = -8, -16, -24, -32


def define_pool(module: Module) -> None:
    module.define("pool_take", _take(module))
    module.define("pool_give", _give(module))
    module.define("pool_drain", _drain(module))
    module.define("pool_take_zeroed", _take_zeroed(module))
    module.define("pool_resize", _resize(module))


def _head(f: Function, size_class: Val) -> Val:
    return f.symbol("pool_state") + (size_class * 8 + 8)


def _unlisted(f: Function, size_class: Val) -> Val:
    """An idle block of the class, which is then idle no more; or null."""
    head, idle = _head(f, size_class), f.symbol("pool_state")
    block = head.load(PTR)
    with f.when(block != 0):
        head.store((block + _NEXT).load(PTR))
        idle.store(idle.load(I64) - (block + _SIZE).load(I64))
    return block


def _take(module: Module) -> Function:
    """Like the others, it has the signature that NumPy's handler wants: a context comes first."""
    f = Function(module, PTR, [PTR, I64])
    idle = f.symbol("pool_state")
    with f.when(f.parameters[1].to(U64) > 2**60):
        f.ret(f.null)
    last = larger(f.parameters[1], _ALIGNMENT) - 1
    shift = 61 - f.call(I64, "llvm.ctlz.i64", last, f.constant(BOOL, 0))
    size = ((last >> shift) + 1) << shift
    size_class = shift * 4 + ((last >> shift) & 3)
    with f.counting(
        size_class, size_class + select(size > _SMALL_BYTES, _NEAR_CLASSES, 1)
    ) as fitting:
        block = _unlisted(f, fitting)
        with f.when(block != 0):
            f.ret(block)
    # An array that keeps growing would leave a block of every size behind.
    with (
        f.when(size > _SMALL_BYTES),
        f.counting(size_class - _NEAR_CLASSES, size_class) as outgrown,
    ):
        block = _unlisted(f, outgrown)
        with f.when(block != 0):
            f.run("free", (block + _ORIGIN).load(PTR))
    # Large idle blocks of other sizes would only add to the peak.
    with f.when((size >= _HUGE_PAGE_BYTES) & (idle.load(I64) > MOST_IDLE_BYTES // 2)):
        f.run("pool_drain")
    origin = f.call(PTR, "malloc", size + 2 * _ALIGNMENT)
    with f.when(origin == 0):
        f.ret(f.null)
    block = ((origin.to(I64) + 2 * _ALIGNMENT) & -_ALIGNMENT).to(PTR)
    if sys.platform == "linux":
        with f.when(size >= _HUGE_PAGE_BYTES):
            page = ((block.to(I64) + 4095) & -4096).to(PTR)
            f.call(I32, "madvise", page, size - 4096, f.constant(I32, _MADV_HUGEPAGE))
    for field, value in ((_ORIGIN, origin), (_SIZE, size), (_CLASS, size_class)):
        (block + field).store(value)
    f.ret(block)
    return f


def _give(module: Module) -> Function:
    f = Function(module, None, [PTR, PTR])
    block, idle = f.parameters[1], f.symbol("pool_state")
    with f.when(block == 0):
        f.ret()
    total = idle.load(I64) + (block + _SIZE).load(I64)
    with f.when(total > MOST_IDLE_BYTES):
        f.run("free", (block + _ORIGIN).load(PTR))
        f.ret()
    head = _head(f, (block + _CLASS).load(I64))
    (block + _NEXT).store(head.load(PTR))
    head.store(block)
    idle.store(total)
    f.ret()
    return f


def _drain(module: Module) -> Function:
    f = Function(module, None, [])
    with f.counting(0, _CLASSES) as size_class, f.forever() as done:
        block = _unlisted(f, size_class)
        f.leave_if(block == 0, done)
        f.run("free", (block + _ORIGIN).load(PTR))
    f.ret()
    return f


def _take_zeroed(module: Module) -> Function:
    f = Function(module, PTR, [PTR, I64, I64])
    size = f.parameters[1] * f.parameters[2]
    block = f.call(PTR, "pool_take", f.null, size)
    f.call(PTR, "memset", block, f.constant(I32, 0), select(block == 0, 0, size))
    f.ret(block)
    return f


def _resize(module: Module) -> Function:
    f = Function(module, PTR, [PTR, PTR, I64])
    _, old, size = f.parameters
    block = f.call(PTR, "pool_take", f.null, size)
    with f.when((block != 0) & (old != 0)):
        f.call(PTR, "memcpy", block, old, smaller(size, (old + _SIZE).load(I64)))
        f.run("pool_give", f.null, old)
    f.ret(block)
    return f
