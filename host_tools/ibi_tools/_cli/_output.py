"""What the commands share: results on stdout, everything else on stderr."""

import json
import sys
from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_table(rows: list[list[str]]) -> None:
    """The first column is set flush left, and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        print("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip())
