"""How time and peak memory grow when the work is multiplied, under NumPy and under dy2st."""

import argparse
from pathlib import Path

from measuring import measure

COLUMNS = "time grows", "peak, MB", "peak grows by, MB"


def figures(name, contender, options):
    small, large = (
        measure(f"workloads.{name}", contender, scale, options.seconds, limit=120)
        for scale in (1, options.scale)
    )
    growth = max(large.memory - small.memory, 0)
    return f"{large.warm / small.warm:.1f}x", f"{large.memory / 2**20:.0f}", f"{growth / 2**20:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="parts of the workloads' names")
    parser.add_argument("--scale", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=0.3, help="of warm calls")
    options = parser.parse_args()
    print(f"| NumPy / dy2st | {' | '.join(COLUMNS)} |\n|---|---|---|---|")
    for path in sorted((Path(__file__).parent / "workloads").glob("[a-z]*.py")):
        if any(part in path.stem for part in options.names):
            both = (figures(path.stem, contender, options) for contender in ("numpy", "dy2st"))
            cells = (" / ".join(pair) for pair in zip(*both, strict=True))
            print(f"| {path.stem} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
