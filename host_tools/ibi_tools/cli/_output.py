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
