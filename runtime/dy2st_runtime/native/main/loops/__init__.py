"""The ways in which a user's loop can take its trips."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dy2st_runtime.native.main.loops.batches import InBatches
from dy2st_runtime.native.main.loops.deferring import Deferring
from dy2st_runtime.native.main.loops.plain import PlainLoop
from dy2st_runtime.native.main.loops.strips import InStrips
from dy2st_runtime.native.plan.counting import counted
from dy2st_runtime.native.plan.steps import Step
from dy2st_runtime.native.support.threads import thread_count
from dy2st_runtime.passes.checkpoints import header_checkpoint

if TYPE_CHECKING:
    from dy2st_runtime.native.main.body import Body


def paced(body: Body, step: Step) -> PlainLoop:
    count = counted(step)
    if count is None:
        return PlainLoop(body, step)
    if count.is_light and header_checkpoint(count.loop):
        return InStrips(body, step, count)
    if repetition := body.plan.repetition_of(count):
        return Deferring(body, step, count, repetition)
    may_share = thread_count() > 1 and count.loop not in body.unshared
    if may_share and (slabs := body.plan.slabs_of(count)):
        return InBatches(body, step, count, slabs)
    return PlainLoop(body, step)
