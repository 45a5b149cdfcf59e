"""Damages a saved file in many seeded ways, and sees that each copy is refused or is safe to run.

    python tests/export/corruption.py COUNT [FIRST_SEED]

Half of the copies get a checksum that fits, so that the damage reaches the parser, the checker
and the kernels. The process limits its own memory, and the time for each copy.
"""

import collections
import random
import re
import resource
import signal
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import dy2st
from dy2st_runtime.faults import FaultWarning
from dy2st_runtime.saved import archive

MOST_BYTES, LOAD_SECONDS, RUN_SECONDS = 4 << 30, 5.0, 0.5
TABLE = np.arange(12.0).reshape(4, 3)
ARGUMENTS = np.linspace(-1, 1, 15).reshape(5, 3), np.array([3, 0, -1]), 2

_TOKEN = re.compile(rb"%\d+|\^\d+|@[\w.]+|s\d+|-?\d+|[A-Za-z_]\w*")
_EXTREMES = [b"0", b"1", b"-1", b"7", b"-9", b"4096", b"%d" % 2**31, b"%d" % 2**62, b"%d" % 2**64]


def original(x, indices, steps):
    rows, history = TABLE[indices], []
    y = np.concatenate([x[::-1], rows])
    for step in range(steps):
        y[1:-1] += y[step, 0] * y[2:]
        np.add.at(y, indices, rows)
        history.append(y[y > 0].sum())
    if not len(x):
        raise ValueError(f"nothing after {steps} steps")
    return {"y": np.sort(y.reshape(-1)), "mix": y @ TABLE.T, "history": np.array(history)}


def with_damaged_bytes(data, rng):
    data, place = bytearray(data), rng.randrange(rng.choice([24, len(data), len(data)]))
    match rng.randrange(5):
        case 0:
            data[place] ^= 1 << rng.randrange(8)
        case 1:
            data[place : place + 8] = rng.randbytes(8)
        case 2:
            del data[place:]
        case 3:
            del data[place : place + rng.randrange(1, 99)]
        case 4:
            data[place:place] = rng.randbytes(rng.randrange(1, 99))
    return bytes(data)


def with_damaged_words(text, rng):
    """Mostly a word gives way to one of its own kind, and the result still parses."""
    lines, start = text.split(b"\n"), text.index(b'"program"')
    match rng.randrange(8):
        case 0:
            del lines[rng.randrange(len(lines))]
        case 1:
            checks = [i for i, line in enumerate(lines) if re.search(rb" (require|check)\[", line)]
            dropped = set(rng.sample(checks, rng.randrange(len(checks) + 1)))
            lines = [line for i, line in enumerate(lines) if i not in dropped]
        case 2:
            lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
        case kind:
            words = list(_TOKEN.finditer(text, 0 if kind == 3 else start))
            word = rng.choice(words)
            alike = [
                w[0] for w in words if w[0][:1] == word[0][:1] or w[0].isalpha() & word[0].isalpha()
            ]
            new = rng.choice(_EXTREMES if word[0].lstrip(b"-").isdigit() else alike)
            return text[: word.start()] + new + text[word.end() :]
    return b"\n".join(lines)


class OutOfTime(BaseException):
    pass


def within(seconds, function, *arguments, **keywords):
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        return function(*arguments, **keywords)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def run(loaded, seconds):
    """A program may raise, or loop for ever. A kernel that trips over its operands is a fault."""
    try:
        within(seconds, loaded, *(x.copy() if isinstance(x, np.ndarray) else x for x in ARGUMENTS))
    except FaultWarning:
        raise
    except OutOfTime:
        return "ran on"
    except Exception as error:
        return "raised" if not isinstance(error, AssertionError) else sys.exit(repr(error))
    return "ran"


def fate(seed, intact, copy):
    rng, is_resealed = random.Random(seed), seed % 2
    if is_resealed:
        description, weights = archive.read(intact)
        for _ in range(rng.choice([1, 1, 2])):
            description = (
                with_damaged_words(description, rng) if b'"program"' in description else b""
            )
        archive.write(copy, description, [weights])
    else:
        copy.write_bytes(with_damaged_bytes(intact.read_bytes(), rng))
    try:
        loaded = within(LOAD_SECONDS, dy2st.load, copy, backend="interpreter")
    except ValueError as error:
        assert str(copy) in str(error)
        return "refused"
    assert is_resealed or copy.read_bytes() == intact.read_bytes()
    outcome = run(loaded, RUN_SECONDS)
    if outcome != "ran on" and seed % 10 == 1:
        assert run(dy2st.load(copy), 10 * LOAD_SECONDS) == outcome
        return f"{outcome} natively"
    return outcome


def out_of_time(*_):
    raise OutOfTime


def main(count, first=0):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGVTALRM, out_of_time)
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", FaultWarning)
    fates = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        intact, copy = Path(folder, "intact"), Path(folder, "copy")
        dy2st.save(original, intact, ARGUMENTS)
        for seed in range(first, first + count):
            try:
                fates[fate(seed, intact, copy)] += 1
            except BaseException as error:
                error.add_note(f"with the seed {seed}")
                raise
    print(", ".join(f"{number} {name}" for name, number in fates.most_common()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
