import argparse
import sys

import numpy as np


def logistic(rates, steps):
    x = np.full_like(rates, 0.5)
    for _ in range(steps):
        x = rates * x * (1 - x)
    return x


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--report", action="store_true")
    arguments = parser.parse_args()
    x = logistic(np.linspace(2.5, 3.4, 100), arguments.steps)
    print(arguments, f"{x.mean():.6f}")
    return 3 if arguments.report else 0


if __name__ == "__main__":
    sys.exit(main())
