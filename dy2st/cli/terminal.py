"""What all commands share in talking to the user. Results go to stdout, and messages to stderr."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from dy2st.printable import printable
from dy2st.scripts.selection import Skipped
from dy2st.scripts.source import UsageError
from dy2st_runtime.files import replacing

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


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        dest="inputs",
        metavar="[NAME:]VALUE",
        help="an argument: a type such as 'x:float32[batch,3]', a .npy file, or a literal",
    )


def take_trailing_options(
    arguments: argparse.Namespace, add_options: Callable[[argparse.ArgumentParser], None]
) -> None:
    """Take a command's own options out of a script's `words`, up to a `--`."""
    words = arguments.words
    end = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser("dy2st", add_help=False, allow_abbrev=False)
    add_options(parser)
    _, rest = parser.parse_known_args(words[:end], arguments)
    arguments.words = rest + words[end + 1 :]


def console(stderr: bool = False) -> Console:
    """It has colour only on a terminal without `NO_COLOR`, and reads no markup in a string."""
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _WIDTH_IN_A_PIPE
    return made


def tell(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def tell_skipped(skipped_by_file: Mapping[str, Sequence[Skipped]]) -> None:
    for file, entries in skipped_by_file.items():
        for skipped in entries:
            tell(f"{Path(file).name}:{skipped.line}: {skipped}")


def write_output(path: Path | None, data: bytes) -> None:
    """None is standard output."""
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(data)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
