"""Threads run a loop's independent trips in batches, once a few have shown what they cost.

If one of them gives up, the batch is undone and the loop goes on by itself. It then fails, leaves
or polls at the very trip at which it always would.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dy2st_ops.ir import Value
from dy2st_ops.sizes import symbol
from dy2st_ops.types import Array
from dy2st_runtime.native.kernels.interface import KernelFunction, Launch
from dy2st_runtime.native.llvm.types import I64, PTR
from dy2st_runtime.native.llvm.values import Int, Val, larger, smaller
from dy2st_runtime.native.main.array_steps import ArraySteps
from dy2st_runtime.native.main.clock import Clock
from dy2st_runtime.native.main.frame import Frame
from dy2st_runtime.native.main.strips import trips_left
from dy2st_runtime.native.main.workers import WorkerExits, WorkerFrame
from dy2st_runtime.native.plan.counting import Counted
from dy2st_runtime.native.plan.independence import Slab
from dy2st_runtime.native.support.threads import most_chunks, thread_count

_TRIAL_NANOSECONDS = 3_000
_SHORTEST_NANOSECONDS, _LONGEST_NANOSECONDS = 15_000, 40_000_000  # the second for each thread
_MOST_GROWTH = 128  # in trips, from one batch to the next: later ones may cost more
_SAVED_BYTES_IN_A_NANOSECOND = 2  # of the batch's own work, at most
_NEVER = 2**62
_GAVE_UP = -1


class Batches:
    """It is made where the loop is entered. `write_trip` writes one trip in a worker."""

    def __init__(
        self,
        frame: Frame,
        clock: Clock,
        arrays: ArraySteps,
        loop: Counted,
        slabs: Sequence[Slab],
        write_trip: Callable[[WorkerFrame, WorkerExits], None],
    ) -> None:
        self._frame, self._f, self._clock, self._arrays = frame, frame.f, clock, arrays
        self._loop, self._slabs = loop, slabs
        self._trips, self._chunks = symbol(), symbol(least=1)
        self._outcomes = Value(Array(np.dtype(np.int64), (most_chunks(),), (1,)))
        self._launch, self._may_give_up = self._kernel(write_trip)
        # The trips from these on tell what the next ones will cost.
        self._since, self._first = (
            frame.f.variable(clock.now),
            frame.f.variable(frame.number(loop.start)),
        )

    @contextlib.contextmanager
    def run(self) -> Iterator[Val]:
        """At the start of a trip. The code inside gets how many have run, and must jump."""
        f, frame, clock = self._f, self._frame, self._clock
        spent, counter = clock.now - self._since.get(), frame.number(self._loop.counter)
        due, declined, alone = f.label(), f.label(), f.label()
        f.leave_if(spent > _TRIAL_NANOSECONDS, due)
        f.jump(alone)
        f.place(due)
        with frame.scope():
            seen = larger((counter - self._first.get()) / self._loop.step, 1)
            each = larger(spent / seen, 1)
            most = smaller(seen * _MOST_GROWTH, _LONGEST_NANOSECONDS * thread_count() / each)
            trips = smaller(trips_left(frame, self._loop, counter, _NEVER), most)
            f.leave_if((trips < thread_count()) | (trips * each < _SHORTEST_NANOSECONDS), declined)
            self._since.set(clock.now)
            self._first.set(counter)
            with self._undone_on_failure(trips, trips * each, declined) as failed:
                self._run_batch(trips, failed)
            yield trips
        f.place(declined)
        self._since.set(_NEVER)
        f.fall_into(alone)

    def _run_batch(self, trips: Val, failed: str) -> None:
        f, frame = self._f, self._frame
        chunks, outcomes = smaller(trips, most_chunks()), f.stack(8 * most_chunks())
        frame.define_memory(self._outcomes, outcomes)
        for size, number in ((self._trips, trips), (self._chunks, chunks)):
            [name] = size.symbols
            frame.define_symbol(name, number)
        self._arrays.launch(self._launch)
        with f.counting(0, chunks) as chunk:
            nanoseconds = (outcomes + chunk * 8).load(I64)
            f.leave_if(nanoseconds == _GAVE_UP, failed)
            self._clock.spend(nanoseconds)

    @contextlib.contextmanager
    def _undone_on_failure(self, trips: Val, nanoseconds: Val, declined: str) -> Iterator[str]:
        f, frame = self._f, self._frame
        if not self._may_give_up:
            yield declined
            return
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
        frame, array = self._frame, slab.owner.type
        first, length = self._f.int64(frame.size(slab.index)), frame.size(array.shape[slab.axis])
        last = first + (trips - 1) * slab.move
        low, high = (first, last)[:: 1 if slab.move > 0 else -1]
        low, behind = (smaller(larger(end, 0), length) for end in (low, high + 1))
        stride = frame.size(array.strides[slab.axis] * array.dtype.itemsize)
        whole = frame.size(array.size * array.dtype.itemsize)
        size = larger(whole - (length - behind + low) * stride, 0)
        return frame.data(slab.owner) + low * stride, size

    def _kernel(
        self, write_trip: Callable[[WorkerFrame, WorkerExits], None]
    ) -> tuple[Launch, bool]:
        f = KernelFunction(self._f.module)
        frame = WorkerFrame(f, self._frame.windows)
        exits = WorkerExits(frame)
        outcome, done = f.address(self._outcomes) + f.chunk * 8, f.label()
        with f.counting(*f.share(f.size(self._trips))) as trip:
            for parameter, move in self._loop.moves.items():
                frame.define_number(
                    parameter, f.scalar(parameter) + trip * move, self._loop.loop.horizon
                )
            write_trip(frame, exits)
        outcome.store(exits.clock.now)
        f.jump(done)
        f.place(frame.out_of_memory)
        outcome.store(_GAVE_UP)
        f.fall_into(done)
        frame.close()
        return f.finish(self._chunks, 0, []), exits.may_give_up or frame.has_slots
