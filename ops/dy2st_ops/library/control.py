"""Regions, exits and checks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Self

from dy2st_ops.op import Op, op
from dy2st_ops.relations import Relation
from dy2st_ops.sizes import Size


@op
class Block(Op):
    pass


@op
class Loop(Op):
    """Its operands are the parameters of the first trip."""

    is_terminator = True


@op
class If(Op):
    """Runs its region if the operand equals `when`."""

    when: bool


@op
class Jump(Op):
    is_terminator = True


@op
class Exit(Op):
    """Ends the program, and hands its operands to whatever the caller keeps under `number`."""

    number: int
    is_terminator = True


@op
class Checkpoint(Op):
    """Where a failure leaves: like an `exit` at the last checkpoint in scope.

    No effect lies between a failure and its checkpoint. Before the first checkpoint, a failure
    leaves by `RESTART`.
    """

    number: int


@op
class Barrier(Checkpoint):
    """A checkpoint that no check moves across, because Python cannot go on from an earlier one."""


RESTART = -1
BLAME = -2  # at a checkpoint of this number, a failure leaves with its node and its operands


@op
class Fail(Op):
    """A check that is known to fail."""

    error: type[Exception]
    message: str
    is_terminator = True

    def may_fail(self) -> bool:
        return True


@op
class Require(Op):
    """Fails unless a relation between sizes holds."""

    relation: Relation
    error: type[Exception]
    message: str

    def may_fail(self) -> bool:
        return True

    def map_sizes(self, function: Callable[[Size], Size]) -> Self:
        return replace(self, relation=self.relation.map_sizes(function))

    def kernel(self) -> None:
        if not self.relation.verdict():
            raise self.error(self.message)


@op
class Check(Op):
    """Fails unless its operand is true."""

    error: type[Exception]
    message: str

    def may_fail(self, condition: object) -> bool:
        return True

    def kernel(self, condition: object) -> None:
        if not condition:
            raise self.error(self.message)
