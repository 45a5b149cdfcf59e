"""What all commands share in talking to the user. Results go to stdout, and messages to stderr."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING, TypeAlias

from dy2st.printable import printable

if TYPE_CHECKING:
    from rich.console import Console

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_WIDTH_IN_A_PIPE = 160


def add_command(
    subparsers: Subparsers, name: str, summary: str, examples: list[str]
) -> argparse.ArgumentParser:
    """The caller adds the arguments, and a default `handler(arguments) -> exit status`."""
    return subparsers.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog="examples:\n" + "\n".join(f"  {example}" for example in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def console(stderr: bool = False) -> Console:
    """It has colour only on a terminal without `NO_COLOR`, and reads no markup in a string."""
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _WIDTH_IN_A_PIPE
    return made


def tell(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)
