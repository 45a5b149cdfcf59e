"""Random programs against NumPy, at length: `python tests/fuzz --count 50000`."""

import argparse
import collections
import os
import random
import time
from pathlib import Path

from dy2st_ops.checker import check_program
from dy2st_runtime import passes
from fuzz.campaign import judge_isolated, judge_seeds, shrunk
from fuzz.generator import generate
from fuzz.judge import judge, ways_for

BACKENDS = ("interpreter", "native", "gradient")


def main():
    parser = argparse.ArgumentParser(prog="python tests/fuzz", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="programs to run again, in this process"
    )
    parser.add_argument("--start", type=int, help="the first seed; by default a fresh one")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after so long")
    parser.add_argument("--backend", choices=BACKENDS, help="only this one")
    parser.add_argument("--out", type=Path, default=Path("build/fuzz"), help="for failing programs")
    parser.add_argument("--no-shrink", action="store_true")
    parser.add_argument("--show", type=int, metavar="SEED", help="print a program")
    options = parser.parse_args()
    os.environ.setdefault("DY2ST_CACHE_DIR", str(options.out / "cache"))
    passes.after_each_pass = check_program
    if options.show is not None:
        print(generate(options.show), end="")
        return 0
    return replay(options.files) if options.files else search(options)


def replay(files):
    findings = [judge(file.read_text(), [*ways_for(1), *ways_for(0)]).finding for file in files]
    for file, finding in zip(files, findings, strict=True):
        print(f"{file}: {headline(finding) if finding else 'agrees with NumPy'}")
    return int(any(findings))


def search(options):
    start = random.randrange(10**9) if options.start is None else options.start
    end, tally = time.monotonic() + 60 * options.minutes, collections.Counter()
    backends = [options.backend] if options.backend else BACKENDS
    for seed, (finding, is_one_graph) in judge_seeds(range(start, start + options.count), backends):
        tally.update(programs=1, failed=bool(finding), whole=is_one_graph)
        if finding:
            record(seed, finding, options)
        if tally["programs"] % 1000 == 0:
            print(summary(start, tally), flush=True)
        if time.monotonic() > end:
            break
    print(summary(start, tally))
    return int(tally["failed"] > 0)


def record(seed, finding, options):
    source = generate(seed)
    if not judge_isolated(source, [finding.way]).finding:
        finding = finding._replace(detail=f"only after the seeds before it: {finding.detail}")
    elif not options.no_shrink:
        source, finding = shrunk(source, finding)
    options.out.mkdir(parents=True, exist_ok=True)
    file = options.out / f"seed_{seed}.py"
    comment = "".join(f"# {line}\n" for line in headline(finding).splitlines())
    file.write_text(comment + source)
    print(f"{file}: {headline(finding)}", flush=True)


def headline(finding):
    return f"{finding.way.backend} ({finding.way.frontend}), {finding.aspect}: {finding.detail}"


def summary(start, tally):
    share = tally["whole"] / max(1, tally["programs"] - tally["failed"])
    counts = f"{tally['programs']} programs from seed {start}: {tally['failed']} failed"
    return f"{counts}, and {share:.1%} of the others were one graph"
