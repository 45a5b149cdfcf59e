"""The pool's choice between one thread and all, on made-up times."""

import ctypes
import random

import pytest

from dy2st_runtime.native.llvm import machine
from dy2st_runtime.native.llvm.function import Module
from dy2st_runtime.native.support import sharing

ESTIMATE = 10_000


class Pool:
    def __init__(self):
        module = Module()
        sharing.define_sharing(module)
        self._library = machine.load(module, machine.Effort.QUICK, {})
        addresses, word = self._library.addresses, ctypes.c_int64
        self._ask = ctypes.CFUNCTYPE(ctypes.c_uint8, ctypes.c_void_p, word)(addresses["goes_alone"])
        self._note = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *[word] * 3)(addresses["note_time"])
        self._state = ctypes.create_string_buffer(sharing.STATE_BYTES)
        self._random = random.Random(0)

    def goes_alone(self, estimate):
        return bool(self._ask(self._state, estimate) & 1)

    def note(self, kernel, taken):
        self._note(self._state, kernel, ESTIMATE, taken)

    def slowdown(self, kernels, rounds=20_000, interruptions=0.0):
        """Against the better way. Each kernel is a pair of times: shared, and alone."""
        total = 0
        for _ in range(rounds):
            for number, times in enumerate(kernels):
                taken = times[self.goes_alone(ESTIMATE)]
                total += taken
                noise = self._random.uniform(0.8, 1.2)
                stall = 4_000_000 * (self._random.random() < interruptions)
                self.note(4096 + 48 * number, int(taken * noise) + stall)
        return total / rounds / min(map(sum, zip(*kernels, strict=True)))


@pytest.mark.parametrize("interruptions", [0, 0.0002])
@pytest.mark.parametrize(
    "kernels",
    [
        [(6_000, 11_000)],
        [(28_000, 11_000)],
        [(3_000, 90_000)],
        [(30_000, 9_000), (40_000, 50_000)],
        [(12_000, 9_000), (40_000, 75_000)],
    ],
)
def test_kernels_take_little_longer_than_the_better_way(kernels, interruptions):
    assert Pool().slowdown(kernels, interruptions=interruptions) < 1.15


def test_the_choice_follows_threads_that_move():
    pool = Pool()
    for shared in (6_000, 28_000, 6_000, 28_000):
        assert pool.slowdown([(shared, 11_000)]) < 1.15


def test_a_pause_of_the_process_does_not_keep_other_kernels_alone_for_long():
    pool = Pool()
    while not pool.goes_alone(ESTIMATE):
        pool.note(4096, 5_000)
    while pool.goes_alone(ESTIMATE):
        pool.note(4096, 40_000)
    pool.note(4096, 60 * 10**9)
    assert pool.goes_alone(ESTIMATE)
    for _ in range(1000):
        if pool.goes_alone(ESTIMATE):
            pool.note(8192, 1_000_000)
    assert not pool.goes_alone(ESTIMATE)


def test_a_long_kernel_is_always_shared():
    pool = Pool()
    while not pool.goes_alone(ESTIMATE):
        pool.slowdown([(28_000, 11_000)], rounds=1)
    assert not pool.goes_alone(sharing.LONGEST_NANOSECONDS + 1)
