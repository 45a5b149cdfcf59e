"""Judges programs in forked processes, so that a crash or a hang is a finding like any other."""

import faulthandler
import multiprocessing
import signal
import traceback

from fuzz.generator import generate
from fuzz.judge import Finding, Judgement, judge, ways_for
from fuzz.shrinker import shrink

_PATIENCE_SECONDS = 90
_PROGRAMS_PER_PROCESS = 100


def judge_seeds(seeds, backends):
    """Each seed, with its judgement."""
    pending = [seed for seed in seeds if any(way.backend in backends for way in ways_for(seed))]
    while pending:
        batch = pending[:_PROGRAMS_PER_PROCESS]
        jobs = [
            (seed, [way for way in ways_for(seed) if way.backend in backends]) for seed in batch
        ]
        for seed, judgement in zip(batch, _isolated(jobs), strict=False):
            pending.pop(0)
            yield seed, judgement


def judge_isolated(source, ways):
    [judgement] = _isolated([(source, ways)])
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


def _isolated(jobs):
    """The judgements of as many jobs as the process survives. Each has a seed or a source."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(jobs, sender))
    process.start()
    sender.close()
    try:
        for _, ways in jobs:
            if not receiver.poll(_PATIENCE_SECONDS):
                yield Judgement(Finding(ways[-1], "hang", f"no answer in {_PATIENCE_SECONDS} s"))
                return
            try:
                yield receiver.recv()
            except EOFError:
                process.join()
                yield Judgement(Finding(ways[-1], "crash", _cause_of_death(process.exitcode)))
                return
    finally:
        process.kill()
        process.join()
        receiver.close()


def _work(jobs, sender):
    faulthandler.disable()
    for program, ways in jobs:
        try:
            sender.send(judge(generate(program) if isinstance(program, int) else program, ways))
        except Exception:
            sender.send(Judgement(Finding(ways[0], "harness", traceback.format_exc(limit=-4))))


def _cause_of_death(status):
    return f"killed by {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
