"""Decode bytecode into runs of operations, in one dialect for all versions of Python.

`dis` supplies the tables. Its own decoder describes every operand for display, and takes time
quadratic in the number of jumps.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple

VERSION = sys.version_info[:2]

_JUMPS = frozenset(dis.hasjrel)
_IGNORED = frozenset({"NOP", "NOT_TAKEN", "RESUME", "PRECALL", "COPY_FREE_VARS", "END_SEND"})
_ENDS = frozenset({"JUMP", "RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"})
_SYNONYMS = {
    "JUMP_FORWARD": "JUMP",
    "JUMP_BACKWARD": "JUMP",
    "JUMP_BACKWARD_NO_INTERRUPT": "JUMP",
    "LOAD_CLOSURE": "LOAD_FAST",
    "LOAD_FAST_BORROW": "LOAD_FAST",
    "LOAD_FAST_CHECK": "LOAD_FAST",
    **{
        f"POP_JUMP_{direction}_IF_{test}": f"POP_JUMP_IF_{test}"
        for direction in ("FORWARD", "BACKWARD")
        for test in ("TRUE", "FALSE", "NONE", "NOT_NONE")
    },
}
_PAIRS = {
    "LOAD_FAST_LOAD_FAST": ("LOAD_FAST", "LOAD_FAST"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("LOAD_FAST", "LOAD_FAST"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}
_INTRINSICS = {3: "STOPITERATION_ERROR", 5: "UNARY_POSITIVE", 6: "LIST_TO_TUPLE"}


class Operation(NamedTuple):
    name: str
    argument: int  # of a jump: the offset of its destination
    line: int


class Protection(NamedTuple):
    """An entry of the exception table."""

    target: int
    depth: int
    pushes_offset: bool


@dataclass(slots=True)
class Run:
    """Operations under one handler, which are entered only at the first."""

    protection: Protection | None
    operations: list[Operation] = field(default_factory=list)
    jumps: list[int] = field(default_factory=list)
    falls_to: int | None = None

    def successors(self) -> list[int]:
        following = self.jumps if self.falls_to is None else [self.falls_to, *self.jumps]
        return sorted(following) + ([self.protection.target] if self.protection else [])


def decode(code: CodeType) -> dict[int, Run]:
    """The runs of a function, by their offsets."""
    instructions = list(_instructions(code))
    protections = {
        offset: Protection(entry.target, entry.depth, entry.lasti)
        for entry in dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
        for offset in range(entry.start, entry.end, 2)
    }
    starts = {argument for _, opcode, argument, _ in instructions if opcode in _JUMPS}
    starts.update(protection.target for protection in protections.values())

    run = Run(protections.get(0))
    runs = {0: run}
    ended = False
    for offset, opcode, argument, line in instructions:
        protection = protections.get(offset)
        if ended or protection != run.protection or (offset in starts and offset):
            run.falls_to = None if ended else offset
            run = runs[offset] = Run(protection)
        name = dis.opname[opcode]
        name = _SYNONYMS.get(name, name)
        ended = name in _ENDS
        if opcode in _JUMPS:
            run.jumps.append(argument)
        if name not in _IGNORED:
            _append(run.operations, name, argument, line)
    _fold_delegations(runs)
    for run in runs.values():
        run.protection = _visible_protection(run.protection, runs)
    return runs


def _instructions(code: CodeType) -> Iterator[tuple[int, int, int, int]]:
    """The offset, opcode, argument and line of each instruction."""
    raw = code.co_code
    cache = dis.opmap["CACHE"]
    line = code.co_firstlineno
    start = extension = 0
    for first, last, stated_line in code.co_lines():
        line = stated_line or line
        for offset in range(first, last, 2):
            opcode = raw[offset]
            if opcode == cache:
                continue
            if not extension:
                start = offset
            argument = extension | raw[offset + 1]
            if opcode == dis.EXTENDED_ARG:
                extension = argument << 8
                continue
            extension = 0
            if opcode in _JUMPS:
                following = offset + 2
                while following < len(raw) and raw[following] == cache:
                    following += 2
                direction = -1 if "BACKWARD" in dis.opname[opcode] else 1
                argument = following + 2 * direction * argument
            yield start, opcode, argument, line


def _append(operations: list[Operation], name: str, argument: int, line: int) -> None:
    # A finished loop drops its iterator itself, and skips `END_FOR` and the pop that goes with it.
    if operations and operations[-1].name == "END_FOR":
        operations.pop()
    elif name == "END_FOR" and VERSION == (3, 12):
        pass
    elif name in _PAIRS:
        first, second = _PAIRS[name]
        operations.append(Operation(first, argument >> 4, line))
        operations.append(Operation(second, argument & 15, line))
    elif name == "SET_FUNCTION_ATTRIBUTE":
        making = operations[-1]
        operations[-1] = making._replace(argument=making.argument | argument)
    elif name == "MAKE_FUNCTION" and VERSION >= (3, 13):
        operations.append(Operation(name, 0, line))
    elif name == "CALL_INTRINSIC_1":
        operations.append(Operation(_INTRINSICS.get(argument, name), argument, line))
    else:
        operations.append(Operation(name, argument, line))


def _fold_delegations(runs: dict[int, Run]) -> None:
    """Replace the loop around each `SEND`, and the two operations before it, by `YIELD_FROM`."""
    for run in runs.values():
        if run.falls_to is None:
            continue
        loop = runs[run.falls_to].operations
        if loop and loop[0].name == "SEND":
            _, end, line = loop[0]
            following = runs[end].operations
            result_is_used = not following or following[0].name != "POP_TOP"
            run.operations[-2:] = [Operation("YIELD_FROM", result_is_used, line)]
            run.falls_to = end


def _visible_protection(protection: Protection | None, runs: dict[int, Run]) -> Protection | None:
    """Look past the handlers that stand for no `try` or `with`.

    One turns a generator's `StopIteration` into an error, which whoever runs the flow does. The
    others restore the variables that an inlined comprehension hid, and flow never overwrites those.
    """
    while protection:
        run = runs[protection.target]
        first = run.operations[0].name if run.operations else None
        if first == "STOPITERATION_ERROR":
            return None
        if first not in ("SWAP", "POP_TOP"):
            break
        while run.falls_to is not None:
            run = runs[run.falls_to]
        protection = run.protection
    return protection
