"""Random programs against NumPy, at length: `python tests/fuzz --count 50000`."""

import argparse
import collections
import os
import random
import time
from pathlib import Path

from dy2st_runtime import passes
from fuzz import values
from fuzz.campaign import judge_isolated, judge_seeds, shrunk
from fuzz.checking import IncrementalChecker
from fuzz.generator import generate
from fuzz.judge import judge, ways_for
from fuzz.short_programs import generate_short

BACKENDS = ("interpreter", "native", "gradient")

# Run before the first fork, so that no worker has to import and load the compiler.
_WARM_UP = """
import numpy as np

def f(x):
    return x * 2

def inputs(n, m):
    return (np.ones((n, m)),)

CALLS = [(2, 3)]
"""


def main():
    parser = argparse.ArgumentParser(prog="python tests/fuzz", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="programs to run again, in this process"
    )
    parser.add_argument("--start", type=int, help="the first seed; by default a fresh one")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after so long")
    parser.add_argument("--jobs", type=positive, default=1, help="processes at a time")
    parser.add_argument(
        "--guard-pages",
        choices=("before", "behind"),
        help="put a page that traps on this side of every buffer",
    )
    parser.add_argument("--backend", choices=BACKENDS, help="only this one")
    parser.add_argument(
        "--short",
        dest="generate",
        action="store_const",
        const=generate_short,
        default=generate,
        help="programs of three calls, with rare functions, dtypes, numbers and mistakes",
    )
    parser.add_argument("--out", type=Path, default=Path("build/fuzz"), help="for failing programs")
    parser.add_argument("--no-shrink", action="store_true")
    parser.add_argument("--show", type=int, metavar="SEED", help="print a program")
    options = parser.parse_args()
    os.environ.setdefault("DY2ST_CACHE_DIR", str(options.out / "cache"))
    passes.after_each_pass = IncrementalChecker()
    if options.show is not None:
        print(options.generate(options.show), end="")
        return 0
    if options.guard_pages:
        import guard_pages  # it needs llvmlite

        guard_pages.install(options.guard_pages)
        values.has_guards_of_its_own = False
    return replay(options.files) if options.files else search(options)


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def replay(files):
    sources = [file.read_text() for file in files]
    findings = [judge(s, ways_for(1)).finding or judge(s, ways_for(0)).finding for s in sources]
    for file, finding in zip(files, findings, strict=True):
        print(f"{file}: {headline(finding) if finding else 'agrees with NumPy'}")
    return int(any(findings))


def search(options):
    start = random.randrange(10**9) if options.start is None else options.start
    print(f"starting at seed {start}", flush=True)
    end, tally = time.monotonic() + 60 * options.minutes, collections.Counter()
    backends = [options.backend] if options.backend else BACKENDS
    judge(_WARM_UP, [way for way in ways_for(0) if way.backend in backends])
    seeds = range(start, start + options.count)
    unjudged = {seed for seed in seeds if any(way.backend in backends for way in ways_for(seed))}
    judgements = judge_seeds(seeds, options.generate, backends, options.jobs)
    for seed, (finding, is_one_graph) in judgements:
        unjudged.remove(seed)
        tally.update(programs=1, failed=int(finding is not None), whole=is_one_graph)
        if finding:
            record(seed, finding, options)
        if tally["programs"] % 1000 == 0:
            print(summary(start, tally), flush=True)
        if unjudged and time.monotonic() > end:
            print(f"time is up; go on with --start {min(unjudged)}")
            break
    print(summary(start, tally))
    return int(tally["failed"] > 0)


def record(seed, finding, options):
    print(f"seed {seed} fails", flush=True)
    source = options.generate(seed)
    if not judge_isolated(source, [finding.way]).finding:
        finding = finding._replace(detail=f"only after the seeds before it: {finding.detail}")
    elif not options.no_shrink:
        source, finding = shrunk(source, finding)
    options.out.mkdir(parents=True, exist_ok=True)
    file = options.out / f"seed_{seed}.py"
    comment = "".join(f"# {line}\n" for line in headline(finding).splitlines())
    if options.guard_pages:
        comment += f"# with --guard-pages={options.guard_pages}\n"
    file.write_text(comment + source)
    print(f"{file}: {headline(finding)}", flush=True)


def headline(finding):
    return f"{finding.way.backend} ({finding.way.frontend}), {finding.aspect}: {finding.detail}"


def summary(start, tally):
    share = tally["whole"] / max(1, tally["programs"] - tally["failed"])
    counts = f"{tally['programs']} programs from seed {start}: {tally['failed']} failed"
    return f"{counts}, and {share:.1%} of the others were one graph"
