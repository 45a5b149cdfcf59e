"""The reference back end: each op runs as its NumPy kernel, and must give the type inferred."""

from __future__ import annotations

import contextvars
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dy2st_ops.ir import Node, Program, Region, Value
from dy2st_ops.library.control import BLAME, RESTART, Block, Checkpoint, Exit, Fail, If, Jump, Loop
from dy2st_ops.library.host import Host
from dy2st_ops.op import Failure
from dy2st_ops.sizes import Size, Symbol, substitute
from dy2st_ops.types import Array, named_sizes
from dy2st_runtime.faults import report_fault
from dy2st_runtime.interrupts import attach_outcome, is_interrupt

Outcome = tuple[Any, ...]  # the number of an exit, then its values


class Observer:
    """Watches the programs that are interpreted while it is the value of `OBSERVER`."""

    def started(self, program: Program, inputs: Sequence[Any]) -> None:
        pass

    def branched(self, node: Node, taken: bool) -> None:
        pass

    def applied(self, node: Node, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
        """The results to go on with."""
        return results

    def failed(self, node: Node, error: Exception) -> None:
        pass


OBSERVER = contextvars.ContextVar("observer", default=Observer())  # noqa: B039 (it has no state)


class _Jumping(NamedTuple):
    target: Node | None  # None leaves the program
    values: Sequence[Any]


def interpret(program: Program, inputs: Sequence[Any]) -> Outcome:
    observer = OBSERVER.get()
    observer.started(program, inputs)
    run = _Run(observer)
    run.assign(program.body.parameters, inputs, horizon=0)
    leaving = run.region(program.body, (RESTART,))
    return tuple(leaving.values)


class _Run:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._values: dict[Value, Any] = {}
        self._sizes: dict[Symbol, Size] = {}
        self._quiet = contextvars.copy_context()
        self._quiet.run(np.seterr, all="ignore")

    def assign(self, targets: Sequence[Value], values: Sequence[Any], horizon: int) -> None:
        for target, value in zip(targets, values, strict=True):
            self._values[target] = value
            if value is None:
                continue  # undefined on this path
            for position, name in named_sizes(target.type):
                if name.serial >= horizon:
                    self._sizes[name] = _sizes_of(value)[position]

    def region(self, region: Region, checkpoint: Outcome) -> _Jumping:
        for node in region.nodes:
            operands = [self._values[operand] for operand in node.operands]
            match node.op:
                case Checkpoint(number):
                    checkpoint = (number, *operands)
                case Exit(number):
                    return _Jumping(None, (number, *operands))
                case Jump():
                    return _Jumping(node.target, operands)
                case If(when):
                    self._observer.branched(node, operands[0] == when)
                    if operands[0] == when:
                        assert node.region is not None
                        return self.region(node.region, checkpoint)
                case Block():
                    assert node.region is not None
                    jumping = self.region(node.region, checkpoint)
                    if jumping.target is not node:
                        return jumping
                    self.assign(node.results, jumping.values, node.horizon)
                case Loop():
                    return self._loop(node, operands, checkpoint)
                case _:
                    if isinstance(node.op, Fail) or not self._apply(node, operands, checkpoint):
                        is_blamed = checkpoint[0] == BLAME
                        return _Jumping(None, (node, *operands) if is_blamed else checkpoint)
        raise AssertionError("a region has no terminator")

    def _loop(self, node: Node, operands: Sequence[Any], checkpoint: Outcome) -> _Jumping:
        assert node.region is not None
        jumping = _Jumping(node, operands)
        while jumping.target is node:
            self.assign(node.region.parameters, jumping.values, node.horizon)
            jumping = self.region(node.region, checkpoint)
        return jumping

    def _apply(self, node: Node, operands: Sequence[Any], checkpoint: Outcome) -> bool:
        """Whether the op succeeded."""
        op = node.op.map_sizes(self._evaluate)
        try:
            if isinstance(op, Host):
                returned = op.kernel(*operands)
            else:
                returned = self._quiet.run(op.kernel, *operands)
            results = [returned] if len(node.results) == 1 else returned or ()
            results = self._observer.applied(node, operands, results)
            self.assign(node.results, results, node.horizon)
            self._check_sizes(node.results, results)
        except BaseException as error:
            may_fail = node.op.may_fail(*node.operand_types)
            if is_interrupt(error):
                if may_fail:  # only then is the checkpoint kept up to date
                    attach_outcome(error, checkpoint)
                raise
            assert isinstance(error, Exception)
            self._observer.failed(node, error)
            if may_fail:
                return False
            if not _is_too_large(error):
                report_fault(f"running `{op.name}` from {node.location}", error)
            raise
        return True

    def _evaluate(self, size: Size) -> Size:
        return substitute(size, self._sizes)

    def _check_sizes(self, results: Sequence[Value], values: Sequence[Any]) -> None:
        for result, value in zip(results, values, strict=True):
            if isinstance(result.type, Array) and value is not None:
                inferred = tuple(map(self._evaluate, result.type.shape))
                if value.shape != inferred:
                    raise Failure(f"the result has shape {value.shape}, and not {inferred}")


def _sizes_of(value: Any) -> Sequence[int]:
    return (value,) if type(value) is int else value.shape


def _is_too_large(error: Exception) -> bool:
    """NumPy refuses with a `ValueError` what it could not even count."""
    is_refusal = isinstance(error, ValueError) and re.search("too (big|large)", str(error))
    return isinstance(error, MemoryError) or bool(is_refusal)
