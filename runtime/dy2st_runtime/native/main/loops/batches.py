"""Threads run a loop's independent trips in batches, once a few have shown what they cost.

If one of them gives up, the batch is undone and the loop goes on by itself. It then fails, leaves
or polls at the very trip at which it always would. The GIL is kept meanwhile, so that undoing a
batch cannot undo what another thread has written beside it.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from dy2st_ops.ir import Value
from dy2st_ops.sizes import symbol
from dy2st_ops.types import Array
from dy2st_runtime.native.kernels.interface import KernelFunction, Launch
from dy2st_runtime.native.llvm.types import I64, PTR
from dy2st_runtime.native.llvm.values import Int, Val, larger, smaller
from dy2st_runtime.native.main.loops.plain import CountedLoop
from dy2st_runtime.native.main.loops.workers import WorkerExits, WorkerFrame, WorkerSteps
from dy2st_runtime.native.plan.counting import Counted, scalar_nanoseconds
from dy2st_runtime.native.plan.independence import Slab
from dy2st_runtime.native.plan.steps import Step, walk
from dy2st_runtime.native.support.threads import most_chunks, thread_count

if TYPE_CHECKING:
    from dy2st_runtime.native.main.body import Body

_TRIAL_NANOSECONDS = 3_000
_SHORTEST_NANOSECONDS, _LONGEST_NANOSECONDS = 15_000, 40_000_000  # the second for each thread
_MOST_GROWTH = 512  # in trips, from one batch to the next: later ones may cost more
_SAVED_BYTES_IN_A_NANOSECOND = 2  # of the batch's own work, at most
_NEVER = 2**62
_GAVE_UP = -1


class InBatches(CountedLoop):
    def __init__(self, body: Body, step: Step, count: Counted, slabs: Sequence[Slab]) -> None:
        super().__init__(body, step, count)
        self._slabs = slabs
        self._trips, self._chunks = symbol(), symbol(least=1)
        self._outcomes = Value(Array(np.dtype(np.int64), (most_chunks(),), (1,)))
        # The trips from these on tell what the next ones will cost.
        self._since = self.f.variable(self.clock.now)
        self._first = self.f.variable(self.frame.number(count.start))
        body.unshared.update(inner.work for inner in walk(count.trip))
        body.own_code[count.branch] = self._try_batch_behind
        self._launch = self._kernel()

    def _try_batch_behind(self, branch: Step) -> None:
        f, spent = self.f, self.clock.now - self._since.get()
        self.body.step(branch)
        due, declined, alone = f.label(), f.label(), f.label()
        f.leave_if(spent > _TRIAL_NANOSECONDS, due)
        with f.aside(due), self.frame.scope():
            self._try_batch(spent, declined)
            f.jump(self.again)
        with f.aside(declined):
            self._since.set(_NEVER)
            f.jump(alone)
        f.fall_into(alone)

    def _try_batch(self, spent: Val, declined: str) -> None:
        seen = larger((self.counter - self._first.get()) / self.count.step, 1)
        each = larger(spent / seen, 1)
        most = smaller(seen * _MOST_GROWTH, _LONGEST_NANOSECONDS * thread_count() / each)
        trips = smaller(self.trips_left(_NEVER), most)
        is_too_little = (trips < thread_count()) | (trips * each < _SHORTEST_NANOSECONDS)
        self.f.leave_if(is_too_little, declined)
        self._since.set(self.clock.now)
        self._first.set(self.counter)
        with self._undone_on_failure(trips, trips * each, declined) as failed:
            self._run_batch(trips, trips * each, failed)
        for parameter, move in self.count.moves.items():
            self.body.jumps.registers[parameter].set(self.frame.number(parameter) + trips * move)

    def _run_batch(self, trips: Val, estimate: Val, failed: str) -> None:
        f, frame = self.f, self.frame
        chunks, outcomes = smaller(trips, most_chunks()), f.stack(8 * most_chunks())
        frame.define_memory(self._outcomes, outcomes)
        for size, number in ((self._trips, trips), (self._chunks, chunks)):
            [name] = size.symbols
            frame.define_symbol(name, number)
        self.body.arrays.run(self._launch, estimate, keeps_the_gil=True)
        with f.counting(0, chunks) as chunk:
            nanoseconds = (outcomes + chunk * 8).load(I64)
            f.leave_if(nanoseconds == _GAVE_UP, failed)
            self.clock.spend(nanoseconds)

    @contextlib.contextmanager
    def _undone_on_failure(self, trips: Val, nanoseconds: Val, declined: str) -> Iterator[str]:
        f, frame = self.f, self.frame
        parts = [self._part(slab, trips) for slab in self._slabs]
        sizes: list[Int] = [size for _, size in parts]
        *offsets, total = itertools.accumulate(sizes, initial=0)
        f.leave_if(total > nanoseconds * _SAVED_BYTES_IN_A_NANOSECOND, declined)
        saved, failed = frame.take_block(total), f.label()
        f.leave_if(saved == 0, declined)
        for (start, size), offset in zip(parts, offsets, strict=True):
            f.call(PTR, "memcpy", saved + offset, start, size)
        yield failed
        with f.aside(failed):
            for (start, size), offset in zip(parts, offsets, strict=True):
                f.call(PTR, "memcpy", start, saved + offset, size)
            frame.give_block(saved)
            f.jump(declined)
        frame.give_block(saved)

    def _part(self, slab: Slab, trips: Val) -> tuple[Val, Val]:
        """The bytes from the first to the last that these trips can write within the array."""
        frame, array = self.frame, slab.owner.type
        first, length = self.f.int64(frame.size(slab.index)), frame.size(array.shape[slab.axis])
        last = first + (trips - 1) * slab.move
        low, high = (first, last)[:: 1 if slab.move > 0 else -1]
        low, behind = (smaller(larger(end, 0), length) for end in (low, high + 1))
        stride = frame.size(array.strides[slab.axis] * array.dtype.itemsize)
        whole = frame.size(array.size * array.dtype.itemsize)
        size = larger(whole - (length - behind + low) * stride, 0)
        return frame.data(slab.owner) + low * stride, size

    def _kernel(self) -> Launch:
        f, plan = KernelFunction(self.f.module), self.body.plan
        frame = WorkerFrame(f, plan.windows)
        exits = WorkerExits(frame)
        worker = type(self.body)(
            frame, exits, plan, WorkerSteps(frame, exits, plan, self.body.arrays.kernels)
        )
        worker.unshared = self.body.unshared
        worker.arrays.inlines, exits.clock.loop_depth = self._has_short_trips, 1
        outcome, done = f.address(self._outcomes) + f.chunk * 8, f.label()
        with f.counting(*f.share(f.size(self._trips))) as trip:
            for parameter, move in self.count.moves.items():
                frame.define_number(parameter, f.scalar(parameter) + trip * move, self.node.horizon)
            exits.clock.spend(scalar_nanoseconds(self.count.trip))
            exits.poll(done)
            worker.jumps.prepare(self.node)
            worker.steps(self.count.trip)
            f.place(worker.jumps.labels[self.node])
        outcome.store(exits.clock.now)
        f.jump(done)
        f.place(frame.out_of_memory)
        outcome.store(_GAVE_UP)
        f.fall_into(done)
        frame.close()
        return f.finish(self._chunks, 0, [])
