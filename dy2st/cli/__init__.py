"""The `dy2st` command. Each subcommand is a module with `add_parser`.

Only the module of the command at hand is imported, and `run` leaves NumPy to the script: that may
set `OMP_NUM_THREADS` first, and one without arrays should start at once.
"""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

import dy2st
from dy2st.cli.terminal import tell
from dy2st.scripts.source import UsageError

_COMMANDS = ("run", "verify", "explain", "convert", "export", "cache")
_EXAMPLES = """\
examples:
  dy2st run simulate.py --steps 100    run a script with its array code compiled
  dy2st verify simulate.py             check that it gives NumPy's answers
  dy2st explain simulate.py            see what was compiled, and what was not
  dy2st convert simulate.py --diff     see where the decorators would go

`dy2st COMMAND --help` says more about each."""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = _parser(words[0] if words else "").parse_args(words)
    try:
        status: int = arguments.handler(arguments)
        sys.stdout.flush()
    except UsageError as error:
        tell(f"dy2st: {error}")
        return 2
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dy2st",
        description=dy2st.__doc__,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"dy2st {dy2st.__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in [command] if command in _COMMANDS else _COMMANDS:
        importlib.import_module(f"{__name__}.{name}").add_parser(subparsers)
    return parser
