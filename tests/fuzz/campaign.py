"""Judges programs in forked processes, so that a crash or a hang is a finding like any other."""

import collections
import faulthandler
import gc
import multiprocessing
import multiprocessing.connection
import os
import signal
import tempfile
import time
import traceback

from dy2st.verification.calls import Trial
from fuzz.judge import Finding, Judgement, judge, ways_for
from fuzz.shrinker import shrink

_PATIENCE_SECONDS = 90  # for each run: to tell rounding from error can take many
_PROGRAMS_PER_PROCESS = 100
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def judge_seeds(seeds, generate, backends, jobs=1):
    """Each seed, with its judgement, in the order in which `jobs` processes finish them."""
    cases = ((seed, [way for way in ways_for(seed) if way.backend in backends]) for seed in seeds)
    yield from _judged(collections.deque(case for case in cases if case[1]), generate, jobs)


def judge_isolated(source, ways):
    [(_, judgement)] = _judged(collections.deque([(source, ways)]), str, jobs=1)
    return judgement


def shrunk(source, finding):
    """The smallest program found that fails in the same way, and how it does."""
    latest = finding

    def still_fails(candidate):
        nonlocal latest
        found = judge_isolated(candidate, [finding.way]).finding
        is_same = found is not None and found.aspect == finding.aspect
        if is_same and "UnboundLocalError" not in found.detail:
            latest = found
            return True
        return False

    return shrink(source, still_fails), latest


def _judged(pending, source_of, jobs):
    """A case is a program, with its ways. Those that a dead worker left are run again."""
    workers = []
    try:
        while pending or workers:
            while pending and len(workers) < jobs:
                count = min(_PROGRAMS_PER_PROCESS, -(-len(pending) // (jobs - len(workers))))
                workers.append(_Worker([pending.popleft() for _ in range(count)], source_of))
            worker = _first_to_answer(workers)
            yield worker.next_judgement()
            if worker.is_lost or not worker.cases:
                workers.remove(worker)
                worker.close()
                pending.extendleft(reversed(worker.cases))
    finally:
        for worker in workers:
            worker.close()


def _first_to_answer(workers):
    """Or else the first whose time is up."""
    by_receiver = {worker.receiver: worker for worker in workers}
    while True:
        slowest = min(workers, key=lambda worker: worker.pulse.seconds_left())
        seconds_left = slowest.pulse.seconds_left()
        if seconds_left < 0:
            return slowest
        if ready := multiprocessing.connection.wait(by_receiver, seconds_left):
            return by_receiver[ready[0]]


class _Pulse:
    """When a worker last got on, in memory that it shares with its parent."""

    def __init__(self):
        self._latest = multiprocessing.RawValue("d", time.monotonic())

    def beat(self):
        self._latest.value = time.monotonic()

    def seconds_left(self):
        return self._latest.value + _PATIENCE_SECONDS - time.monotonic()


class _Worker:
    """It has a cache of its own, since one that grew with a campaign would be slow to trim."""

    def __init__(self, cases, source_of):
        self.cases, self.is_lost = collections.deque(cases), False
        self.pulse = _Pulse()
        self._cache = tempfile.TemporaryDirectory(prefix="dy2st-fuzz-")
        context = multiprocessing.get_context("fork")
        self.receiver, sender = context.Pipe(duplex=False)
        arguments = cases, source_of, self._cache.name, sender, self.pulse
        self._process = context.Process(target=_work, args=arguments)
        self._process.start()
        sender.close()

    def next_judgement(self):
        program, ways = self.cases.popleft()
        try:
            if self.receiver.poll():
                return program, self.receiver.recv()
            finding = Finding(ways[-1], "hang", f"no answer in {_PATIENCE_SECONDS} s")
        except EOFError:
            self._process.join()
            finding = Finding(ways[-1], "crash", _cause_of_death(self._process.exitcode))
        self.is_lost = True
        return program, Judgement(finding)

    def close(self):
        self._process.kill()
        self._process.join()
        self.receiver.close()
        self._cache.cleanup()


def _work(cases, source_of, cache_folder, sender, pulse):
    faulthandler.disable()
    os.environ["DY2ST_CACHE_DIR"] = cache_folder
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 2, 2)
    _beat_at_each_run(pulse)
    for program, ways in cases:
        pulse.beat()
        try:
            sender.send(judge(source_of(program), ways))
        except Exception:
            sender.send(Judgement(Finding(ways[0], "harness", traceback.format_exc(limit=-4))))


def _beat_at_each_run(pulse):
    run = Trial.run

    def beat_and_run(*args, **kwargs):
        pulse.beat()
        return run(*args, **kwargs)

    Trial.run = beat_and_run


def _cause_of_death(status):
    return f"killed by {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
