"""Whole scripts under Python, under `dy2st run` and after `dy2st convert`, compile time aside.

Each script is run with much work and with next to none. The difference leaves out starting,
importing and compiling. The ways take turns, and the least time of each counts.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
STYLES = HERE.parent / "tests" / "cli" / "scripts"
# The words in each that say how much work it does, and how much that is.
STYLE_WORK = {
    "loops.py": ("200, {}", 400),
    "classes.py": ("steps < {}", 50),
    "options.py": ("default={}", 10),
    "several/main.py": ("0.01, {}", 500),
    "no_arrays.py": ("range(1, {})", 2000),
}
MAIN_BLOCK = """

def digest(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [digest(item) for item in value]
    return f"{np.shape(value)} {np.mean(np.abs(value)):.3g}"


if __name__ == "__main__":
    import copy

    arguments = inputs(np.random.default_rng(0), 1)
    for _ in range(2):
        result = main(*copy.deepcopy(arguments))
    print(digest(result))
"""
WAYS = {
    "python": lambda folder, name: [folder / "plain" / name],
    "run": lambda folder, name: ["-m", "dy2st", "run", folder / "plain" / name],
    "convert": lambda folder, name: [folder / "converted" / name],
}


def python(*words):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *words], check=True, capture_output=True)
    return time.perf_counter() - start, done.stdout


def write_script(folder, name, factor):
    """With so many times its usual work."""
    shutil.copytree(STYLES, folder / "plain", dirs_exist_ok=True)
    words, usual = STYLE_WORK.get(name, ("for _ in range({}):\n        result", 2))
    if name in STYLE_WORK:
        source = (STYLES / name).read_text()
    else:
        source = (HERE / "workloads" / name).read_text() + MAIN_BLOCK
    assert source.count(words.format(usual)) == 1
    source = source.replace(words.format(usual), words.format(usual * factor))
    (folder / "plain" / name).write_text(source)


def factor_for(folder, name, seconds):
    factor, start = 1, None
    while True:
        write_script(folder, name, factor)
        taken, _ = python(*WAYS["python"](folder, name))
        start = start or taken
        if taken - start > seconds / 4:
            return max(round(factor * seconds / (taken - start)), 2)
        factor *= 8


def seconds_of_work(root, name, options):
    """For each way, or None if they do not print the same."""
    little, much = root / name / "little", root / name / "much"
    factor = factor_for(much, name, options.seconds)
    for folder, work in ((little, 1), (much, factor)):
        write_script(folder, name, work)
        python("-m", "dy2st", "convert", folder / "plain", "-o", folder / "converted")
    python(*WAYS["run"](little, name))  # fills the cache
    times = {(way, folder): [] for folder in (little, much) for way in WAYS}
    printed = {little: set(), much: set()}
    for _ in range(options.rounds):
        for way, folder in times:
            taken, output = python(*WAYS[way](folder, name))
            times[way, folder].append(taken)
            printed[folder].add(output)
    if any(len(outputs) > 1 for outputs in printed.values()):
        return None
    return {way: min(times[way, much]) - min(times[way, little]) for way in WAYS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="parts of the scripts' names")
    parser.add_argument("--seconds", type=float, default=1, help="of work under Python")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    workloads = sorted(path.name for path in (HERE / "workloads").glob("[a-z]*.py"))
    names = [n for n in (*STYLE_WORK, *workloads) if any(part in n for part in options.names)]
    print("| Script | Python, s | `run`, of Python's | `convert`, of Python's |\n|---|---|---|---|")
    is_right = True
    with tempfile.TemporaryDirectory() as root:
        os.environ["DY2ST_CACHE_DIR"] = os.path.join(root, "cache")
        for name in names:
            found = seconds_of_work(Path(root), name, options)
            is_right &= found is not None
            cells = ["prints something else", "", ""]
            if found:
                plain, *others = found.values()
                cells = [f"{plain:.2f}", *(f"{seconds / plain:.0%}" for seconds in others)]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main())
