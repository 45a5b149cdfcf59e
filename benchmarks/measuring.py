"""One contender on one program, in a new process with empty caches."""

import copy
import importlib
import multiprocessing
import os
import re
import resource
import statistics
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from contenders import CONTENDERS

_CACHE_SETTINGS = ("DY2ST_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")


@dataclass(frozen=True)
class Measurement:
    first: float  # seconds
    warm: float  # the median, in seconds
    memory: int  # bytes by which the peak of the process grew from before the first call
    seen: list  # the results and the arguments of a call on other data, as arrays

    def agrees_with(self, reference):
        pairs = zip(self.seen, reference.seen, strict=False)
        return len(self.seen) == len(reference.seen) and all(_is_close(*pair) for pair in pairs)


def _is_close(actual, wanted):
    if (actual.dtype, actual.shape) != (wanted.dtype, wanted.shape):
        return False
    tolerance = {"f": 1e-3, "d": 1e-8, "D": 1e-8}.get(wanted.dtype.char, 0)
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    return np.allclose(actual, wanted, tolerance, tolerance * largest / 10, equal_nan=True)


def arrays_in(value):
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | tuple):
        return [array for item in value for array in arrays_in(item)]
    return [np.array(value)]


def _peak_bytes(*, reset=False):
    """Where the peak cannot be reset, as on macOS, an earlier one may hide the growth."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if reset:
        Path("/proc/self/clear_refs").write_text("5")
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def _measure(program_name, contender, scale, seconds):
    warnings.simplefilter("ignore")
    program = importlib.import_module(program_name)
    inputs, others = (program.inputs(np.random.default_rng(seed), scale) for seed in (0, 1))
    function = CONTENDERS[contender](program)
    if function is None:
        return None

    def timed():
        arguments = copy.deepcopy(inputs)
        start = time.perf_counter()
        function(*arguments)
        return time.perf_counter() - start

    before = _peak_bytes(reset=True)
    first, warm = timed(), []
    end = time.perf_counter() + seconds
    while len(warm) < 5 or time.perf_counter() < end:
        warm.append(timed())
    memory = _peak_bytes() - before
    return Measurement(
        first, statistics.median(warm), memory, arrays_in([function(*others), others])
    )


def _report(connection, *job):
    try:
        connection.send(_measure(*job))
    except Exception as error:
        connection.send(f"refused ({type(error).__name__})")


def measure(program_name, contender, scale, seconds, limit):
    """A `Measurement`, the reason why there is none, or None if the contender has no version."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(dict.fromkeys(_CACHE_SETTINGS, cache))
        process = context.Process(
            target=_report, args=(theirs, program_name, contender, scale, seconds)
        )
        process.start()
        theirs.close()
        try:
            return ours.recv() if ours.poll(limit) else f"over {limit:g} s"
        except EOFError:
            return "crashed"
        finally:
            process.kill()
            process.join()
