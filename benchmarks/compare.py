"""Time dy2st beside NumPy and its rivals, check every answer, print a table and draw a chart.

Run it on an idle machine: `python benchmarks/compare.py --chart speed.png`.
"""

import argparse
import importlib.util
import statistics
import sys
from pathlib import Path

from contenders import CONTENDERS, REWRITTEN_RIVALS, UNCHANGED_RIVALS
from measuring import Measurement, measure

SUITES = ("workloads", "classics")
QUANTITIES = {
    "times as fast as NumPy": lambda found, numpy: numpy.warm / found.warm,
    "first call, s": lambda found, numpy: found.first,
    "peak memory, MB": lambda found, numpy: found.memory / 2**20,
}


def parse_arguments():
    installed = [name for name in CONTENDERS if importlib.util.find_spec(name.split()[0])]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=[""], help="parts of programs' or suites' names"
    )
    parser.add_argument("--against", nargs="*", choices=CONTENDERS, default=installed)
    parser.add_argument("--scale", type=int, default=1, help="multiplies each program's work")
    parser.add_argument("--seconds", type=float, default=0.5, help="of warm calls")
    parser.add_argument("--limit", type=float, default=60, help="seconds for one measurement")
    parser.add_argument("--chart", type=Path, help="where to save a picture; needs matplotlib")
    return parser.parse_args()


def measure_all(program, contenders, options):
    row = {}
    for contender in contenders:
        found = measure(program, contender, options.scale, options.seconds, options.limit)
        is_wrong = isinstance(found, Measurement) and not found.agrees_with(row.get("numpy", found))
        if found is not None:
            row[contender] = "wrong" if is_wrong else found
    return row


def cell(found, numpy):
    if not isinstance(found, Measurement):
        return found or ""
    speed, first, memory = (quantity(found, numpy) for quantity in QUANTITIES.values())
    return f"{speed:.3g}x, {first:.2f} s, {memory:.0f} MB"


def print_summary(rows):
    def speed(row, contenders):
        found = [row[name] for name in contenders if isinstance(row.get(name), Measurement)]
        return row["numpy"].warm / min(each.warm for each in found)

    right = [row for row in rows if isinstance(row["dy2st"], Measurement)]
    print(f"\ndy2st is right on {len(right)} of {len(rows)}.")
    groups = {"NumPy": (), "the best on the same source": UNCHANGED_RIVALS}
    groups["the best written by hand"] = REWRITTEN_RIVALS
    for title, rivals in groups.items():
        if right and (not rivals or any(name in row for row in right for name in rivals)):
            ratios = [speed(row, ["dy2st"]) / speed(row, ["numpy", *rivals]) for row in right]
            mean = statistics.geometric_mean(ratios)
            print(f"Over {title}: geometric mean {mean:.2f}x, least {min(ratios):.2f}x.")
    for name in CONTENDERS:
        firsts = [row[name].first for row in rows if isinstance(row.get(name), Measurement)]
        if firsts and name != "numpy":
            median, most = statistics.median(firsts), max(firsts)
            print(
                f"{name} ran {len(firsts)}; first call: median {median:.2f} s, most {most:.2f} s."
            )


def draw(rows, contenders, path):
    import matplotlib.pyplot as plt

    size = (13, 1.5 + 0.25 * len(rows))
    figure, panels = plt.subplots(1, 3, figsize=size, sharey=True, layout="constrained")
    for panel, (title, quantity) in zip(panels, QUANTITIES.items(), strict=True):
        for contender, marker in zip(contenders, "|osD^v<", strict=False):
            points = [
                (max(quantity(row[contender], row["numpy"]), 0.01), place)
                for place, row in enumerate(rows.values())
                if isinstance(row.get(contender), Measurement)
            ]
            if points:
                panel.plot(*zip(*points, strict=True), marker, label=contender, alpha=0.8)
        panel.set(title=title, xscale="log", yticks=range(len(rows)), yticklabels=list(rows))
        panel.grid(alpha=0.3)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=7)
    figure.savefig(path, dpi=90)


def main():
    options = parse_arguments()
    contenders = list(dict.fromkeys(["numpy", "dy2st", *options.against]))
    every_row = {}
    for suite in SUITES:
        paths = sorted((Path(__file__).parent / suite).glob("*.py"))
        names = [
            p.stem for p in paths if any(part in f"{suite}/{p.stem}" for part in options.names)
        ]
        columns = [c for c in contenders if suite == "classics" or c not in REWRITTEN_RIVALS]
        if not names:
            continue
        print(f"\n| {suite} | NumPy, ms | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
        for name in names:
            row = every_row[name] = measure_all(f"{suite}.{name}", columns, options)
            cells = " | ".join(cell(row.get(column), row["numpy"]) for column in columns)
            print(f"| {name} | {row['numpy'].warm * 1e3:.3g} | {cells} |", flush=True)
        print_summary([every_row[name] for name in names])
    if options.chart:
        draw(every_row, contenders, options.chart)
    return int(not all(isinstance(row["dy2st"], Measurement) for row in every_row.values()))


if __name__ == "__main__":
    sys.exit(main())
